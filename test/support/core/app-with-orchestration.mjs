import * as df from 'durable-functions';
import { registerStatehouse } from '../../../dist/functions/register.js';
import { careless } from './shop.mjs';

df.app.orchestration('invoice', function* ({ df }) {
  yield df.createTimer(df.currentUtcDateTime);
  return 'paid';
});

// The embedded host serves one HTTP trigger, so the app's own client is borrowed from Statehouse's.
const route = (method, path, work) => ({
  ...{ id: path, method, path, tag: 'Test', summary: path, answers: {} },
  handle: async ({ services }) => ({ status: 200, body: await work(services.engine.client) }),
});
const api = [
  route('POST', '/invoice', (client) => client.startNew('invoice')),
  route('GET', '/finished', async (client) =>
    (await client.getStatusBy({ runtimeStatus: ['Completed'] })).map(({ name }) => name),
  ),
];

registerStatehouse({ machines: [careless], features: [{ api }] });
