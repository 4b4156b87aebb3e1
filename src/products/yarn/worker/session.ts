import { ApiError } from '../../../client/index.js';
import { createOutbound, type Logger } from '../../../kit/index.js';
import { ordersSchema, type Pace, paceSchema, type Welcome } from '../protocol.js';
import type { Site } from './container.js';
import type { Link } from './link.js';
import { NodeManager } from './node-manager.js';
import { Outbox } from './outbox.js';

const POLL_SECONDS = 50;
const REQUEST_TIMEOUT_MS = 40_000;

export interface SessionParts extends Site {
  readonly link: Link;
  readonly log: Logger;
  /** Takes the place of the service's list of addresses that downloads may reach. */
  readonly allowList: string | undefined;
  readonly signal: AbortSignal;
}

/**
 * Serves as one node until the service ends it, and gives the state that it ended in.
 * No container is left when it returns or throws.
 */
export async function serveNode(welcome: Welcome, parts: SessionParts): Promise<string> {
  const { link, folders, allowList = welcome.addressRule.allowList } = parts;
  const { node } = welcome;
  const over = new AbortController();
  const signal = AbortSignal.any([parts.signal, over.signal]);
  const outbox = new Outbox();
  const outbound = createOutbound({ localUse: welcome.addressRule.localUse, allowList });
  let pace: Pace = welcome;
  let received = 0;
  const manager = new NodeManager({
    ...parts,
    node,
    outbound,
    progressMs: () => pace.progressMs,
    report: (report) => outbox.add(report),
  });

  async function takeOrders(): Promise<never> {
    for (;;) {
      const options = {
        query: { after: received, wait: POLL_SECONDS },
        timeoutMs: POLL_SECONDS * 1000 + REQUEST_TIMEOUT_MS,
        signal,
      };
      const { orders, last } = await link.call('GET', `/${node}/orders`, ordersSchema, options);
      signal.throwIfAborted();
      received = last;
      for (const order of orders) manager.obey(order);
      // The node holds orders until they are acknowledged, and these may have nothing to report for minutes, or ever.
      if (orders.some(({ kind }) => kind === 'download' || kind === 'purge')) outbox.hurry();
    }
  }

  async function sendHeartbeats(): Promise<never> {
    for (;;) {
      await outbox.wait(pace.heartbeatMs, signal);
      const trouble = await folders.trouble();
      const body = { received, trouble, reports: outbox.batch() };
      pace = await link.call('POST', `/${node}/heartbeat`, paceSchema, {
        body,
        timeoutMs: REQUEST_TIMEOUT_MS,
        signal,
      });
      outbox.drop(body.reports.length);
    }
  }

  try {
    return await Promise.race([takeOrders(), sendHeartbeats()]);
  } catch (error) {
    if (error instanceof ApiError && error.code === 'node-ended') return String(error.problem.state);
    throw error;
  } finally {
    over.abort();
    await manager.close();
  }
}
