import { Hono } from 'hono';
import { z } from 'zod';
import {
  type ApiEnv,
  callerOf,
  MAX_WAIT_SECONDS,
  masked,
  Problem,
  type RequestOptions,
  readBody,
  readQuery,
} from '../../../kit/index.js';
import { MAX_NODES } from '../limits.js';
import { LIVE_STATES } from '../machines/rm-node-actions.js';
import {
  heartbeatSchema,
  OTHER_PROTOCOL,
  type Pace,
  PROTOCOL,
  paceFor,
  type Registration,
  registrationSchema,
  type Welcome,
} from '../protocol.js';
import type { YarnSettings } from '../settings.js';
import { type Cluster, collect, type Node } from './cluster.js';
import { askToRepeat, hasCode } from './errors.js';
import { whole } from './fields.js';
import { ordersFor } from './orders.js';

const ordersQuery = z.object({
  after: whole(0, Number.MAX_SAFE_INTEGER).default(0),
  wait: whole(0, MAX_WAIT_SECONDS).default(0),
});

function paceOf({ nodeLiveness, masterLiveness, taskTimeout }: YarnSettings): Pace {
  return {
    heartbeatMs: Math.min(paceFor(nodeLiveness), 60_000),
    progressMs: Math.min(paceFor(masterLiveness), paceFor(taskTimeout), 5000),
  };
}

const isLive = ({ state }: Node): boolean => (LIVE_STATES as readonly string[]).includes(state);

const nodeEnded = (state: unknown): Problem =>
  new Problem(410, 'node-ended', `The node is ${state}.`, { fields: { state } });

function explainRefusal(error: unknown): never {
  if (hasCode(error, 'not-found', 'not-allowed')) throw nodeEnded(error.options.fields?.state ?? 'unknown');
  return askToRepeat(error);
}

async function register(cluster: Cluster, body: Registration, caller: RequestOptions): Promise<string> {
  const { protocol, name, session, memoryMb, vcores } = body;
  const id = `${name}:${session}`;
  const [{ nodes }, namesakes] = await Promise.all([
    cluster.scheduler(),
    collect(cluster.nodes.scan({ states: LIVE_STATES, labels: { name } })),
  ]);
  if (nodes.length - namesakes.length >= MAX_NODES)
    throw new Problem(409, 'too-many-nodes', `The cluster has ${MAX_NODES} nodes, which is the limit.`);

  await cluster.nodes
    .create({ id, data: { protocol, name, memoryMb, vcores } }, caller)
    .catch((error: unknown) => hasCode(error, 'exists') || askToRepeat(error));
  // A restarted worker has lost its containers, and need not be missed for ten minutes to show it.
  for (const earlier of namesakes.filter((node) => node.id !== id)) {
    await cluster.nodes.enqueue(earlier.id, { name: 'REBOOTING' }, caller);
  }
  return id;
}

export function workerRoutes(cluster: Cluster): Hono<ApiEnv> {
  const routes = new Hono<ApiEnv>();
  const pace = paceOf(cluster.settings);

  routes.post('/', async (c) => {
    const node = await register(cluster, readBody(c, registrationSchema), callerOf(c));
    const { localUse, allowedAddresses: allowList } = cluster.services.settings;
    return masked({ node, ...pace, addressRule: { localUse, allowList } } satisfies Welcome, 201);
  });

  routes.post('/:node/heartbeat', async (c) => {
    const event = { name: 'STATUS_UPDATE', data: readBody(c, heartbeatSchema) };
    await cluster.nodes.call(c.req.param('node'), event, callerOf(c)).catch(explainRefusal);
    return masked(pace);
  });

  routes.get('/:node/orders', async (c) => {
    const { after, wait } = readQuery(c, ordersQuery);
    const hasNews = (node: Node): boolean => node.data.lastOrder > after || !isLive(node);
    const node = await cluster.nodes
      .waitFor(c.req.param('node'), hasNews, wait * 1000, c.env.hungUp?.())
      .catch(explainRefusal);
    if (!isLive(node)) throw nodeEnded(node.state);
    // It would skip the parts of an order that it does not know, and give a wrong result.
    if (node.data.protocol !== PROTOCOL)
      throw new Problem(409, 'other-protocol', `The service has been upgraded: ${OTHER_PROTOCOL}.`);
    return masked(await ordersFor(cluster, node, after), 200, { 'Cache-Control': 'no-store' });
  });

  routes.delete('/:node', async (c) => {
    await cluster.nodes.call(c.req.param('node'), { name: 'SHUTDOWN' }, callerOf(c)).catch(explainRefusal);
    return c.body(null, 204);
  });

  return routes;
}
