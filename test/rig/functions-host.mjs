// Stands in for the Functions host. It serves HTTP and timers, and joins Microsoft's engine to the Node worker.
import { spawn } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { parseArgs } from 'node:util';
import { HOSTS_OWN_PATHS } from '../../dist/src/base/http-function.js';
import { loggerFromEnv } from '../../dist/src/base/log.js';
import { serveHttp } from '../../dist/src/host/http-server.js';
import { httpHandler, NO_BYTES } from '../../dist/src/host/http-trigger.js';
import { withOwnFunctions } from '../../dist/src/host/own-functions.js';
import { startTimerTriggers } from '../../dist/src/host/timer-triggers.js';
import { toJsonText } from '../../dist/src/host/worker-protocol.js';
import { openWorkerChannel } from './worker-channel.mjs';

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
const clientBinding = new Promise((resolve) => (announce = resolve));
const timeout = JSON.parse(readFileSync(flags['host-json'])).functionTimeout;
const app = await openWorkerChannel({
  entry: flags.entry,
  timeoutMs: Date.parse(`1970-01-01T${timeout}Z`),
  clientBinding,
});
process.on('message', ({ crashDuring }) => {
  app.crashDuring(crashDuring);
  process.send('armed');
});

async function invoke({ id, name, trigger }) {
  try {
    send(`{"id":${id},"result":${toJsonText(await app.invoke(name, { string: trigger ?? undefined }))}}`);
  } catch ({ message, stack, isExit }) {
    send(JSON.stringify({ id, error: { message, stack, isExit } }));
  }
}

createInterface({ input: engine.stdout }).on('line', (line) => {
  const message = JSON.parse(line);
  if (message.client) announce(message.client);
  else invoke(message);
});

// Everything but these two kinds goes to the engine, which refuses to start if it cannot run one.
const functions = app.functions
  .map(({ name, trigger }) => ({ name, trigger: trigger.type }))
  .filter(({ trigger }) => !['httpTrigger', 'timerTrigger'].includes(trigger));
send(JSON.stringify({ functions, httpOnly: flags['http-only'] }));

const toApp = withOwnFunctions(app, httpHandler(app));

/** The host keeps two paths for itself, and passes on a body only if its length was announced. */
async function handle(call) {
  if (HOSTS_OWN_PATHS.test(new URL(call.url).pathname)) return { status: 401, headers: {}, body: NO_BYTES };
  return toApp({ ...call, body: Number(call.headers['content-length']) > 0 ? call.body : undefined });
}

const health = await handle({
  method: 'GET',
  url: 'http://localhost/health',
  headers: { host: 'localhost' },
});
if (health.status !== 200) throw new Error(`GET /health gave ${health.status}: ${Buffer.from(health.body)}`);
const server = await serveHttp({ port: Number(flags.port), host: '127.0.0.1', handle, log });
if (!flags['http-only']) startTimerTriggers(app, log);
console.log(`The engine is at ${JSON.parse(await clientBinding).rpcBaseUrl}`);
console.log(`The worker is listening on ${server.url}`);
