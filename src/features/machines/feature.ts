import type { Feature } from '../../kit/feature.js';
import { bulkRoutes } from './bulk-routes.js';
import { instanceRoutes } from './instance-routes.js';
import { machineRoutes } from './machine-routes.js';
import { migrationRoute } from './migration-route.js';
import { pauseRoutes } from './pause-routes.js';
import { repairRoutes } from './repair-routes.js';
import { applyRetention } from './retention.js';

/**
 * The machine API, under `/api/machines`. Its parts are definitions (`machine-*`), single instances
 * (`instance-routes`, `repair-routes` and `schemas`), many at once (`bulk*`), and moves to another version
 * (`migration*`). The other files are what these parts share.
 */
export const machinesFeature: Feature = {
  api: [...machineRoutes, ...pauseRoutes, migrationRoute, ...instanceRoutes, ...repairRoutes, ...bulkRoutes],
  access: [
    {
      method: 'POST',
      path: /^\/api\/machines\/[^/]+\/(instances|instances\/[^/]+\/events|events)$/,
      needs: 'sender',
    },
    { path: /^\/api\/machines\/(?<machine>[^/]+)/ },
    { method: 'GET', path: /^\/api\/machines$/, machine: '*' },
  ],
  schedules: [
    {
      name: 'retention',
      cron: '30 */5 * * * *',
      setting: 'STATEHOUSE_RETENTION_SCHEDULE',
      run: applyRetention,
    },
  ],
};
