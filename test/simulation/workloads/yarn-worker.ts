import type { LaunchOrder, Order, ReportBody } from '../../../src/products/yarn/protocol.js';
import { SECOND } from '../clock.js';
import type { Stage } from './workload.js';

const WORKERS = '/ws/v1/cluster/workers';
const WAIT_SECONDS = 20;

/** Speaks a worker's side of the protocol. Its containers take some time and run nothing. */
export class SimulatedWorker {
  readonly launched: LaunchOrder[] = [];
  readonly running = new Set<string>();
  #node = '';
  #received = 0;
  #reported = 0;
  readonly #reports: (ReportBody & { seq: number })[] = [];
  #isSending = false;
  #hasEnded = false;

  constructor(
    private readonly stage: Stage,
    private readonly exitOf: (order: LaunchOrder) => { exitCode: number; result?: { maps: number } },
  ) {}

  async register(): Promise<void> {
    const registration = { protocol: 2, name: 'w1', session: 1, memoryMb: 8192, vcores: 4 };
    this.#node = (await this.stage.client.must('POST', WORKERS, registration)).node;
  }

  /** Takes orders until `isOver`, then leaves the cluster. */
  async work(isOver: () => boolean): Promise<void> {
    const { client } = this.stage;
    while (!isOver() && !this.#hasEnded) {
      const path = `${WORKERS}/${this.#node}/orders?after=${this.#received}&wait=${WAIT_SECONDS}`;
      const { status, body } = await client.insist('GET', path, undefined, { confidential: true });
      if (status !== 200) return;
      this.#received = body.last;
      for (const order of body.orders) this.#obey(order);
      if (body.orders.length === 0) void this.#send();
    }
    await client.insist('DELETE', `${WORKERS}/${this.#node}`);
  }

  #obey(order: Order): void {
    const { world } = this.stage;
    if (order.kind === 'launch') void this.#launch(order);
    else if (order.kind === 'clean') this.#report({ kind: 'cleaned', app: order.app });
    else if (order.kind === 'download')
      this.#report({ kind: 'downloaded', resource: order.resource, name: order.source.name, bytes: 1 });
    else if (order.kind === 'stop') {
      this.running.delete(order.container);
      this.#report({ kind: 'exited', container: order.container, exitCode: 143, stopped: true });
    } else if (order.kind === 'impossible')
      world.expect(false, 'settles', () => `The service could not fill in an order: ${order.error}`);
  }

  async #launch(order: LaunchOrder): Promise<void> {
    const { world } = this.stage;
    const { container } = order;
    const isNew = this.launched.every((earlier) => earlier.container !== container);
    world.expect(isNew, 1, () => `The container ${container} was launched twice`);
    this.launched.push(order);
    this.running.add(container);
    this.#report({ kind: 'launched', container });
    await world.clock.sleep(world.random.spread(10, 5 * SECOND));
    if (this.running.delete(container)) this.#report({ kind: 'exited', container, ...this.exitOf(order) });
  }

  #report(report: ReportBody): void {
    this.#reports.push({ ...report, seq: ++this.#reported });
    void this.#send();
  }

  async #send(): Promise<void> {
    if (this.#isSending) return;
    this.#isSending = true;
    do {
      await this.stage.world.clock.sleep(20);
      const heartbeat = { received: this.#received, reports: this.#reports.splice(0) };
      const { status } = await this.stage.client.insist(
        'POST',
        `${WORKERS}/${this.#node}/heartbeat`,
        heartbeat,
      );
      this.#hasEnded ||= status === 410;
      this.stage.world.expect(status === 200 || status === 410, 'settles', () => `A heartbeat got ${status}`);
    } while (this.#reports.length > 0);
    this.#isSending = false;
  }
}
