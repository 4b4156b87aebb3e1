// One worker: the function app in this process, and Microsoft's engine in a .NET child that calls into it.
import { spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import { parseArgs } from 'node:util';
import { loggerFromEnv } from '../../dist/src/base/log.js';
import { serveHttp } from '../../dist/src/host/http-server.js';
import { httpHandler } from '../../dist/src/host/http-trigger.js';
import { loadApp } from '../../dist/src/host/loader.js';
import { startTimerTriggers } from '../../dist/src/host/timer-triggers.js';
import { toJsonText } from '../../dist/src/host/worker-protocol.js';

const text = { type: 'string' };
const flags = parseArgs({
  options: { port: text, dll: text, 'host-json': text, entry: text, 'http-only': { type: 'boolean' } },
}).values;
process.on('disconnect', () => process.exit());

// The engine takes longest to start, so it goes first. It ends when its stdin closes.
const engine = spawn('dotnet', [flags.dll, flags['host-json']], { stdio: ['pipe', 'pipe', 'inherit'] });
engine.on('exit', (code, signal) => {
  console.error(`Microsoft's engine ended with ${signal ?? code}.`);
  process.exit(1);
});
const send = (line) => engine.stdin.write(`${line}\n`);

const log = loggerFromEnv();
let announce;
let clientBinding;
const announced = new Promise((resolve) => (announce = resolve));
const app = await loadApp({ entry: flags.entry, durableClient: () => clientBinding, log });

async function invoke({ id, name, trigger }) {
  await announced;
  try {
    send(`{"id":${id},"result":${toJsonText(await app.invoke(name, { string: trigger ?? undefined }))}}`);
  } catch (error) {
    send(JSON.stringify({ id, error: { message: error?.message ?? String(error), stack: error?.stack } }));
  }
}

createInterface({ input: engine.stdout }).on('line', (line) => {
  const message = JSON.parse(line);
  if (!message.client) return invoke(message);
  clientBinding = message.client;
  announce();
});

// Everything but these two kinds goes to the engine, which refuses to start if it cannot run one.
const functions = app.functions
  .map(({ name, trigger }) => ({ name, trigger: trigger.type }))
  .filter(({ trigger }) => !['httpTrigger', 'timerTrigger'].includes(trigger));
send(JSON.stringify({ functions, httpOnly: flags['http-only'] }));
await announced;

const handle = httpHandler(app);
const health = await handle({
  method: 'GET',
  url: 'http://localhost/health',
  headers: { host: 'localhost' },
});
if (health.status !== 200) throw new Error(`GET /health gave ${health.status}: ${Buffer.from(health.body)}`);
const server = await serveHttp({ port: Number(flags.port), host: '127.0.0.1', handle, log });
if (!flags['http-only']) startTimerTriggers(app, log);
console.log(`The engine is at ${JSON.parse(clientBinding).rpcBaseUrl}`);
console.log(`The worker is listening on ${server.url}`);
