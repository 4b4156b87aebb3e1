import { Hono } from 'hono';
import type { Feature } from '../../kit/feature.js';
import type { ApiEnv } from '../../kit/http/context.js';
import { dataRoutes } from './data-routes.js';
import { pageRoutes } from './page-routes.js';

export const dashboardFeature: Feature = {
  routes: (services) =>
    new Hono<ApiEnv>().route('/', pageRoutes(services.dashboards)).route('/', dataRoutes(services)),
  // The page holds no data: it logs in, and sends the credentials with its own requests.
  access: [{ method: 'GET', path: /^\/(dashboard(\/assets\/[^/]+)?)?$/, needs: 'anyone' }],
};
