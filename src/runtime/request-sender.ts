import { randomUUID } from 'node:crypto';
import { messageOf } from '../base/errors.js';
import { Problem, tryLater } from '../base/problem.js';
import { maskSealed, type Secrets } from '../base/secrets.js';
import { quote } from '../base/text.js';
import type { Address } from '../core/index.js';
import { digest, entityKey, formatAddress } from './address.js';
import { withdrawPurge } from './durable/purges.js';
import { fromRow, type Instance } from './instance.js';
import { checkData } from './intents.js';
import type { Intent, Request } from './operations.js';
import { unpackExactly, unpackVerdict } from './packed-verdict.js';
import type { Runtime } from './runtime.js';
import { readTicket, ticketFor } from './ticket.js';
import { type Acceptance, acceptanceOf, readVerdict, type Verdict } from './verdict.js';
import { verdictTopic } from './waiters.js';

export interface RequestOptions {
  /** Who asks, for the history. */
  readonly by: string;
  /** The HTTP request's id, for logs. */
  readonly trace?: string;
  /** The span that led to it, while traces are exported. */
  readonly traceparent?: string;
  /** A repeat with the same key gets the first answer and has no effect. */
  readonly idempotencyKey?: string;
  /** Refuse with 412 unless `etagOf` the instance is one of these. */
  readonly ifMatch?: string[];
  /** Refuse with 412 unless the instance is in one of these states. */
  readonly ifState?: string[];
  /** Refuse with 404 if another instance has the id by then. */
  readonly ifIncarnation?: string;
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

export interface Delivery {
  /** Asks for the instance in the answer. */
  readonly echo?: boolean;
  /** The instance as the caller last saw it. */
  readonly before?: Instance;
}

/** Sends requests to entities, and reads their verdicts. */
export class RequestSender {
  constructor(private readonly runtime: Runtime) {}

  /** Resolves once the index shows the outcome. Throws a `Problem` for a refusal, or `StillPending`. */
  async deliver(
    address: Address,
    intent: Intent,
    options: RequestOptions,
    { echo = false, before }: Delivery = {},
  ): Promise<Acceptance> {
    const { secrets, waiters, settings } = this.runtime;
    const request = requestFor(address, intent, options, echo, secrets);
    const verdict = await waiters.waitFor({
      topic: verdictTopic(entityKey(address), request.id),
      begin: () => this.signal(request),
      // The request is queued by now, so a failing read must not look like a failed request.
      check: (published) =>
        published ? readVerdict(published) : this.verdict(address, request.id, before).catch(() => undefined),
      timeoutMs: settings.verdictWaitMs,
      longestPauseMs: 2000,
    });
    if (!verdict) throw new StillPending(request.address, ticketFor(request, secrets));
    this.refuseIfAnother(request, verdict);
    return acceptanceOf(verdict);
  }

  /** Resolves, with the id by which to ask for its outcome, once the request is durably queued. */
  async enqueue(address: Address, intent: Intent, options: RequestOptions): Promise<string> {
    const request = requestFor(address, intent, options, false, this.runtime.secrets);
    const earlier = request.fingerprint && (await this.verdict(address, request.id));
    if (earlier) this.refuseIfAnother(request, earlier);
    else await this.signal(request);
    return ticketFor(request, this.runtime.secrets);
  }

  /** Undefined while the request is queued. Throws a `Problem` if it was refused, or is not known. */
  async outcome(address: Address, ticket: string): Promise<Acceptance | undefined> {
    const { id, isRecent, isFor } = readTicket(address, ticket, this.runtime.secrets);
    const verdict = await this.verdict(address, id);
    if (verdict && !isFor(verdict.fingerprint)) throw keyReused();
    if (verdict || isRecent) return verdict && acceptanceOf(verdict);
    const detail = `${formatAddress(address)} has had no request ${quote(ticket)} in the last seven days.`;
    throw new Problem(404, 'not-found', detail);
  }

  async verdict(
    { machine, id }: Address,
    requestId: string,
    before?: Instance,
  ): Promise<Verdict | undefined> {
    const { store } = this.runtime;
    const stored = await store.getVerdict(machine, id, requestId);
    const verdict = stored && readVerdict(stored.body);
    if (!verdict?.ok || (verdict.box ?? verdict.instance ?? verdict.reply) === undefined) return verdict;
    // The row is read only if the copy at hand does not give the whole answer.
    const whole = before && unpackExactly(verdict, [before]);
    if (whole) return whole;
    const row = await store.getInstance(machine, id);
    return unpackVerdict(
      verdict,
      [row && fromRow(row), before].filter((copy) => copy !== undefined),
    );
  }

  private refuseIfAnother({ fingerprint, intent }: Request, verdict: Verdict): void {
    const { secrets } = this.runtime;
    const { secretsSignature } = verdict;
    const hasOtherSecrets =
      secretsSignature && secrets.verify(secretsIn(intent, secrets), secretsSignature) === false;
    if (verdict.fingerprint !== fingerprint || hasOtherSecrets) throw keyReused();
  }

  private async signal(request: Request): Promise<void> {
    const key = entityKey(request.address);
    await this.runtime.holds.refuseIfHeld();
    // Any other request is for an instance that the index has just shown.
    if (request.intent.kind === 'create') await withdrawPurge(this.runtime.store, key);
    try {
      await this.runtime.engine.signal(key, request);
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

function keyReused(): Problem {
  return new Problem(422, 'idempotency-key-reused', 'This Idempotency-Key was used for a different request.');
}

function secretsIn(intent: Intent, secrets: Secrets): string {
  return JSON.stringify(secrets.openAll(JSON.stringify(intent)));
}

function requestFor(
  address: Address,
  intent: Intent,
  options: RequestOptions,
  echo: boolean,
  secrets: Secrets,
): Request {
  checkData(intent);
  const { by, trace, traceparent, idempotencyKey: key, ifMatch, ifState, ifIncarnation } = options;
  // Sealed text is random, and the newest version or the descendants may change between repeats.
  const fingerprint =
    key === undefined
      ? undefined
      : digest(maskSealed(JSON.stringify({ ...intent, machineVersion: undefined, descendants: undefined })));
  const plain = key === undefined ? '[]' : secretsIn(intent, secrets);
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
    traceparent,
    fingerprint,
    secretsSignature: plain === '[]' ? undefined : secrets.sign(plain),
    ifMatch,
    ifState,
    ifIncarnation,
    echo,
  };
}
