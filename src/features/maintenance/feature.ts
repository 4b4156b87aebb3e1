import type { Feature } from '../../kit/feature.js';
import { mountRoutes } from '../../kit/http/route.js';
import { sweep } from '../../runtime/durable/sweep.js';
import { maintenanceRoutes } from './routes.js';

export const maintenanceFeature: Feature = {
  routes: (services) => mountRoutes(services, maintenanceRoutes),
  schedules: [
    {
      name: 'sweep',
      cron: '0 */5 * * * *',
      setting: 'STATEHOUSE_SWEEP_SCHEDULE',
      run: (services) => sweep(services, services.settings),
    },
  ],
};
