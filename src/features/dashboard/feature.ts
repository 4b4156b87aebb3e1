import { Hono } from 'hono';
import type { Feature } from '../../kit/feature.js';
import type { ApiEnv } from '../../kit/http/context.js';
import { dataRoutes } from './data-routes.js';
import { pageRoutes } from './page-routes.js';

/** Serves its own pages, and the files that the other features add to them. */
export function dashboardFeature(others: readonly Feature[]): Feature {
  const files = others.flatMap(({ dashboard }) => dashboard ?? []);
  return {
    routes: (services) => new Hono<ApiEnv>().route('/', pageRoutes(files)).route('/', dataRoutes(services)),
    access: [
      // The page holds no data: it logs in, and sends the credentials with its own requests.
      { method: 'GET', path: /^\/(dashboard(\/assets\/[^/]+)?)?$/, needs: 'anyone' },
      { path: /^\/dashboard\/api\/(session|machines)$/, machine: '*' },
      { path: /^\/dashboard\/api\/machines\/(?<machine>[^/]+)/ },
    ],
  };
}
