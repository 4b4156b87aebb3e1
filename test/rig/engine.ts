import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { type Azurite, startAzurite } from '../support/azure/azurite.js';
import type { EngineOptions, RunningEngine } from '../support/engine.js';
import { type HostProcess, spawnHost } from '../support/host/process.js';
import { RIG_DLL, ROOT } from './build.js';

export interface RigOptions extends EngineOptions {
  hostJson?: string;
  /** Keeps the partitions, polling and shards of a deployment, in place of those that make tests quick. */
  asDeployed?: boolean;
  /** Puts data in the storage account before anything else has used it. */
  prepare?(azurite: Azurite): Promise<void>;
}

export interface Worker extends Pick<RunningEngine, 'url' | 'logs' | 'kill' | 'restart'> {
  /** The extension's own management API, which ends in a slash. */
  engineUrl(): string;
  /** Node dies as this function is next invoked. The engine lives on, and Node is started again. */
  crashDuring(functionName: string): Promise<void>;
}

export interface Rig extends RunningEngine, Worker {
  azurite: Azurite;
  /** One more worker on the same task hub. On Flex Consumption, those that serve HTTP run nothing else. */
  addWorker(role?: { httpOnly?: boolean }): Promise<Worker>;
}

/** The name of the setting that overrides a key of host.json's `storageProvider`. */
export const providerSetting = (key: string) =>
  `AzureFunctionsJobHost__extensions__durableTask__storageProvider__${key}`;

/** Quick hops, and few queues to poll: each of Azurite's answers costs this machine's time. */
const QUICK = {
  [providerSetting('partitionCount')]: '1',
  [providerSetting('maxQueuePollingInterval')]: '00:00:00.250',
  STATEHOUSE_TABLES_SHARDS: '2',
  STATEHOUSE_DRAIN_TIME: '3s',
};

/** The built app on Microsoft's engine and an Azurite of its own. All of it ends when this process does. */
export async function startEngine(options: RigOptions = {}): Promise<Rig> {
  if (!existsSync(RIG_DLL)) throw new Error('The rig is not built. Run this with `npm run test:microsoft`.');
  const azurite = await startAzurite();
  await options.prepare?.(azurite);
  const processes: HostProcess[] = [];
  const settings = {
    ...(!options.asDeployed && QUICK),
    AzureWebJobsStorage: azurite.connectionString,
    FUNCTIONS_WORKER_RUNTIME: 'node',
    DOTNET_EnableDiagnostics: '0',
    Logging__LogLevel__Default: 'Warning',
    // With this set, the engine takes itself to be on Azure and logs every step.
    CONTAINER_NAME: '',
    STATEHOUSE_LOOPBACK_ONLY: 'true',
    STATEHOUSE_ENCRYPTION_KEY: randomBytes(32).toString('base64'),
    ...(options.machines && { STATEHOUSE_MACHINES: resolve(options.machines) }),
    ...options.env,
  };
  const addWorker = (role = {}) => startWorker({ ...options, ...role }, settings, processes);
  async function stop() {
    await Promise.all(processes.map((each) => each.end('SIGKILL')));
    await azurite.stop();
  }
  const first = await addWorker().catch(async (error) => {
    await stop();
    throw error;
  });
  const logs = () => processes.map((each) => each.output()).join('');
  return { ...first, logs, azurite, addWorker, stop, storedBytes: azurite.storedBytes };
}

async function startWorker(
  options: RigOptions & { httpOnly?: boolean },
  settings: Record<string, string>,
  all: HostProcess[],
) {
  const command = [
    join(ROOT, 'test/rig/functions-host.mjs'),
    ...['--dll', RIG_DLL, '--host-json', options.hostJson ?? join(ROOT, 'host.json')],
    ...(options.entry ? ['--entry', options.entry] : []),
    ...(options.httpOnly ? ['--http-only'] : []),
  ];
  // The engine names a worker after these, and otherwise after the machine, which they all share.
  let env = { ...settings, WEBSITE_CURRENT_STAMPNAME: 'rig', RoleInstanceId: randomBytes(4).toString('hex') };
  const own: HostProcess[] = [];

  function launch(port: string): Promise<string> {
    const started = spawnHost([...command, '--port', port], env);
    own.push(started);
    all.push(started);
    // RIG_LOG_LEVEL=Information shows what the engine does.
    if (process.env.RIG_LOG_LEVEL) {
      for (const stream of [started.child.stdout!, started.child.stderr!]) stream.pipe(process.stderr);
    }
    return started.ready;
  }
  /** The engine kills itself as its stdin closes, and this resolves only once it has. */
  async function kill() {
    await own.at(-1)!.end('SIGKILL');
  }

  // Engines that start together can both choose the extension's default port.
  const url = await launch('0').catch((error) =>
    /SocketConnectionListener\.Bind/.test(error.message) ? launch('0') : Promise.reject(error),
  );
  return {
    url,
    kill,
    async crashDuring(functionName: string) {
      const { child } = own.at(-1)!;
      child.send({ crashDuring: functionName });
      await once(child, 'message');
    },
    engineUrl: () => /The engine is at (\S+)/.exec(own.at(-1)!.output())![1]!,
    logs: () => own.map((each) => each.output()).join(''),
    async restart(changes?: Record<string, string>) {
      await kill();
      env = { ...env, ...changes };
      const again = () => launch(new URL(url).port);
      // While the port was free, some connection may have been given it for a moment.
      await again().catch((error) =>
        /the port is in use/.test(error.message) ? again() : Promise.reject(error),
      );
    },
  };
}
