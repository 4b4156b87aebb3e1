import { messageOf } from '../../../kit/index.js';
import { jobId } from '../ids.js';
import type { BriefOrder, Order, Orders } from '../protocol.js';
import type { PrivateSpec } from '../spec.js';
import { isChore } from '../work.js';
import type { App, Cluster, Job, Node } from './cluster.js';

const ORDERS_AT_ONCE = 50;

interface Source extends PrivateSpec {
  readonly app: App;
  readonly job: Job | undefined;
}

/** Text says why the application cannot be read. A failing store throws instead, and the worker asks again. */
async function sourceOf(cluster: Cluster, id: string): Promise<Source | string> {
  const app = await cluster.apps.find(id);
  if (!app) return `${id} has been deleted.`;
  const job = app.data.spec.kind === 'job' ? await cluster.jobs.find(jobId(id)) : undefined;
  try {
    return { app, job, ...cluster.privateSpecOf(app) };
  } catch (error) {
    return messageOf(error);
  }
}

function complete(
  order: Extract<BriefOrder, { kind: 'launch' | 'download' }>,
  source: Source | string,
): Order {
  if (typeof source === 'string') return { kind: 'impossible', order, error: source };
  const { app, job, environment, resources } = source;
  if (order.kind === 'download') {
    const resource = resources[order.index];
    return resource ? { ...order, source: resource } : complete(order, 'There is no such resource.');
  }
  const isMap = order.work.kind === 'task' && order.work.task.type === 'map';
  return {
    ...order,
    spec: app.data.spec,
    environment: isChore(order.work) ? [] : environment,
    resources: isChore(order.work) ? [] : resources.map(({ name }) => name),
    maps: job?.data.map.total ?? 0,
    winners: isMap ? {} : (job?.data.winners ?? {}),
  };
}

/** A node's next orders, filled in with the commands, paths and secrets that only the application holds. */
export async function ordersFor(cluster: Cluster, node: Node, after: number): Promise<Orders> {
  const due = node.data.orders.filter(({ seq }) => seq > after).slice(0, ORDERS_AT_ONCE);
  const sources = new Map<string, Source | string>();
  const orders: Order[] = [];
  for (const order of due) {
    if (order.kind !== 'launch' && order.kind !== 'download') orders.push(order);
    else {
      const source = sources.get(order.app) ?? (await sourceOf(cluster, order.app));
      sources.set(order.app, source);
      orders.push(complete(order, source));
    }
  }
  return { orders, last: due.at(-1)?.seq ?? Math.max(after, node.data.lastOrder) };
}
