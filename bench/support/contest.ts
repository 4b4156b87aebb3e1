import { CLIENTS, drive, forSeconds, forTurns, percentile, type Throughput } from './load.js';
import type { EventPeer } from './peer-process.js';

const INSTANCES = 200;
const WARM_UP_SECONDS = 5;
const SECONDS = 10;
const ROUNDS = 3;

async function measure(peer: EventPeer): Promise<Throughput> {
  // The instances take turns, so that none gets an event while it is still at work on the last.
  const idle = Array.from({ length: INSTANCES }, (_, number) => `i${number}`);
  async function flip(): Promise<void> {
    const id = idle.shift() as string;
    await peer.flip(id);
    idle.push(id);
  }
  try {
    await drive(CLIENTS, forTurns(INSTANCES), (turn) => peer.create(`i${turn}`));
    await drive(CLIENTS, forTurns(INSTANCES), flip);
    await drive(CLIENTS, forSeconds(WARM_UP_SECONDS), flip);
    return await drive(CLIENTS, forSeconds(SECONDS), flip);
  } finally {
    await peer.stop();
  }
}

/** The products take turns, each round on empty data, since a shared machine's speed drifts. Prints the medians. */
export async function contest(starts: Readonly<Record<string, () => Promise<EventPeer>>>): Promise<void> {
  const rounds = new Map(Object.keys(starts).map((name): [string, Throughput[]] => [name, []]));
  for (let round = 0; round < ROUNDS; round++)
    for (const [name, start] of Object.entries(starts)) rounds.get(name)?.push(await measure(await start()));

  const median = (name: string, figure: keyof Throughput): number =>
    percentile(rounds.get(name)?.map((round) => round[figure]) ?? [], 0.5);
  const rows = [...rounds].map(([name, own]) => ({
    name,
    'a second': Math.round(median(name, 'perSecond')),
    'in each round': own.map(({ perSecond }) => Math.round(perSecond)).join(', '),
    "Statehouse's rate over it": +(median('Statehouse', 'perSecond') / median(name, 'perSecond')).toFixed(2),
    'p50 ms': +median(name, 'p50').toFixed(1),
    'p99 ms': +median(name, 'p99').toFixed(1),
  }));
  console.table(rows);
}
