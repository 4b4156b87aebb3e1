import type { Hono } from 'hono';
import type { Machine } from '../core/index.js';
import type { Feature } from '../kit/feature.js';
import type { ApiEnv } from '../kit/http/context.js';
import type { Services } from '../kit/services.js';
import { createHttpApp } from './http/http-app.js';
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
  const dashboards = features.flatMap(({ dashboard }) => dashboard ?? []);
  const services = await openServices(env, settings, dashboards, substitutes);
  const { credentials, machineFiles } = settings;
  const loaded = await Promise.all(machineFiles.map((file) => loadMachines(file, services)));
  const builtIn = features.flatMap((feature) => feature.machines?.(services) ?? []);
  for (const machine of [...builtIn, ...machines, ...loaded.flat()]) services.machines.add(machine);

  const http = createHttpApp(services, {
    credentials,
    routes: features.flatMap((feature) => feature.routes?.(services) ?? []),
    access: features.flatMap(({ access = [] }) => access),
    errorFormats: features.flatMap(({ errorFormat }) => errorFormat ?? []),
  });
  return { services, http };
}
