import { CLIENTS, drive, forSeconds, forTurns, percentile, type Throughput, times } from './support/load.js';
import { TOGGLE_MACHINE } from './support/machines.js';
import { startMeasuredService } from './support/measured-service.js';
import { type EventPeer, startTemporal } from './temporal/peer.js';

const INSTANCES = 200;
const WARM_UP_SECONDS = 5;
const SECONDS = 20;
const ROUNDS = 3;

async function startStatehouse(): Promise<EventPeer> {
  const { call, stop } = await startMeasuredService();
  await call('PUT', '/api/machines/toggle', TOGGLE_MACHINE);
  return {
    create: (id) => call('POST', '/api/machines/toggle/instances', { id }),
    flip: (id) => call('POST', `/api/machines/toggle/instances/${id}/events`, { event: 'flip' }),
    stop,
  };
}

async function measure(peer: EventPeer): Promise<Throughput> {
  const flip = (turn: number): Promise<unknown> => peer.flip(`i${turn % INSTANCES}`);
  try {
    await drive(CLIENTS, forTurns(INSTANCES), (turn) => peer.create(`i${turn}`));
    await drive(CLIENTS, forTurns(INSTANCES), flip);
    await drive(CLIENTS, forSeconds(WARM_UP_SECONDS), flip);
    return await drive(CLIENTS, forSeconds(SECONDS), flip);
  } finally {
    await peer.stop();
  }
}

type Figures = Record<'events a second' | 'p50 ms' | 'p99 ms', number>;

function medians(rounds: readonly Throughput[]): Figures {
  const median = (figure: keyof Throughput): number =>
    Math.round(
      percentile(
        rounds.map((round) => round[figure]),
        0.5,
      ),
    );
  return { 'events a second': median('perSecond'), 'p50 ms': median('p50'), 'p99 ms': median('p99') };
}

/** The two take turns, each round on empty data, since a shared machine's speed drifts. */
export async function run(): Promise<void> {
  const withPeer = process.env.BENCH_PEERS !== 'no';
  const ourRounds: Throughput[] = [];
  const theirRounds: Throughput[] = [];
  while (ourRounds.length < ROUNDS) {
    ourRounds.push(await measure(await startStatehouse()));
    if (withPeer) theirRounds.push(await measure(await startTemporal()));
  }
  const each = (name: string, rounds: readonly Throughput[]): [string, Figures][] =>
    rounds.map((round, index) => [`${name}, round ${index + 1}`, medians([round])]);
  console.table(Object.fromEntries([...each('Statehouse', ourRounds), ...each('Temporal', theirRounds)]));

  const ours = medians(ourRounds);
  if (!withPeer) return console.table({ 'Statehouse, median': ours });
  const theirs = medians(theirRounds);
  console.table({ 'Statehouse, median': ours, 'Temporal, median': theirs });
  console.log(
    `${times(ours['events a second'] / theirs['events a second'])} Temporal's rate; its p99 is ${times(theirs['p99 ms'] / ours['p99 ms'])} ours`,
  );
}
