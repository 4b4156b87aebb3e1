import * as df from 'durable-functions';
import { registerStatehouse } from '../../../dist/functions/register.js';
import { careless } from './shop.mjs';

df.app.orchestration('invoice', function* ({ df }) {
  yield df.createTimer(df.currentUtcDateTime);
  return 'paid';
});

// The app's own client is borrowed from Statehouse's.
const route = (method, path, work) => ({
  ...{ id: path, method, path, tag: 'Test', summary: path, answers: {} },
  handle: async ({ services }) => ({ status: 200, body: await work(services.engine.client) }),
});
const api = [
  route('POST', '/invoice', (client) => client.startNew('invoice')),
  // Its orchestrator throws, and so it fails as one does whose worker dies.
  route('POST', '/failing', (client) => {
    const call = JSON.stringify({ address: { machine: 'careless', id: 'y' }, incarnation: 'a', step: 1 });
    return client.startNew('hook_v2', { input: { key: 'careless~y', call, notBefore: 'never' } });
  }),
  route('GET', '/failed', async (client) => (await client.getStatusBy({ runtimeStatus: ['Failed'] })).length),
  route('GET', '/finished', async (client) =>
    (await client.getStatusBy({ runtimeStatus: ['Completed'] })).map(({ name }) => name),
  ),
];

registerStatehouse({ machines: [careless], features: [{ api }] });
