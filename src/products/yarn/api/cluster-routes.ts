import { Hono } from 'hono';
import { z } from 'zod';
import {
  type ApiContext,
  type ApiEnv,
  callerOf,
  durationText,
  masked,
  Problem,
  quote,
  readBody,
  readQuery,
} from '../../../kit/index.js';
import type { SchedulerNode } from '../machines/placement.js';
import { ENDED_STATES, LIVE_STATES } from '../machines/rm-node-actions.js';
import type { SchedulerData } from '../machines/scheduler.js';
import { type Cluster, collect, type Node } from './cluster.js';
import { hasCode } from './errors.js';
import { oneOf, someOf } from './fields.js';

const NODE_STATES = ['NEW', ...LIVE_STATES, ...ENDED_STATES] as const;
const nodesQuery = z.object({
  states: someOf(NODE_STATES).optional(),
  state: someOf(NODE_STATES).optional(),
});

const NODE_EVENTS = {
  DECOMMISSIONING: 'GRACEFUL_DECOMMISSION',
  DECOMMISSIONED: 'DECOMMISSION',
  RUNNING: 'RECOMMISSION',
} as const;
const nodeStateBody = z.object({
  state: oneOf(['DECOMMISSIONING', 'DECOMMISSIONED', 'RUNNING']),
  timeout: durationText.optional(),
});

function nodeView({ id, state, data }: Node, scheduler: SchedulerData): object {
  const known = scheduler.nodes.find((node) => node.id === id);
  const [memory, cores, containers] = known?.used ?? [0, 0, 0];
  return {
    rack: '/default-rack',
    state,
    id,
    nodeHostName: data.name,
    nodeHTTPAddress: '',
    lastHealthUpdate: data.heardAt,
    healthReport: data.trouble,
    numContainers: containers,
    usedMemoryMB: memory,
    availMemoryMB: known?.usable ? data.memoryMb - memory : 0,
    usedVirtualCores: cores,
    availableVirtualCores: known?.usable ? data.vcores - cores : 0,
    totalResource: { memory: data.memoryMb, vCores: data.vcores },
  };
}

async function metricsOf(cluster: Cluster): Promise<Record<string, number>> {
  const [apps, nodes, scheduler] = await Promise.all([
    cluster.apps.countByState(),
    cluster.nodes.countByState(),
    cluster.scheduler(),
  ]);
  const inStates = (counts: Map<string, number>, ...states: string[]): number =>
    states.reduce((total, state) => total + (counts.get(state) ?? 0), 0);
  const sum = (part: (node: SchedulerNode) => number): number =>
    scheduler.nodes.reduce((total, node) => total + part(node), 0);
  const free = (index: 0 | 1): number =>
    sum(({ usable, size, used }) => (usable ? size[index] - used[index] : 0));
  const used = (index: 0 | 1 | 2): number => sum((node) => node.used[index]);
  return {
    appsSubmitted: inStates(apps, ...apps.keys()),
    appsCompleted: inStates(apps, 'FINISHING', 'FINISHED'),
    appsPending: inStates(apps, 'SUBMITTED', 'ACCEPTED'),
    appsRunning: inStates(apps, 'RUNNING', 'KILLING'),
    appsFailed: inStates(apps, 'FAILED'),
    appsKilled: inStates(apps, 'KILLED'),
    reservedMB: 0,
    availableMB: free(0),
    allocatedMB: used(0),
    totalMB: free(0) + used(0),
    reservedVirtualCores: 0,
    availableVirtualCores: free(1),
    allocatedVirtualCores: used(1),
    totalVirtualCores: free(1) + used(1),
    containersAllocated: used(2),
    containersReserved: 0,
    containersPending: scheduler.queue.length,
    totalNodes: inStates(nodes, ...NODE_STATES),
    activeNodes: inStates(nodes, 'RUNNING'),
    lostNodes: inStates(nodes, 'LOST'),
    unhealthyNodes: inStates(nodes, 'UNHEALTHY'),
    decommissioningNodes: inStates(nodes, 'DECOMMISSIONING'),
    decommissionedNodes: inStates(nodes, 'DECOMMISSIONED'),
    rebootedNodes: inStates(nodes, 'REBOOTED'),
    shutdownNodes: inStates(nodes, 'SHUTDOWN'),
  };
}

export function clusterRoutes(cluster: Cluster): Hono<ApiEnv> {
  const routes = new Hono<ApiEnv>();

  async function nodeIn(c: ApiContext): Promise<Node> {
    const id = c.req.param('id') ?? '';
    const node = await cluster.nodes.find(id);
    if (!node) throw new Problem(404, 'not-found', `There is no node ${quote(id)}.`);
    return node;
  }

  routes.on('GET', ['/', '/info'], async () => {
    const { cluster: id } = await cluster.scheduler();
    const clusterInfo = {
      id,
      startedOn: id,
      state: 'STARTED',
      haState: 'ACTIVE',
      resourceManagerVersion: 'Statehouse',
    };
    return masked({ clusterInfo });
  });

  routes.get('/metrics', async () => masked({ clusterMetrics: await metricsOf(cluster) }));

  routes.get('/nodes', async (c) => {
    const { state, states = state } = readQuery(c, nodesQuery);
    const [nodes, scheduler] = await Promise.all([
      collect(cluster.nodes.scan({ states })),
      cluster.scheduler(),
    ]);
    return masked({ nodes: { node: nodes.map((node) => nodeView(node, scheduler)) } });
  });

  routes.get('/nodes/:id', async (c) =>
    masked({ node: nodeView(await nodeIn(c), await cluster.scheduler()) }),
  );

  routes.delete('/nodes/:id', async (c) => {
    const { id, state } = await nodeIn(c);
    if (!ENDED_STATES.some((ended) => ended === state))
      throw new Problem(409, 'not-allowed', `${id} is ${state}. Stop its worker, or decommission it, first.`);
    await cluster.nodes.call(id, { name: 'PURGE' }, callerOf(c));
    return c.body(null, 204);
  });

  routes.put('/nodes/:id/state', async (c) => {
    const node = await nodeIn(c);
    const { state, timeout: waitMs } = readBody(c, nodeStateBody);
    if (state === node.state && waitMs === undefined) return masked({ state });
    try {
      const event = { name: NODE_EVENTS[state], data: { waitMs } };
      return masked({ state: (await cluster.nodes.send(node.id, event, callerOf(c))).instance.state });
    } catch (error) {
      if (!hasCode(error, 'not-allowed')) throw error;
      throw new Problem(
        409,
        error.code,
        `${node.id} is ${error.options.fields?.state}, so it cannot become ${state}.`,
      );
    }
  });

  return routes;
}
