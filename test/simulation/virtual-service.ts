import { syncBuiltinESMExports } from 'node:module';
import timers from 'node:timers/promises';
import type { Machine } from '../../src/core/index.js';
import { directHttpHandler } from '../../src/host/direct-http.js';
import { functionsOf } from '../../src/host/function-app.js';
import { invokeTimer } from '../../src/host/timer-triggers.js';
import { httpClient } from '../support/service.js';
import { StoreUnavailableError } from './build.js';
import { DAY, NOBODY } from './clock.js';
import { serveClientCalls } from './engine/client-endpoint.js';
import { Entities } from './engine/entities.js';
import { Orchestrations } from './engine/orchestrations.js';
import { Queues } from './engine/queues.js';
import { takeOverGlobals } from './globals.js';
import { MemoryStore } from './memory-store.js';
import { Network } from './network.js';
import { Workers } from './workers.js';
import { World } from './world.js';

export type VirtualService = ReturnType<typeof startService>;

const ORIGIN = 'http://localhost';

/**
 * Runs a test against the built app on the simulation's engine, with no faults. `fetch` reaches the app
 * and every timer is virtual, so the helpers in test/support work as they do on a real service.
 * The test must not wait for a real file, socket or process, nor run beside another.
 */
export async function onVirtualClock(
  env: Record<string, string>,
  test: (service: VirtualService) => Promise<void>,
): Promise<void> {
  const world = new World(1);
  const { clock } = world;
  const real = { env: process.env, fetch, sleep: timers.setTimeout };
  const restoreGlobals = takeOverGlobals(world);
  try {
    const service = startService(world, env);
    globalThis.fetch = service.fetch;
    timers.setTimeout = ((ms = 0) => clock.sleep(ms)) as typeof timers.setTimeout;
    syncBuiltinESMExports();

    let isOver = false;
    const giveUpAt = clock.now + DAY;
    const outcome = test(service).finally(() => (isOver = true));
    outcome.catch(() => {});
    await clock.run(() => isOver || world.violation !== undefined || clock.now > giveUpAt);
    if (world.violation) throw new Error(world.violation.detail);
    if (!isOver) throw new Error('The test waits for something that will never happen.');
    await outcome;
  } finally {
    process.env = real.env;
    globalThis.fetch = real.fetch;
    timers.setTimeout = real.sleep;
    restoreGlobals();
  }
}

function startService(world: World, env: Record<string, string>) {
  const { clock } = world;
  const store = new MemoryStore();
  const network = new Network(world, store);
  let machines: Machine[] = [];
  let isFailing = (_method: string): boolean => false;
  const failing = new Proxy(store, {
    get: (_, method: string) =>
      method in store
        ? (...args: unknown[]) =>
            isFailing(method)
              ? Promise.reject(new StoreUnavailableError('The store is down.'))
              : (store as any)[method](...args)
        : undefined,
  });
  const workers = new Workers(world, 1, () => ({ store: failing, outbound: network, machines }));
  const queues = new Queues(world);
  const entities = new Entities(world, workers, queues, () => {});
  const orchestrations = new Orchestrations(world, workers, queues, entities);
  serveClientCalls(world, entities, orchestrations);
  process.env = {
    STATEHOUSE_LOOPBACK_ONLY: 'true',
    STATEHOUSE_ENCRYPTION_KEY: world.random.bytes(32).toString('base64'),
    ...env,
  };

  async function fetch(url: unknown, { method = 'GET', headers, body }: RequestInit = {}) {
    const call = {
      method,
      url: String(url),
      headers: { host: 'localhost', ...Object.fromEntries(new Headers(headers)) },
      body: body ? Buffer.from(body as string) : undefined,
    };
    const answer = await workers.run((app) => directHttpHandler(app)(call));
    if (!answer) throw new TypeError('fetch failed');
    return new Response(answer.body.length > 0 ? Buffer.from(answer.body) : null, answer as ResponseInit);
  }

  const runSchedule = (name: string) => workers.run((app) => invokeTimer(app, name));

  return {
    ...httpClient(ORIGIN),
    url: ORIGIN,
    fetch,
    network,
    store,
    orchestrations: orchestrations.all,
    entity: (key: string) => entities.all.get(key)?.json,
    /** As a message that was in a queue all along. */
    deliver: (key: string, envelope: object) =>
      entities.signal({ entity: `@instance@${key}`, operation: 'request', input: JSON.stringify(envelope) }),
    /** Restarts the app with these machines in code. */
    deploy(...given: Machine[]) {
      machines = given;
      workers.heal(true);
    },
    failStore(when: typeof isFailing) {
      isFailing = when;
    },
    /** Puts the clock of the engine and the app on, or back. */
    moveClock(ms: number) {
      clock.now += ms;
    },
    sleep: (ms: number) => clock.sleep(ms),
    schedules: () => workers.run(async (app) => functionsOf(app, 'timerTrigger').map(({ name }) => name)),
    /** No schedule runs unless the test runs it. */
    runSchedule,
    repeatSchedule(name: string, everyMs: number) {
      const run = () => void runSchedule(name).then(() => clock.after(everyMs, run, NOBODY));
      run();
    },
    /** Resolves once no message is on its way and no entity or hook is at work. */
    async idle() {
      do await clock.sleep(100);
      while (queues.busy > 0);
    },
    /** Kills the app. The next piece of work starts a new one, with `changes` laid over the settings. */
    restart(changes: Record<string, string> = {}) {
      workers.heal(true);
      Object.assign(process.env, changes);
    },
  };
}
