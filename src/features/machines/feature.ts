import { Hono } from 'hono';
import type { Feature } from '../../kit/feature.js';
import type { ApiEnv } from '../../kit/http/context.js';
import { fleetRoutes } from './fleet-routes.js';
import { instanceRoutes } from './instance-routes.js';
import { machineRoutes } from './machine-routes.js';

/** The machine API, under `/api/machines`. */
export const machinesFeature: Feature = {
  routes: (services) =>
    new Hono<ApiEnv>()
      .route('/', machineRoutes(services))
      .route('/', instanceRoutes(services))
      .route('/', fleetRoutes(services)),
};
