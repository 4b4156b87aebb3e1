import { randomInt } from 'node:crypto';
import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { DATA_FILE } from '../src/host/data-folder.js';
import { copyFleet, copyId } from './support/copy-fleet.js';
import { CLIENTS, drive, forSeconds, forTurns, type Throughput } from './support/load.js';
import { WAITING_MACHINE } from './support/machines.js';
import { type MeasuredService, startMeasuredService } from './support/measured-service.js';

const SMALL_FLEET = 10_000;
const COPIES = Math.ceil(Number(process.env.BENCH_INSTANCES ?? 1_000_000) / SMALL_FLEET);
/** As long as it takes to hold one sweep. */
const LOAD_SECONDS = 300;
const TURN_SECONDS = 5;
const INSTANCES = '/api/machines/waiting/instances';

interface Fleet {
  readonly service: MeasuredService;
  readonly copies: number;
  readonly turns: Throughput[];
  readonly startSeconds: number;
  readonly checkSeconds: number;
}

/** A fleet with pending timeouts against a small one: the time to start, the event rate and memory. Linux only. */
export async function run(): Promise<void> {
  const services = [await startMeasuredService(), await startMeasuredService()] as const;
  try {
    const [small, large] = [await fleetOn(services[0], 1), await fleetOn(services[1], COPIES)];
    // They take turns, since a shared machine's speed drifts.
    for (const goesOn = forSeconds(LOAD_SECONDS); goesOn(); )
      for (const fleet of [small, large]) await load(fleet);
    console.log(`${CLIENTS} clients send events to instances picked at random.`);
    console.table(await Promise.all([small, large].map(report)));
    console.log(
      `The large fleet keeps ${Math.round((100 * meanRate(large)) / meanRate(small))}% of the event rate.`,
    );
  } finally {
    await Promise.all(services.map(({ stop }) => stop()));
  }
}

async function fleetOn(service: MeasuredService, copies: number): Promise<Fleet> {
  await service.call('PUT', '/api/machines/waiting', WAITING_MACHINE);
  await drive(CLIENTS, forTurns(SMALL_FLEET), (number) =>
    service.call('POST', INSTANCES, { id: copyId(0, number) }),
  );
  await sleep(1000);
  await service.pause();
  copyFleet(join(service.data, DATA_FILE), copies);

  const began = performance.now();
  const seconds = (): number => +((performance.now() - began) / 1000).toFixed(1);
  await service.restart();
  await service.call('POST', `${INSTANCES}/${copyId(copies - 1, 0)}/events`, { event: 'move' });
  const startSeconds = seconds();
  // A large file is checked for damage by a child process.
  const pid = service.pid();
  while (readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8') !== '') await sleep(200);
  return { service, copies, turns: [], startSeconds, checkSeconds: seconds() };
}

async function load({ service, copies, turns }: Fleet): Promise<void> {
  const move = (): Promise<unknown> =>
    service.call('POST', `${INSTANCES}/${copyId(randomInt(copies), randomInt(SMALL_FLEET))}/events`, {
      event: 'move',
    });
  turns.push(await drive(CLIENTS, forSeconds(TURN_SECONDS), move));
}

function meanRate({ turns }: Fleet): number {
  return turns.reduce((sum, { perSecond }) => sum + perSecond, 0) / turns.length;
}

async function report(fleet: Fleet): Promise<Record<string, number>> {
  return {
    instances: fleet.copies * SMALL_FLEET,
    'file MB': Math.round(statSync(join(fleet.service.data, DATA_FILE)).size / 1e6),
    's to the first event': fleet.startSeconds,
    's until checked': fleet.checkSeconds,
    'events/s': Math.round(meanRate(fleet)),
    'in the slowest turn': Math.round(Math.min(...fleet.turns.map(({ perSecond }) => perSecond))),
    'peak resident MB': Math.round((await fleet.service.usage()).peakResidentMb),
  };
}
