import { join, resolve } from 'node:path';
import { messageOf } from '../base/errors.js';
import { loggerFromEnv } from '../base/log.js';
import { withinTime } from '../base/time-limit.js';
import { formatOf } from '../store/migrations/sqlite-runner.js';
import { isCheckedLater } from '../store/sqlite/data-file.js';
import { Database } from '../store/sqlite/database.js';
import { warningOfChunks, warningOfOverruns } from './azure-limits.js';
import { checkForDamage } from './damage-check.js';
import { DATA_FILE, DATA_SCHEMAS, lockDataFolder, refuseUnfinishedBackup } from './data-folder.js';
import { directHttpHandler } from './direct-http.js';
import { CLIENT_BINDING, createEngine } from './engine/index.js';
import { serveHttp } from './http-server.js';
import type { HttpHandler } from './http-trigger.js';
import { DEFAULT_ENTRY, loadApp } from './loader.js';
import { withOwnFunctions } from './own-functions.js';
import { chooseAddress, exportSettings } from './settings.js';
import { startTimerTriggers } from './timer-triggers.js';
import { readTlsIdentity } from './tls.js';

export interface HostOptions {
  /** 0 picks a free one. Default: 7071. */
  port?: number;
  /** Default: 127.0.0.1. */
  host?: string;
  /** The data folder. Default: ./data. */
  data?: string;
  /** Modules of users' machines. */
  machines?: readonly string[];
  /** The function app's entry point. Default: Statehouse's own. */
  entry?: string;
  /** PEM files. With both, it serves HTTPS. */
  tlsCert?: string;
  tlsKey?: string;
}

export interface Host {
  url: string;
  /** Resolves, with the cause, if a file that was too large to check before the start turns out to be damaged. */
  damage?: Promise<string>;
  /** Waits briefly for work in progress. The rest ends only with the process, and runs again at the next start. */
  stop(): Promise<void>;
}

/** How long a stop waits for requests, entities and activities, in total. */
const GRACE_MS = 3000;

/** Runs the function app on SQLite. Once per process: the app and its settings are global. */
export async function startHost(options: HostOptions = {}): Promise<Host> {
  const { port = 7071, host = '127.0.0.1', machines = [], entry = DEFAULT_ENTRY } = options;
  const log = loggerFromEnv();
  const folder = resolve(options.data ?? 'data');
  const listenOn = await chooseAddress(host);
  const tls = await readTlsIdentity(options.tlsCert, options.tlsKey);

  const cleanups: ((graceMs: number) => unknown)[] = [];
  async function stop(graceMs: number): Promise<void> {
    const deadline = Date.now() + graceMs;
    for (const step of cleanups.splice(0).reverse()) await step(Math.max(0, deadline - Date.now()));
  }

  try {
    refuseUnfinishedBackup(folder);
    cleanups.push(lockDataFolder(folder).release);
    exportSettings(folder, listenOn, machines);
    const file = join(folder, DATA_FILE);
    const db = Database.open(file, DATA_SCHEMAS);
    cleanups.push(() => {
      db.checkpoint();
      db.close();
    });

    const [from, to] = [db.foundFormat, formatOf(DATA_SCHEMAS)];
    if (from < to)
      log.info('The data has been migrated, and older releases can no longer open it', { from, to });

    const loaded = await loadApp({ entry, log, durableClient: () => CLIENT_BINDING });
    const app = warningOfOverruns(loaded, log);
    cleanups.push(() =>
      withinTime(GRACE_MS, "The app's appTerminate hook", loaded.terminate()).catch((error: unknown) =>
        log.warn('The app did not end cleanly', { error: messageOf(error) }),
      ),
    );
    const statehouse = directHttpHandler(app);
    const handle = warningOfChunks(withOwnFunctions(app, statehouse), log);
    const engine = createEngine({ db, app, entry, log });
    cleanups.push(engine.stop);
    await checkHealth(statehouse);

    // The engine starts after the last step that can fail, so a refused start runs no hook.
    const server = await serveHttp({ port, host: listenOn.address, tls, handle, log });
    cleanups.push(server.close);
    engine.start();
    cleanups.push(startTimerTriggers(app, log).stop);

    const check = isCheckedLater(file) ? checkForDamage(file) : undefined;
    if (check) cleanups.push(check.stop);

    let stopped: Promise<void> | undefined;
    return { url: server.url, damage: check?.fault, stop: () => (stopped ??= stop(GRACE_MS)) };
  } catch (error) {
    await stop(0);
    throw error;
  }
}

async function checkHealth(handle: HttpHandler): Promise<void> {
  const answer = await handle({
    method: 'GET',
    url: 'http://localhost/health',
    headers: { host: 'localhost' },
  });
  if (answer.status === 200) return;
  const text = Buffer.from(answer.body).toString();
  const detail = answer.headers['content-type']?.includes('json') ? JSON.parse(text).detail : undefined;
  throw new Error(detail ?? `The app answered GET /health with ${answer.status}: ${text}`);
}
