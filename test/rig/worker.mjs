// The language worker: the function app, and nothing else. functions-host.mjs starts it, and may kill it.
import { loggerFromEnv } from '../../dist/src/base/log.js';
import { loadApp } from '../../dist/src/host/loader.js';

process.on('disconnect', () => process.exit());

let clientBinding;
const app = await loadApp({
  entry: process.argv[2],
  durableClient: () => clientBinding,
  log: loggerFromEnv(),
});

process.on('message', async ({ id, name, trigger, client }) => {
  clientBinding = client;
  try {
    process.send({ id, result: await app.invoke(name, trigger) });
  } catch (error) {
    process.send({ id, error: { message: error?.message ?? String(error), stack: error?.stack } });
  }
});
process.send({ functions: app.functions.map(({ name, trigger }) => ({ name, trigger })) });
