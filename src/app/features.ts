import { backupFeature } from '../features/backup/feature.js';
import { dashboardFeature } from '../features/dashboard/feature.js';
import { machinesFeature } from '../features/machines/feature.js';
import { maintenanceFeature } from '../features/maintenance/feature.js';
import { metricsFeature } from '../features/metrics/feature.js';
import { openApiFeature } from '../features/openapi/feature.js';
import { subscriptionsFeature } from '../features/subscriptions/feature.js';
import type { Feature } from '../kit/feature.js';
import { guardHooks } from './guard-hooks.js';
import { productFeatures } from './products.js';

const ALWAYS_ON: readonly Feature[] = [
  machinesFeature,
  subscriptionsFeature,
  maintenanceFeature,
  backupFeature,
  metricsFeature,
];

/** Every feature of an app, in the order in which they are asked for a route. */
export function listFeatures(env: NodeJS.ProcessEnv, own: readonly Feature[] = []): Feature[] {
  const added = [...productFeatures(env), ...own.map(withGuardedHooks)];
  // The dashboard comes before Ironic's API, since both answer at `/`.
  return [...ALWAYS_ON, openApiFeature([...ALWAYS_ON, ...added]), dashboardFeature(added), ...added];
}

function withGuardedHooks(feature: Feature): Feature {
  return {
    ...feature,
    machines: (services) =>
      feature.machines?.(services).map((machine) => guardHooks(machine, services.log)) ?? [],
  };
}
