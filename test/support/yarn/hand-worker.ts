import { randomUUID } from 'node:crypto';
import { expect, onTestFinished } from 'vitest';
import { eventually } from '../service.js';
import type { Cluster } from './cluster.js';

export const WORKERS = '/ws/v1/cluster/workers';

/** A worker from `joinByHand` that leaves with the test. */
export async function handWorker(cluster: Pick<Cluster, 'get' | 'post' | 'delete'>, size = {}) {
  const worker = await joinByHand(cluster, size);
  onTestFinished(worker.leave);
  return worker;
}

/** Speaks the workers' protocol and runs nothing, so a test decides when each thing happens. */
export async function joinByHand(cluster: Pick<Cluster, 'get' | 'post' | 'delete'>, size = {}) {
  const body = {
    protocol: 2,
    name: randomUUID().slice(0, 8),
    session: 1,
    memoryMb: 4096,
    vcores: 4,
    ...size,
  };
  const { node } = (await cluster.post(WORKERS, body)).body;
  const isScheduled = async () =>
    (await cluster.get(`/ws/v1/cluster/nodes/${node}`)).body.node?.availMemoryMB > 0;
  const orders: any[] = [];
  let [received, seq] = [0, 0];

  async function leave() {
    await cluster.delete(`${WORKERS}/${node}`);
    await eventually(async () => {
      const { nodes } = (await cluster.get('/api/machines/cluster-scheduler/instances/default')).body.data;
      expect(nodes.map(({ id }: any) => id)).not.toContain(node);
    });
  }

  async function report(...bodies: object[]) {
    const reports = bodies.map((each) => ({ ...each, seq: ++seq }));
    const answer = await cluster.post(`${WORKERS}/${node}/heartbeat`, { received, reports });
    expect(answer.status, answer.text).toBe(200);
  }

  /** The next order of this kind, or with this kind of work. */
  function next(kind: string) {
    return eventually(async () => {
      const matches = (order: any) => order.kind === kind || order.work?.kind === kind;
      if (!orders.some(matches)) {
        const answer = (await cluster.get(`${WORKERS}/${node}/orders?after=${received}&wait=5`)).body;
        orders.push(...answer.orders);
        received = answer.last;
      }
      if (!orders.some(matches)) throw new Error(`No ${kind} order has come.`);
      return orders.splice(orders.findIndex(matches), 1)[0];
    });
  }

  const launched = ({ container }: any) => report({ kind: 'launched', container });
  const exited = ({ container }: any, exitCode = 0, more = {}) =>
    report({ kind: 'exited', container, exitCode, ...more });
  async function run(kind: string, exitCode = 0, more = {}) {
    const order = await next(kind);
    await launched(order);
    await exited(order, exitCode, more);
    return order;
  }
  const ready = () => eventually(async () => expect(await isScheduled()).toBe(true));

  return { node: node as string, report, next, launched, exited, run, leave, ready };
}

export const ANY_JOB = { input: '/in', output: '/out', mapper: 'cat' };
