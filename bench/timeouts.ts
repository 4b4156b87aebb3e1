import { CLIENTS, drive, forTurns, percentile } from './support/load.js';
import { WAITING_MACHINE } from './support/machines.js';
import { type MeasuredService, startMeasuredService } from './support/measured-service.js';

const TIMEOUTS = 2000;
const BUSY_INSTANCES = 200;
const BUSY = '/api/machines/busy/instances';
const TIMED = '/api/machines/timed/instances';

const TIMED_MACHINE = {
  initial: 'waiting',
  states: { waiting: { timeout: { after: '10s', event: 'expire' } }, expired: {} },
  transitions: [{ from: 'waiting', event: 'expire', to: 'expired' }],
};

/** How long after its deadline each timeout takes effect, while clients send events as fast as they can. */
export async function run(): Promise<void> {
  const service = await startMeasuredService();
  try {
    await service.call('PUT', '/api/machines/busy', WAITING_MACHINE);
    await service.call('PUT', '/api/machines/timed', TIMED_MACHINE);
    await drive(CLIENTS, forTurns(BUSY_INSTANCES), (number) =>
      service.call('POST', BUSY, { id: `i${number}` }),
    );

    let loading = true;
    const [events, deadlines] = await Promise.all([
      drive(
        CLIENTS,
        () => loading,
        (number) => service.call('POST', `${BUSY}/i${number % BUSY_INSTANCES}/events`, { event: 'move' }),
      ),
      setTimeoutsAndWait(service).finally(() => {
        loading = false;
      }),
    ]);
    const rate = Math.round(events.perSecond);

    const lateness = await latenessOf(service, deadlines);
    const at = (share: number): number => percentile(lateness, share);
    console.log(
      `${TIMEOUTS} timeouts, while ${CLIENTS} clients sent ${rate} events a second. Lateness in ms:`,
    );
    console.table([{ least: at(0), p50: at(0.5), p99: at(0.99), most: at(1) }]);
  } finally {
    await service.stop();
  }
}

async function setTimeoutsAndWait(service: MeasuredService): Promise<number[]> {
  const deadlines: number[] = [];
  await drive(CLIENTS, forTurns(TIMEOUTS), async (number) => {
    const { deadline } = await service.call<{ deadline: string }>('POST', TIMED, { id: `i${number}` });
    deadlines[number] = new Date(deadline).getTime();
  });
  await service.call('GET', `${TIMED}/i${deadlines.indexOf(Math.max(...deadlines))}?wait=expired&timeout=60`);
  return deadlines;
}

/** The history says when each timeout took effect. */
async function latenessOf(service: MeasuredService, deadlines: number[]): Promise<number[]> {
  const lateness: number[] = [];
  for (const [number, deadline] of deadlines.entries()) {
    await service.call('GET', `${TIMED}/i${number}?wait=expired&timeout=60`);
    const { items } = await service.call<{ items: { event: string; at: string }[] }>(
      'GET',
      `${TIMED}/i${number}/history`,
    );
    const [fired, ...repeats] = items.filter(({ event }) => event === 'expire');
    if (!fired || repeats.length > 0) throw new Error(`The timeout of i${number} did not fire exactly once.`);
    lateness.push(new Date(fired.at).getTime() - deadline);
  }
  return lateness;
}
