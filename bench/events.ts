import { CLIENTS, drive, forSeconds, forTurns, type Throughput, times } from './support/load.js';
import { TOGGLE_MACHINE } from './support/machines.js';
import { startMeasuredService } from './support/measured-service.js';
import { type EventPeer, startTemporal } from './temporal/peer.js';

const INSTANCES = 200;
const WARM_UP_SECONDS = 5;
const SECONDS = 20;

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

const row = ({ perSecond, p50, p99 }: Throughput): object => ({
  'events a second': Math.round(perSecond),
  'p50 ms': Math.round(p50),
  'p99 ms': Math.round(p99),
});

export async function run(): Promise<void> {
  const ours = await measure(await startStatehouse());
  if (process.env.BENCH_PEERS === 'no') return console.table({ Statehouse: row(ours) });
  const theirs = await measure(await startTemporal());
  console.table({ Statehouse: row(ours), Temporal: row(theirs) });
  console.log(
    `${times(ours.perSecond / theirs.perSecond)} Temporal's rate; its p99 is ${times(theirs.p99 / ours.p99)} ours`,
  );
}
