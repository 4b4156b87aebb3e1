import { join } from 'node:path';
import { freePort } from '../test/support/free-port.js';
import { eventually } from '../test/support/service.js';
import { contest } from './support/contest.js';
import { startMeasuredService } from './support/measured-service.js';
import { type EventPeer, startPeer } from './support/peer-process.js';
import { startTemporal } from './temporal/peer.js';

const INSTANCES = '/api/machines/caller/instances';

async function startStatehouse(url: string): Promise<EventPeer> {
  const { call, stop } = await startMeasuredService();
  await call('PUT', '/api/machines/caller', {
    initial: 'idle',
    states: { idle: { stable: true }, calling: { hook: 'notify' } },
    transitions: [
      { from: 'idle', event: 'flip', to: 'calling' },
      { from: 'calling', event: 'done', to: 'idle' },
    ],
    hooks: { notify: { url, method: 'POST', onSuccess: 'done' } },
  });
  return {
    create: (id) => call('POST', INSTANCES, { id }),
    async flip(id): Promise<void> {
      await call('POST', `${INSTANCES}/${id}/events`, { event: 'flip' });
      const { state } = await call<{ state: string }>('GET', `${INSTANCES}/${id}?wait=idle&timeout=60`);
      if (state !== 'idle') throw new Error(`${id} is still ${state}.`);
    },
    stop,
  };
}

/** From an event, through one call of an endpoint that answers at once, to the next state. */
export async function run(): Promise<void> {
  const port = await freePort();
  const url = `http://127.0.0.1:${port}/`;
  const stop = startPeer(process.execPath, [
    '--import',
    'tsx',
    join(import.meta.dirname, 'support/endpoint.ts'),
    `${port}`,
  ]);
  try {
    await eventually(() => fetch(url));
    await contest({
      Statehouse: () => startStatehouse(url),
      ...(process.env.BENCH_PEERS !== 'no' && { Temporal: () => startTemporal(url) }),
    });
  } finally {
    await stop();
  }
}
