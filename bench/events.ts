import { startFloor } from './floor/peer.js';
import { contest } from './support/contest.js';
import { TOGGLE_MACHINE } from './support/machines.js';
import { startMeasuredService } from './support/measured-service.js';
import type { EventPeer } from './support/peer-process.js';
import { startTemporal } from './temporal/peer.js';

async function startStatehouse(): Promise<EventPeer> {
  const { call, stop } = await startMeasuredService();
  await call('PUT', '/api/machines/toggle', TOGGLE_MACHINE);
  return {
    create: (id) => call('POST', '/api/machines/toggle/instances', { id }),
    flip: (id) => call('POST', `/api/machines/toggle/instances/${id}/events`, { event: 'flip' }),
    stop,
  };
}

export function run(): Promise<void> {
  return contest({
    Statehouse: startStatehouse,
    'The floor': startFloor,
    ...(process.env.BENCH_PEERS !== 'no' && { Temporal: () => startTemporal() }),
  });
}
