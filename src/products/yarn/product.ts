import { Hono } from 'hono';
import type { ApiEnv, Feature, Product } from '../../kit/index.js';
import { appRoutes } from './api/app-routes.js';
import { Cluster } from './api/cluster.js';
import { clusterRoutes } from './api/cluster-routes.js';
import { remoteExceptions } from './api/errors.js';
import { jobRoutes } from './api/job-routes.js';
import { workerRoutes } from './api/worker-routes.js';
import { MACHINES } from './ids.js';
import { yarnMachines } from './machines/index.js';
import { WORKERS_PATH } from './protocol.js';
import { readYarnSettings } from './settings.js';

const feature: Feature = {
  machines: ({ env }) => yarnMachines(readYarnSettings(env)),
  routes(services) {
    const cluster = new Cluster(services);
    return new Hono<ApiEnv>()
      .route(WORKERS_PATH, workerRoutes(cluster))
      .route('/ws/v1/cluster/apps', appRoutes(cluster))
      .route('/ws/v1/cluster', clusterRoutes(cluster))
      .route('/ws/v1/mapreduce/jobs', jobRoutes(cluster));
  },
  access: [
    // Orders hold secrets, so a reader may not even fetch them.
    { path: new RegExp(`^${WORKERS_PATH}(/|$)`), needs: 'worker', machine: MACHINES.node },
    { path: /^\/ws\/v1\/cluster\/nodes(\/|$)/, machine: MACHINES.node },
    { path: /^\/ws\/v1\//, machine: MACHINES.app },
  ],
  dashboard: {
    script: new URL('./dashboard/yarn.js', import.meta.url),
    styles: new URL('./dashboard/yarn.css', import.meta.url),
  },
  errorFormat: remoteExceptions,
};

const { scheduler, ...hadoopMachines } = MACHINES;

export const yarn: Product = {
  name: 'yarn',
  paths: remoteExceptions.path,
  machines: Object.values(hadoopMachines),
  howToDelete: 'Stop the workers, then use DELETE /ws/v1/cluster/apps/{id} and /ws/v1/cluster/nodes/{id}.',
  bookkeeping: [scheduler],
  features: [feature],
};
