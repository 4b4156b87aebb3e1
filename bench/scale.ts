import { randomInt } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { CLIENTS, drive, forSeconds, forTurns, type Throughput } from './support/load.js';
import { WAITING_MACHINE } from './support/machines.js';
import { type MeasuredService, startMeasuredService } from './support/measured-service.js';

const LARGE_FLEET = Number(process.env.BENCH_INSTANCES ?? 100_000);
/** Each phase is as long as it takes to hold one sweep. */
const PHASE_SECONDS = 300;
const TURN_SECONDS = 10;
const SETTLE_MS = 3000;
const INSTANCES = '/api/machines/waiting/instances';

interface Fleet {
  readonly service: MeasuredService;
  readonly size: number;
  readonly turns: Throughput[];
}

/** A fleet with pending timeouts against one a tenth of its size: event rate, memory and idle CPU. */
export async function run(): Promise<void> {
  const small: Fleet = {
    service: await startMeasuredService(),
    size: Math.round(LARGE_FLEET / 10),
    turns: [],
  };
  const large: Fleet = { service: await startMeasuredService(), size: LARGE_FLEET, turns: [] };
  const fleets = [small, large];
  try {
    for (const fleet of fleets) await populate(fleet);
    // They take turns, since a shared machine's speed drifts.
    for (const goesOn = forSeconds(PHASE_SECONDS); goesOn(); ) for (const fleet of fleets) await load(fleet);

    await sleep(SETTLE_MS);
    console.log(`${CLIENTS} clients send events to instances picked at random. Then nothing is sent or due.`);
    console.table(await Promise.all(fleets.map(idleAndReport)));
    console.log(
      `The large fleet keeps ${Math.round((100 * meanRate(large)) / meanRate(small))}% of the event rate.`,
    );
  } finally {
    await Promise.all(fleets.map(({ service }) => service.stop()));
  }
}

async function populate({ service, size }: Fleet): Promise<void> {
  await service.call('PUT', '/api/machines/waiting', WAITING_MACHINE);
  await drive(CLIENTS, forTurns(size), (number) => service.call('POST', INSTANCES, { id: `i${number}` }));
}

async function load({ service, size, turns }: Fleet): Promise<void> {
  const move = (): Promise<unknown> =>
    service.call('POST', `${INSTANCES}/i${randomInt(size)}/events`, { event: 'move' });
  turns.push(await drive(CLIENTS, forSeconds(TURN_SECONDS), move));
}

function meanRate({ turns }: Fleet): number {
  return turns.reduce((sum, { perSecond }) => sum + perSecond, 0) / turns.length;
}

async function idleAndReport(fleet: Fleet): Promise<Record<string, number>> {
  const before = await fleet.service.usage();
  await sleep(PHASE_SECONDS * 1000);
  const { cpuMs, peakResidentMb } = await fleet.service.usage();
  return {
    instances: fleet.size,
    'events/s': Math.round(meanRate(fleet)),
    'in the slowest turn': Math.round(Math.min(...fleet.turns.map(({ perSecond }) => perSecond))),
    'peak resident MB': Math.round(peakResidentMb),
    'idle CPU %': Number(((100 * (cpuMs - before.cpuMs)) / (PHASE_SECONDS * 1000)).toFixed(2)),
  };
}
