import { setTimeout as sleep } from 'node:timers/promises';
import type { Machine } from '../core/index.js';
import type { MachineView } from '../definitions/document.js';
import type { Place } from '../definitions/places.js';
import type { MachineWarning } from '../definitions/warnings.js';
import type { MachineSummary } from '../features/machines/machine-schemas.js';
import type { FeedView, SubscriptionBody, SubscriptionView } from '../features/subscriptions/schemas.js';
import { Connection, type ConnectionOptions, connectionFromEnv } from './connection.js';
import { isTemporary } from './errors.js';
import { MachineClient } from './machine-client.js';
import { joined, PAGE_SIZE, segment } from './requests.js';
import type { FeedOptions } from './types.js';

const POLL_SECONDS = 25;
const RECONNECT_MS = 1000;

export interface DefinedMachine extends MachineView {
  /** False if the newest version was the same already. */
  changed: boolean;
  warnings: (MachineWarning & Place)[];
}

export interface WatchOptions extends FeedOptions {
  /** False ends the watch when it has caught up. */
  readonly follow?: boolean;
  /** Told when the service is lost. The watch goes on trying, and misses nothing. */
  readonly onInterruption?: (error: unknown) => void;
}

/** Without options it reads `STATEHOUSE_URL`, and `STATEHOUSE_TOKEN` or `STATEHOUSE_USER` and `STATEHOUSE_PASSWORD`. */
export function createClient(options?: ConnectionOptions): Client {
  return new Client(options ? new Connection(options) : connectionFromEnv());
}

export class Client {
  /** `connection` serves the routes that have no method here. */
  constructor(readonly connection: Connection) {}

  /** Give the definition, or its type and its name, to have states, events and data checked by the compiler. */
  machine<M extends Machine = Machine>(machine: M | string): MachineClient<M> {
    return new MachineClient(this.connection, typeof machine === 'string' ? machine : machine.name);
  }

  async machines(): Promise<MachineSummary[]> {
    return (await this.request<{ items: MachineSummary[] }>('GET', '/api/machines')).items;
  }

  /** Takes an object, or JSON or YAML text. */
  define(name: string, definition: object | string): Promise<DefinedMachine> {
    return this.request('PUT', `/api/machines/${segment(name, 'machine name')}`, definition);
  }

  /** One page of changes, from the oldest unless there is a cursor. `timeout` is seconds to wait for one. */
  feed(options: FeedOptions & { limit?: number; timeout?: number } = {}): Promise<FeedView> {
    const { cursor, machine, state, id, limit, timeout, signal } = options;
    const query = { cursor, machine: joined(machine), state: joined(state), id, limit, timeout };
    return this.connection.request('GET', '/api/feed', { query, signal, retries: this.connection.retries });
  }

  /** Pages of changes as they happen, from now unless there is a cursor. The first comes at once, and may be empty. */
  async *watch({ onInterruption, follow = true, ...options }: WatchOptions = {}): AsyncGenerator<FeedView> {
    const { signal } = options;
    const { cursor = 'now' } = options;
    // Nobody can resume from "now", so no change may come before the first real cursor.
    let page = await this.feed({ ...options, limit: cursor === 'now' ? 1 : PAGE_SIZE, cursor });
    yield page;
    for (let isConnected = true; !signal?.aborted && (follow || page.more); ) {
      try {
        page = await this.feed({
          ...options,
          limit: PAGE_SIZE,
          cursor: page.cursor,
          timeout: follow ? POLL_SECONDS : 0,
        });
        isConnected = true;
      } catch (error) {
        if (signal?.aborted) return;
        if (!isTemporary(error)) throw error;
        if (isConnected) onInterruption?.(error);
        isConnected = false;
        await sleep(RECONNECT_MS);
      }
      if (isConnected && page.items.length > 0) yield page;
    }
  }

  async subscriptions(): Promise<SubscriptionView[]> {
    return (await this.request<{ items: SubscriptionView[] }>('GET', '/api/subscriptions')).items;
  }

  subscription(id: string): Promise<SubscriptionView> {
    return this.request('GET', subscriptionPath(id));
  }

  /** Makes a subscription, or changes one and keeps its place. */
  subscribe(id: string, subscription: SubscriptionBody): Promise<SubscriptionView> {
    return this.request('PUT', subscriptionPath(id), subscription);
  }

  unsubscribe(id: string): Promise<SubscriptionView> {
    return this.connection.request('DELETE', subscriptionPath(id));
  }

  pauseSubscription(id: string): Promise<SubscriptionView> {
    return this.request('POST', `${subscriptionPath(id)}/pause`);
  }

  /** Also makes a failing subscription try again now. */
  resumeSubscription(id: string): Promise<SubscriptionView> {
    return this.request('POST', `${subscriptionPath(id)}/resume`);
  }

  /** Only for what is safe to repeat, which it does until the outcome is known. */
  private async request<Body>(method: string, path: string, body?: unknown): Promise<Body> {
    for (;;) {
      const answer = await this.connection.request<Body & { status?: unknown }>(method, path, {
        body,
        retries: this.connection.retries,
      });
      if (answer.status !== 'queued') return answer;
    }
  }
}

function subscriptionPath(id: string): string {
  return `/api/subscriptions/${segment(id, 'id')}`;
}
