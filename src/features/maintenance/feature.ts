import type { Feature } from '../../kit/feature.js';
import { sweep } from '../../runtime/durable/sweep.js';
import { maintenanceRoutes } from './routes.js';

export const maintenanceFeature: Feature = {
  api: maintenanceRoutes,
  schedules: [
    {
      name: 'sweep',
      cron: '0 */5 * * * *',
      setting: 'STATEHOUSE_SWEEP_SCHEDULE',
      run: (services) => sweep(services, services.settings),
    },
  ],
};
