import { EventEmitter } from 'node:events';
import { dirname, join } from 'node:path';
import { createLogger } from '../base/log.js';
import { Secrets } from '../base/secrets.js';
import { Catalog } from '../definitions/catalog.js';
import type { Services } from '../kit/services.js';
import { createOutbound } from '../net/index.js';
import { EngineClient } from '../runtime/durable/engine-client.js';
import { Holds } from '../runtime/holds.js';
import { HookSlots } from '../runtime/hook-slots.js';
import { Instances } from '../runtime/instances.js';
import { Waiters } from '../runtime/waiters.js';
import { filesInBlobs } from '../store/files/blobs.js';
import { filesInFolder } from '../store/files/folder.js';
import type { Store } from '../store/store.js';
import type { Settings } from './settings.js';
import { openTracer } from './tracing.js';

/** Parts to use in place of those that the settings describe. */
export type Substitutes = Partial<Pick<Services, 'store' | 'outbound'>>;

export async function openServices(
  env: NodeJS.ProcessEnv,
  settings: Settings,
  given: Substitutes,
): Promise<Services> {
  const outbound =
    given.outbound ?? createOutbound({ localUse: settings.localUse, allowList: settings.allowedAddresses });
  const store = given.store ?? (await openStore(env, settings));
  const secrets = new Secrets(settings.encryptionKeys);
  const log = createLogger(settings.logLevel);
  const services: Services = {
    env,
    settings,
    startedAt: Date.now(),
    store,
    outbound,
    files:
      settings.sqliteFile === undefined
        ? filesInBlobs(env)
        : filesInFolder(join(dirname(settings.sqliteFile), 'files')),
    engine: new EngineClient(),
    machines: new Catalog(store, { outbound, secrets, env }),
    secrets,
    holds: new Holds(store, Math.min(settings.drainTimeMs / 8, 10_000)),
    waiters: new Waiters(),
    hookSlots: new HookSlots(settings.hookSlots),
    telemetry: new EventEmitter(),
    tracer: await openTracer(env, log),
    log,
    instances: (machine) => new Instances(services, machine),
  };
  return services;
}

/** Each store is loaded only when used: the Azure package holds no SQLite, and the Azure SDK is slow to load. */
async function openStore(env: NodeJS.ProcessEnv, { sqliteFile }: Settings): Promise<Store> {
  if (sqliteFile !== undefined) return (await import('../store/sqlite/index.js')).openSqliteStore(sqliteFile);
  return (await import('../store/tables/index.js')).openTablesStore(env);
}
