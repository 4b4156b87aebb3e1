import { Hono } from 'hono';
import { type ApiEnv, callerOf } from '../../kit/http/context.js';
import { readBody } from '../../kit/http/input.js';
import type { Services } from '../../kit/services.js';
import { runChore } from './chores.js';
import { choreBody } from './schemas.js';

export function maintenanceRoutes(services: Services): Hono<ApiEnv> {
  const routes = new Hono<ApiEnv>().basePath('/api/maintenance');
  for (const chore of ['reindex', 'reseal'] as const) {
    routes.post(`/${chore}`, async (c) =>
      c.json(await runChore(services, chore, readBody(c, choreBody).cursor ?? undefined, callerOf(c))),
    );
  }
  return routes;
}
