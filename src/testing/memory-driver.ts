import { randomBytes } from 'node:crypto';
import { Secrets } from '../base/secrets.js';
import type { Address, Change, Machine } from '../core/index.js';
import { entityKey, formatAddress } from '../runtime/address.js';
import { decide, type Input } from '../runtime/entity/decide.js';
import type { Lookup, WithLookups } from '../runtime/entity/lookups.js';
import { forgetDelivered } from '../runtime/entity/messages.js';
import {
  claimsToRelease,
  publicationOf,
  withCleanedUp,
  withPublished,
  withReleased,
  withSent,
} from '../runtime/entity/outbox.js';
import { type EntityState, freshState } from '../runtime/entity/state.js';
import type { Report } from '../runtime/entity/turn.js';
import type { Request } from '../runtime/operations.js';
import { acceptanceVerdict, readVerdict, type Verdict } from '../runtime/verdict.js';

/** Where the clock starts, unless a test says otherwise. */
export const START = Date.UTC(2030, 0, 1);

/** What one operation did to an entity. */
export interface Commit {
  readonly state: EntityState;
  readonly changes: readonly Change[];
  readonly reports: readonly Report[];
}

/**
 * Runs the entity's own decisions in memory, where the Durable driver runs them on an engine and a store.
 * It does nothing by itself: its owner moves the clock, delivers the messages and calls the hooks.
 */
export class MemoryDriver {
  readonly secrets = new Secrets([randomBytes(32)]);
  /** By `machine/id`. Those of deleted instances stay, as tombstones. */
  readonly entities = new Map<string, EntityState>();
  /** Messages that have been sent and not delivered, oldest first. */
  readonly inFlight: Request[] = [];
  /** Who holds each unique value. */
  readonly claims = new Map<string, Address>();
  readonly #verdicts = new Map<string, unknown>();

  constructor(
    public now: number,
    private readonly findMachine: (name: string, version: number | undefined) => Machine | undefined,
    private readonly onCommit: (commit: Commit) => void,
  ) {}

  /** Handles one operation and empties the outbox. Throws whatever the service would park the operation for. */
  signal(address: Address, operation: Input): void {
    const { now, secrets } = this;
    const before = this.entities.get(formatAddress(address)) ?? freshState(address, now);
    const { state, reports } = this.answer(
      decide(before, asStored(operation), { key: entityKey(address), now, secrets }),
    );
    for (const report of reports) if (report.kind === 'parked') throw report.error;
    this.entities.set(formatAddress(address), this.flush(state));
    const changes = state.history.map(
      ({ incarnation: _incarnation, trace: _trace, details: _details, ...change }) => change,
    );
    this.onCommit({ state, changes, reports });
  }

  /** Goes on from this entity alone, with no message on its way and no verdict. */
  reset(now: number, entity: EntityState | undefined, claims: ReadonlyMap<string, Address>): void {
    this.now = now;
    this.inFlight.length = 0;
    for (const map of [this.entities, this.claims, this.#verdicts]) map.clear();
    if (entity) this.entities.set(formatAddress(entity.address), entity);
    for (const [key, owner] of claims) this.claims.set(key, owner);
  }

  /** Counts a message as handled, though nobody receives it. */
  discard({ address, id }: Request): void {
    this.#verdicts.set(verdictKey(address, id), acceptanceVerdict(undefined, undefined));
  }

  /** Undefined until the request has been handled. */
  verdict({ address, id }: Request): Verdict | undefined {
    const body = this.#verdicts.get(verdictKey(address, id));
    return body === undefined ? undefined : readVerdict(asStored(body));
  }

  private flush(committed: EntityState): EntityState {
    for (const claim of claimsToRelease(committed, committed))
      if (this.ownsClaim(claim, committed.address)) this.claims.delete(claim);
    let state = withReleased(committed, committed);

    const publication = publicationOf(committed);
    for (const { requestId, body } of committed.verdicts)
      this.#verdicts.set(verdictKey(state.address, requestId), body);
    if (publication) state = withPublished(state, publication);

    for (const message of committed.messages) this.inFlight.push(message);
    return this.answer(forgetDelivered(withCleanedUp(withSent(state, committed), committed), this.now));
  }

  private answer<Result>(computation: WithLookups<Result>): Result {
    let next = computation.next();
    while (!next.done) next = computation.next(this.lookUp(next.value));
    return next.value;
  }

  private lookUp(lookup: Lookup): unknown {
    switch (lookup.kind) {
      case 'machine':
        return this.findMachine(lookup.name, lookup.version);
      case 'verdicts':
        return lookup.requests.map(({ to, id }) => this.#verdicts.has(verdictKey(to, id)));
      // A deleted instance's entity stays, no machine is deleted, and nothing is parked.
      case 'revision':
      case 'spilled':
        return undefined;
      case 'admission':
        return true;
      case 'claim':
        if (!this.claims.has(lookup.key)) this.claims.set(lookup.key, lookup.owner);
        return this.ownsClaim(lookup.key, lookup.owner) ? undefined : this.claims.get(lookup.key);
    }
  }

  /** A claim's key names its machine, so the id is enough. */
  private ownsClaim(key: string, { id }: Address): boolean {
    return this.claims.get(key)?.id === id;
  }
}

function verdictKey(address: Address, requestId: string): string {
  return `${formatAddress(address)} ${requestId}`;
}

/** The service stores JSON, so a `Date` or a `Map` does not survive here either. */
export function asStored<Value>(value: Value): Value {
  return value === undefined ? value : JSON.parse(JSON.stringify(value));
}
