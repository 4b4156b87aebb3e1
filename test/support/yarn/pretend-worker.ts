import { at } from '../../../src/products/yarn/ids.js';
import type { MemoryCluster } from './memory-cluster.js';

/** A worker in a `MemoryCluster`, whose processes end when they are told to. */
export class PretendWorker {
  /** By container, the launch order of each process. */
  readonly running = new Map<string, any>();
  isDead = false;
  exitCodeFor: (order: any) => number = () => 0;
  downloadWorks = () => true;
  #received = 0;
  #seq = 0;

  constructor(
    readonly cluster: MemoryCluster,
    readonly id: string,
    readonly vcores = 2,
  ) {
    cluster.addNode(id, vcores);
  }

  get isServing() {
    return (
      !this.isDead &&
      ['RUNNING', 'UNHEALTHY', 'DECOMMISSIONING'].includes(this.cluster.get('node', this.id)?.state)
    );
  }

  heartbeat(bodies: object[] = [], trouble = '') {
    const reports = bodies.map((body) => ({ ...body, seq: ++this.#seq }));
    const send = () =>
      this.cluster.send(at('node', this.id), 'STATUS_UPDATE', { received: this.#received, trouble, reports });
    send();
    // An answer may be lost, and the worker then says it all again.
    if (this.cluster.pick(10) === 1 && this.isServing) send();
  }

  /** False if there were none. */
  takeOrders(): boolean {
    const orders = this.isServing ? this.cluster.get('node', this.id).data.orders : [];
    if (orders.length === 0) return false;
    this.#received = orders.at(-1).seq;
    this.heartbeat(orders.flatMap((order: any) => this.#obey(order)));
    return true;
  }

  /** Lets one process end by itself. False if there is none. */
  finishOne(only: (order: any) => boolean = () => true): boolean {
    const orders = this.isServing ? [...this.running.values()].filter(only) : [];
    if (orders.length === 0) return false;
    const order = orders[this.cluster.pick(orders.length)];
    const exitCode = this.exitCodeFor(order);
    const isPlan = order.work.kind === 'plan' && exitCode === 0;
    const result = isPlan ? { maps: this.cluster.get('app', order.app).data.spec.maps } : undefined;
    this.running.delete(order.container);
    this.heartbeat([{ kind: 'exited', container: order.container, exitCode, result }]);
    return true;
  }

  #obey(order: any): object[] {
    const { kind, container, resource, app } = order;
    if (kind === 'clean') return [{ kind: 'cleaned', app }];
    if (kind === 'purge') return [];
    if (kind === 'download')
      return [
        { kind: this.downloadWorks() ? 'downloaded' : 'download-failed', resource, name: 'r', bytes: 1 },
      ];
    if (kind === 'stop')
      return this.running.delete(container)
        ? [{ kind: 'exited', container, exitCode: 143, stopped: true }]
        : [];
    this.running.set(container, order);
    return [{ kind: 'launched', container }];
  }
}

/** Runs until nothing is left to do, letting `only` those processes end. */
export function run(cluster: MemoryCluster, workers: PretendWorker[], only?: (order: any) => boolean) {
  for (;;) {
    const isBusy =
      cluster.deliverOne() || workers.some((worker) => worker.takeOrders() || worker.finishOne(only));
    if (!isBusy) return;
  }
}
