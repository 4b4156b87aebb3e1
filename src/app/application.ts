import type { Hono } from 'hono';
import { messageOf } from '../base/errors.js';
import type { Machine } from '../core/index.js';
import { isModule } from '../definitions/machine-module.js';
import type { Feature } from '../kit/feature.js';
import type { ApiEnv } from '../kit/http/context.js';
import type { Services } from '../kit/services.js';
import { guardHooks } from './guard-hooks.js';
import { createHttpApp } from './http/http-app.js';
import { mountRoutes, refuseClashes } from './http/mount.js';
import { checkKeys } from './key-check.js';
import { defineFromFile, loadModule } from './load-machines.js';
import { openServices, type Substitutes } from './services.js';
import { readSettings } from './settings.js';

export interface AppOptions extends Substitutes {
  /** Your own machines. List every version that still has instances. */
  readonly machines?: readonly Machine[];
  /** Machines that need the services, with their routes and schedules. */
  readonly features?: readonly Feature[];
}

export interface Application {
  readonly services: Services;
  readonly http: Hono<ApiEnv>;
}

export async function assemble(
  env: NodeJS.ProcessEnv,
  { machines = [], features = [], ...substitutes }: AppOptions,
): Promise<Application> {
  const settings = readSettings(env);
  const services = await openServices(env, settings, substitutes);
  await runChecks(features, services);
  const { credentials, oidc, machineFiles } = settings;
  const ofFeatures = features.flatMap((feature) => feature.machines?.(services) ?? []);
  const own = [...machines];
  for (const file of machineFiles.filter(isModule)) own.push(...(await loadModule(file, services)));
  for (const machine of [...ofFeatures, ...own.map((each) => guardHooks(each, services.log))])
    services.machines.add(machine);
  // A file's secrets are sealed as it is stored, so the key has to be right by then.
  await checkKeys(services, settings.lostKeys);
  for (const file of machineFiles.filter((each) => !isModule(each))) await defineFromFile(file, services);

  const http = createHttpApp(services, {
    routes: features.flatMap((feature) =>
      [mountRoutes(services, feature.api ?? []), feature.routes?.(services) ?? []].flat(),
    ),
    access: {
      credentials,
      checkToken: oidc && (await import('./http/oidc.js')).tokenCheck(oidc),
      rules: features.flatMap(({ access = [] }) => access),
    },
    errorFormats: features.flatMap(({ errorFormat }) => errorFormat ?? []),
  });
  refuseClashes(
    http,
    features.flatMap(({ api = [] }) => api),
  );
  return { services, http };
}

/** Reports every failure at once, so that an operator need not find them one start at a time. */
async function runChecks(features: readonly Feature[], services: Services): Promise<void> {
  const outcomes = await Promise.allSettled(features.map(async (feature) => feature.check?.(services)));
  const causes = outcomes.flatMap((outcome) =>
    outcome.status === 'rejected' ? messageOf(outcome.reason) : [],
  );
  if (causes.length > 0) throw new Error(causes.join('\n'));
}
