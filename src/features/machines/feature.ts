import type { Feature } from '../../kit/feature.js';
import { broadcastRoute } from './broadcast-route.js';
import { instanceRoutes } from './instance-routes.js';
import { machineRoutes } from './machine-routes.js';
import { migrationRoute } from './migration-route.js';

/**
 * The machine API, under `/api/machines`. It has four parts: definitions (`machine-*`), single instances
 * (`instance-routes` and `schemas`), one event to many instances (`broadcast*`), and moves to another
 * version (`migration*`). The other files are what these parts share.
 */
export const machinesFeature: Feature = {
  api: [...machineRoutes, migrationRoute, ...instanceRoutes, broadcastRoute],
};
