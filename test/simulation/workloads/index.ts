import { charts } from './charts.js';
import { jobs } from './jobs.js';
import { leases } from './leases.js';
import { nodes } from './nodes.js';
import { orders } from './orders.js';
import { relays } from './relays.js';
import { withSubscribers } from './subscribers.js';
import type { Stage, Workload } from './workload.js';

export const WORKLOADS = {
  leases: (stage) => leases(stage),
  names: (stage) => leases(stage, { overNames: true }),
  subscribers: (stage) => withSubscribers(stage, 'lease', leases(stage)),
  relays: (stage) => relays(stage, { wide: false }),
  'fan-out': (stage) => relays(stage, { wide: true }),
  orders,
  charts,
  nodes,
  jobs,
} satisfies Record<string, (stage: Stage) => Workload>;

export type WorkloadName = keyof typeof WORKLOADS;

/** How often each is a seed's. The costly ones are rarer. */
export const SHARES: Record<WorkloadName, number> = {
  leases: 28,
  orders: 20,
  charts: 14,
  names: 14,
  subscribers: 12,
  relays: 18,
  'fan-out': 2,
  nodes: 14,
  jobs: 5,
};
