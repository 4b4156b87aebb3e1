import { dashboardFeature } from '../features/dashboard/feature.js';
import { machinesFeature } from '../features/machines/feature.js';
import { maintenanceFeature } from '../features/maintenance/feature.js';
import { metricsFeature } from '../features/metrics/feature.js';
import { openApiFeature } from '../features/openapi/feature.js';
import { subscriptionsFeature } from '../features/subscriptions/feature.js';
import type { Feature } from '../kit/feature.js';
import { ironicApiFeature } from '../products/ironic/api/feature.js';
import { provisioningFeature } from '../products/ironic/feature.js';
import { yarnFeature } from '../products/yarn/feature.js';

/** The dashboard comes before Ironic's API, since both answer at `/`. */
export const BUILT_IN_FEATURES: readonly Feature[] = [
  machinesFeature,
  openApiFeature,
  subscriptionsFeature,
  maintenanceFeature,
  metricsFeature,
  dashboardFeature,
  provisioningFeature,
  ironicApiFeature,
  yarnFeature,
];
