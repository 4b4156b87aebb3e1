import type { Hono } from 'hono';
import type { Machine } from '../core/index.js';
import type { Feature } from '../kit/feature.js';
import type { ApiEnv } from '../kit/http/context.js';
import type { Services } from '../kit/services.js';
import { createHttpApp } from './http/http-app.js';
import { mountRoutes, refuseClashes } from './http/mount.js';
import { loadMachines } from './load-machines.js';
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
  for (const feature of features) await feature.check?.(services);
  const { credentials, machineFiles } = settings;
  const builtIn = features.flatMap((feature) => feature.machines?.(services) ?? []);
  const loaded = await Promise.all(machineFiles.map((file) => loadMachines(file, services)));
  for (const machine of [...builtIn, ...machines, ...loaded.flat()]) services.machines.add(machine);

  refuseClashes(features.flatMap(({ api = [] }) => api));
  const http = createHttpApp(services, {
    credentials,
    routes: features.flatMap((feature) =>
      [mountRoutes(services, feature.api ?? []), feature.routes?.(services) ?? []].flat(),
    ),
    access: features.flatMap(({ access = [] }) => access),
    errorFormats: features.flatMap(({ errorFormat }) => errorFormat ?? []),
  });
  return { services, http };
}
