import { randomUUID } from 'node:crypto';
import { messageOf } from '../base/errors.js';
import { Problem, tryLater } from '../base/problem.js';
import { maskSealed } from '../base/secrets.js';
import type { Address } from '../core/index.js';
import { digest, entityKey } from './address.js';
import { checkSize } from './intents.js';
import type { Intent, Request } from './operations.js';
import type { Runtime } from './runtime.js';
import { type Acceptance, acceptanceOf, readVerdict, type Verdict } from './verdict.js';
import { verdictTopic } from './waiters.js';

export interface RequestOptions {
  /** Who asks, for the history. */
  readonly by: string;
  /** The HTTP request's id, for logs. */
  readonly trace?: string;
  /** A repeat with the same key gets the first answer and has no effect. */
  readonly idempotencyKey?: string;
  /** Refuse with 412 unless the instance is at one of these versions. */
  readonly ifVersion?: number[];
  /** Refuse with 412 unless the instance is in one of these states. */
  readonly ifState?: string[];
}

/** The request is durably queued and will be handled, but its verdict did not come in time. Answer 202. */
export class StillPending extends Error {
  override readonly name = 'StillPending';

  constructor(
    readonly address: Address,
    readonly requestId: string,
  ) {
    super('The request is queued and will be handled.');
  }
}

/** Sends requests to entities, and reads their verdicts. */
export class RequestSender {
  constructor(private readonly runtime: Runtime) {}

  /** Resolves once the index shows the outcome. Throws a `Problem` for a refusal, or `StillPending`. */
  async deliver(
    address: Address,
    intent: Intent,
    options: RequestOptions,
    echo: boolean,
  ): Promise<Acceptance> {
    const request = requestFor(address, intent, options, echo);
    const verdict = await this.runtime.waiters.waitFor({
      topic: verdictTopic(entityKey(address), request.id),
      begin: () => this.signal(request),
      // The request is queued by now, so a failing read must not look like a failed request.
      check: (published) =>
        published ? readVerdict(published) : this.verdict(address, request.id).catch(() => undefined),
      timeoutMs: this.runtime.settings.verdictWaitMs,
      longestPauseMs: 2000,
    });
    if (!verdict) throw new StillPending(address, request.id);
    if (verdict.fingerprint !== request.fingerprint) {
      throw new Problem(
        422,
        'idempotency-key-reused',
        'This Idempotency-Key was used for a different request.',
      );
    }
    return acceptanceOf(verdict);
  }

  /** Resolves, with the request's id, once it is durably queued. */
  async enqueue(address: Address, intent: Intent, options: RequestOptions): Promise<string> {
    const request = requestFor(address, intent, options, false);
    await this.signal(request);
    return request.id;
  }

  async verdict({ machine, id }: Address, requestId: string): Promise<Verdict | undefined> {
    const stored = await this.runtime.store.getVerdict(machine, id, requestId);
    return stored && readVerdict(stored.body);
  }

  private async signal(request: Request): Promise<void> {
    try {
      await this.runtime.engine.signal(entityKey(request.address), request);
    } catch (error) {
      const cause = messageOf(error);
      this.runtime.log.error('A request could not be queued', {
        ...request.address,
        requestId: request.trace,
        error: cause,
      });
      throw tryLater(503, 'unavailable', `The request could not be queued: ${cause}`);
    }
  }
}

export function idempotentRequestId(key: string): string {
  return `key-${digest(key)}`;
}

function requestFor(address: Address, intent: Intent, options: RequestOptions, echo: boolean): Request {
  checkSize(intent);
  const { by, trace, idempotencyKey: key, ifVersion, ifState } = options;
  // Sealed text is random, and the newest version may change between repeats, so the fingerprint leaves both out.
  const fingerprint =
    key === undefined
      ? undefined
      : digest(maskSealed(JSON.stringify({ ...intent, machineVersion: undefined })));
  const id = key === undefined ? randomUUID() : idempotentRequestId(key);
  const { machine, id: instanceId } = address;
  return {
    op: 'request',
    address: { machine, id: instanceId },
    id,
    at: Date.now(),
    intent,
    by,
    trace,
    fingerprint,
    ifVersion,
    ifState,
    echo,
  };
}
