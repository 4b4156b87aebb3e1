import type { Logger, Outbound } from '../../../kit/index.js';
import { messageOf } from '../../../kit/index.js';
import type { DownloadOrder, LaunchOrder, Order, ReportBody } from '../protocol.js';
import type { Work } from '../work.js';
import { Container, type Site } from './container.js';
import { download } from './downloads.js';
import { removeTree } from './folders.js';

export interface NodeManagerParts extends Site {
  readonly node: string;
  readonly outbound: Outbound;
  readonly log: Logger;
  progressMs(): number;
  report(report: ReportBody): void;
}

const describe = (work: Work): string =>
  work.kind === 'task' ? `${work.task.type} ${work.task.index}` : work.kind;

/** Carries out one node's orders, side by side. */
export class NodeManager {
  readonly #containers = new Map<string, Container>();
  readonly #downloads = new Map<AbortController, string>();
  readonly #busy = new Set<Promise<void>>();

  constructor(private readonly parts: NodeManagerParts) {}

  obey(order: Order): void {
    if (order.kind === 'stop') {
      // One that is not here has ended, and its report is on the way.
      this.#containers.get(order.container)?.stop();
      return;
    }
    const work = this.#carryOut(order).then((report) => {
      this.#busy.delete(work);
      if (report) this.parts.report(report);
    });
    this.#busy.add(work);
  }

  /** Stops everything, and resolves once it has stopped. */
  async close(): Promise<void> {
    for (const container of this.#containers.values()) container.stop();
    for (const controller of this.#downloads.keys()) controller.abort();
    await Promise.all(this.#busy);
  }

  async #carryOut(order: Exclude<Order, { kind: 'stop' }>): Promise<ReportBody | undefined> {
    if (order.kind === 'launch') return this.#launch(order);
    if (order.kind === 'download') return this.#download(order);
    if (order.kind === 'clean') return this.#clean(order.app);
    if (order.kind === 'purge') return this.#remove(order.app, this.parts.folders.logs(order.app));
    const { order: brief, error } = order;
    return brief.kind === 'launch'
      ? { kind: 'exited', container: brief.container, error }
      : { kind: 'download-failed', resource: brief.resource, error };
  }

  async #launch(order: LaunchOrder): Promise<ReportBody> {
    const { node, log, report } = this.parts;
    const container = new Container(order, node, this.parts);
    this.#containers.set(order.container, container);
    const end = await container.run(this.parts.progressMs(), (news) => {
      if (news.kind === 'launched') log.info(`${order.container} started: ${describe(order.work)}`);
      report(news);
    });
    this.#containers.delete(order.container);
    if (end.exitCode === null) log.warn(`${order.container} did not start.`, { error: end.error });
    else log.info(`${order.container} exited with ${end.exitCode}`);
    return end;
  }

  async #download(order: DownloadOrder): Promise<ReportBody> {
    const controller = new AbortController();
    this.#downloads.set(controller, order.app);
    const report = await download(order, { ...this.parts, signal: controller.signal });
    this.#downloads.delete(controller);
    return report;
  }

  async #clean(app: string): Promise<ReportBody> {
    for (const [controller, owner] of this.#downloads) if (owner === app) controller.abort();
    await this.#remove(app, this.parts.folders.app(app));
    return { kind: 'cleaned', app };
  }

  async #remove(app: string, folder: string): Promise<undefined> {
    await removeTree(folder).catch((error) =>
      this.parts.log.warn(`${app} left files behind.`, { error: messageOf(error) }),
    );
  }
}
