import { hookAt } from '../../src/core/hook-runs.js';
import type { Outbound, OutboundRequest, OutboundResponse } from '../../src/net/types.js';
import type { HookCall } from '../../src/runtime/operations.js';
import { OutboundError } from './build.js';
import { NOBODY, SECOND } from './clock.js';
import type { Case } from './coverage.js';
import type { MemoryStore } from './memory-store.js';
import type { World } from './world.js';

export interface SiteRequest {
  readonly method: string;
  readonly path: string;
  readonly headers: Record<string, string>;
  readonly body: any;
  /** The call of a hook that sent it. */
  readonly call: HookCall | undefined;
  /** It passed the fence, and the instance moved on before it arrived. */
  readonly raced: boolean;
}

export interface SiteAnswer {
  readonly status: number;
  readonly headers?: Record<string, string>;
  readonly body?: unknown;
}

/** A BMC, a subscriber or anything else that hooks call. */
export interface Site {
  serve(request: SiteRequest): SiteAnswer | Promise<SiteAnswer>;
  /** Default: all but GET. */
  isWrite?(method: string, path: string): boolean;
  readonly countFailuresAs?: Case;
}

/** The outside world, with no sockets. It sees every write that a hook makes, and so checks the fence. */
export class Network implements Outbound {
  readonly #sites = new Map<string, Site>();

  constructor(
    private readonly world: World,
    private readonly store: MemoryStore,
  ) {}

  /** Returns the site's origin. */
  add(name: string, site: Site): string {
    this.#sites.set(`${name}.invalid`, site);
    return `https://${name}.invalid`;
  }

  refusal(): undefined {}

  async request(request: OutboundRequest): Promise<OutboundResponse> {
    const { world } = this;
    const { method = 'GET', headers = {}, beforeSend, signal } = request;
    const url = new URL(request.url);
    const site = this.#sites.get(url.hostname) ?? world.abort('harness', `The app called ${url.origin}`);
    const { call } = world.clock.owner;
    const isWrite = site.isWrite?.(method, url.pathname) ?? method !== 'GET';

    const wasSuperseded = isWrite && this.#isSuperseded(call);
    try {
      await beforeSend?.();
    } catch (error) {
      if (wasSuperseded) world.count('the fence stopped a write');
      throw error;
    }
    signal?.throwIfAborted();
    world.expect(!wasSuperseded, 3, () => `A superseded hook sent ${method} ${url}: ${JSON.stringify(call)}`);

    const answer = await this.#exchange(site, request, () => {
      const raced = isWrite && this.#isSuperseded(call);
      if (raced) world.count('a write raced the fence');
      world.note('outside', `${method} ${url}`);
      const body = request.body === undefined ? undefined : JSON.parse(String(request.body));
      return site.serve({ method, path: url.pathname + url.search, headers, body, call, raced });
    });
    const text = answer.body === undefined ? '' : JSON.stringify(answer.body);
    const type = text ? { 'content-type': 'application/json' } : {};
    return {
      status: answer.status,
      headers: { ...type, ...answer.headers },
      body: Buffer.from(text),
      text,
      url: url.href,
    };
  }

  async #exchange(
    site: Site,
    { timeoutMs = 30 * SECOND, signal }: OutboundRequest,
    deliver: () => SiteAnswer | Promise<SiteAnswer>,
  ): Promise<SiteAnswer> {
    const { world } = this;
    const failure = <Outcome>(outcome: Outcome): Outcome => {
      if (site.countFailuresAs) world.count(site.countFailuresAs);
      return outcome;
    };
    await world.clock.sleep(world.latency());
    if (world.strikes('an outside call fails before it takes effect'))
      throw failure(new OutboundError('unreachable', 'the site refused the connection'));
    if (world.strikes('an outside call gets a 503')) return failure({ status: 503 });
    // What a site sets going, such as a power change, must not end with the caller's worker.
    const { owner } = world.clock;
    world.clock.owner = NOBODY;
    const answer = await unlessAborted(deliver(), signal).finally(() => (world.clock.owner = owner));

    const delay = world.strikes('an outside call is slow')
      ? world.random.spread(200, 70 * SECOND)
      : world.latency();
    await unlessAborted(world.clock.sleep(Math.min(delay, timeoutMs)), signal);
    signal?.throwIfAborted();
    if (delay > timeoutMs) throw failure(new OutboundError('timeout', 'the site did not answer in time'));
    if (world.strikes('an outside call fails after it took effect'))
      throw failure(new OutboundError('dropped', 'the connection was lost'));
    return answer;
  }

  /** By the index, which shows every acknowledged event. */
  #isSuperseded(call: HookCall | undefined): boolean {
    if (!call) return false;
    const instance = this.store.peek(call.address.machine, call.address.id)?.body.instance;
    return instance?.incarnation !== call.incarnation || !hookAt(instance, call.step);
  }
}

function unlessAborted<Result>(
  work: Result | Promise<Result>,
  signal: AbortSignal | undefined,
): Promise<Result> {
  return new Promise((resolve, reject) => {
    if (signal?.aborted) reject(signal.reason);
    const abort = (): void => reject(signal?.reason);
    signal?.addEventListener('abort', abort);
    Promise.resolve(work)
      .then(resolve, reject)
      .then(() => signal?.removeEventListener('abort', abort));
  });
}
