import { randomInt } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { CLIENTS, drive, forSeconds, forTurns } from './support/load.js';
import { WAITING_MACHINE } from './support/machines.js';
import { type MeasuredService, startMeasuredService } from './support/measured-service.js';

const LARGE_FLEET = Number(process.env.BENCH_INSTANCES ?? 100_000);
const EVENTS_SECONDS = 20;
const SETTLE_MS = 3000;
/** Long enough to hold one sweep, which reads every instance here since all were touched lately. */
const IDLE_MS = 5 * 60_000;
const INSTANCES = '/api/machines/waiting/instances';

/** A fleet with pending timeouts against one ten times its size: event rate, memory and idle CPU. */
export async function run(): Promise<void> {
  const service = await startMeasuredService();
  try {
    await service.call('PUT', '/api/machines/waiting', WAITING_MACHINE);
    const small = await growAndMeasure(service, 0, Math.round(LARGE_FLEET / 10));
    const large = await growAndMeasure(service, small.instances, LARGE_FLEET);
    console.log(
      `Instances with pending timeouts; ${CLIENTS} clients send events to instances picked at random.`,
    );
    console.table([small, large]);
    console.log(
      `The large fleet keeps ${Math.round((100 * large['events/s']) / small['events/s'])}% of the event rate.`,
    );
    await measureIdling(service);
  } finally {
    await service.stop();
  }
}

type Figures = Record<'instances' | 'creates/s' | 'events/s' | 'p99 ms' | 'peak resident MB', number>;

async function growAndMeasure(service: MeasuredService, from: number, instances: number): Promise<Figures> {
  const creates = await drive(CLIENTS, forTurns(instances - from), (turn) =>
    service.call('POST', INSTANCES, { id: `i${from + turn}` }),
  );
  const events = await drive(CLIENTS, forSeconds(EVENTS_SECONDS), () =>
    service.call('POST', `${INSTANCES}/i${randomInt(instances)}/events`, { event: 'move' }),
  );
  return {
    instances,
    'creates/s': Math.round(creates.perSecond),
    'events/s': Math.round(events.perSecond),
    'p99 ms': Math.round(events.p99),
    'peak resident MB': Math.round((await service.usage()).peakResidentMb),
  };
}

async function measureIdling(service: MeasuredService): Promise<void> {
  await sleep(SETTLE_MS);
  const before = await service.usage();
  await sleep(IDLE_MS);
  const { cpuMs, peakResidentMb } = await service.usage();
  const percent = (100 * (cpuMs - before.cpuMs)) / IDLE_MS;
  console.log(
    `Five idle minutes, with one sweep, used ${percent.toFixed(2)}% of a core. The peak is now ${Math.round(peakResidentMb)} MB.`,
  );
}
