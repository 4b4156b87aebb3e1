import { type EntityContext, EntityId } from 'durable-functions';
import { backoff } from '../../base/backoff.js';
import { messageOf } from '../../base/errors.js';
import { SHARED_COMMIT, type SharedCommit } from '../../store/shared-commit.js';
import { decide, park } from '../entity/decide.js';
import { canRemove, needsFlush, RETRY } from '../entity/due-work.js';
import { type EntityState, freshState } from '../entity/state.js';
import { ENTITY_NAME, type Operation, unwrap, wrap } from '../operations.js';
import type { Runtime } from '../runtime.js';
import { effectsWithin, immediateEffects } from './effects.js';
import { flush, flushWithCommit } from './flush.js';
import { answerLookups, withinIoLimit } from './lookups.js';
import { endSpan, logReport } from './notify.js';
import { isProbe } from './probes.js';
import { type Held, readEntity, type StoredEntity, writeEntity } from './stored-entity.js';

/** Kept on the context, which lasts as long as the batch. In a WeakMap it would outlive minor collections. */
const BATCH = Symbol('batch');
/** Whoever ends a hold wakes the entities. This is for when that is cut short. */
const LOOK_WHILE_HELD_MS = 600_000;

/** Handles one operation of an instance's entity. It never throws, since the engine would consume the operation. */
export async function runEntityOperation(
  context: EntityContext<unknown> & { [BATCH]?: Batch; [SHARED_COMMIT]?: SharedCommit },
  start: () => Promise<Runtime>,
): Promise<void> {
  const { df, [SHARED_COMMIT]: commit } = context;
  context[BATCH] ??= new Batch(df, await start().catch(() => undefined));
  const batch = context[BATCH];
  try {
    await batch.receive(df.getInput());
  } finally {
    // Only after the last operation may the outbox join the commit: until then no look-up would find its verdicts.
    if (!commit || ++batch.received === commit.operations) await batch.save(commit);
  }
}

/** The engine hands over several operations at once, and commits after the last. */
class Batch {
  /** As it is after the latest operation. */
  readonly entity: StoredEntity;
  /** The state before the first operation, until a flush has used it. */
  #committed: EntityState | undefined;
  /** When a decision last left work to do, unless a flush has been started since. */
  #flushWantedAt: number | undefined;
  #isFlushSignalled = false;
  received = 0;

  /** There is no runtime if the app cannot start, as with a bad setting. */
  constructor(
    private readonly df: EntityContext<unknown>['df'],
    private readonly runtime: Runtime | undefined,
  ) {
    this.entity = readEntity(df.getState());
    this.#committed = this.entity.state;
  }

  async receive(input: unknown): Promise<void> {
    const { entity } = this;
    const operation = unwrap(input);
    // Use the alarm's time if it is ahead of our clock. Otherwise nothing looks due, and we schedule the same
    // alarm again.
    const now = Math.max(Date.now(), operation?.op === 'wake' ? operation.at : 0);
    if (operation?.op === 'restore') return this.restore(readEntity(operation.stored), now);
    const hold =
      operation && !isProbe(operation) && (operation.op !== 'flush' || entity.held)
        ? await this.runtime?.holds.current()
        : undefined;
    if (operation && !hold && !entity.unreadable && !entity.held) return this.handle(operation, now);

    // The service is held, or something cannot be read, or could not be earlier. Operations queue behind it, to keep
    // their order. Wake-ups and flushes need no place in the queue, since one wake-up at its end does the work of them all.
    entity.held ??= { operations: [], retries: 0, retryAt: now };
    if (operation?.op !== 'wake' && operation?.op !== 'flush') entity.held.operations.push(input);
    if (operation?.op === 'request') entity.held.requestAt = now;
    if (entity.unreadable) return this.waitForRelease(entity.held, now);
    if (operation?.op === 'flush') await this.handle(operation, now);
    if (hold) await this.wakeAt(entity.held, hold.until ?? now + LOOK_WHILE_HELD_MS, now);
    else if (operation) await this.handleHeld(entity.held, now);
    else await this.waitForRelease(entity.held, now);
  }

  async save(commit: SharedCommit | undefined): Promise<void> {
    await this.startFlush(commit);
    const stored = writeEntity(this.entity);
    if (stored) this.df.setState(stored);
    else this.df.destructOnExit();
  }

  /** Does the decisions' work with the commit if that is shared, and signals a flush for whatever is left. */
  private async startFlush(commit: SharedCommit | undefined): Promise<void> {
    const { entity, runtime, signal } = this;
    const now = this.#flushWantedAt;
    this.#flushWantedAt = undefined;
    if (now === undefined || !runtime || !entity.state || this.#isFlushSignalled) return;
    const key = this.df.entityKey;
    const effects = commit && effectsWithin(commit, runtime);
    if (effects) this.#keep(await flushWithCommit({ runtime, effects, key, now, signal }, entity.state), now);
    if (!entity.state || !needsFlush(entity.state, now)) return;
    signal(key, { op: 'flush' });
    this.#isFlushSignalled = true;
  }

  #keep(state: EntityState, now: number): void {
    this.entity.state = canRemove(state, now) ? undefined : state;
    if (!this.entity.state) this.#committed = undefined;
  }

  /** A repeat leaves the state alone. Its operations are held again, and recognised as any repeat is. */
  private restore({ state, held }: StoredEntity, now: number): void {
    const { entity } = this;
    if (entity.unreadable) return;
    entity.state ??= state;
    if (held)
      entity.held = {
        ...held,
        retryAt: now,
        operations: [...held.operations, ...(entity.held?.operations ?? [])],
      };
    this.signal(this.df.entityKey, { op: 'flush' });
  }

  private async handleHeld(held: Held, now: number): Promise<void> {
    for (const [index, input] of held.operations.entries()) {
      const operation = unwrap(input);
      if (!operation) {
        held.operations.splice(0, index);
        return this.waitForRelease(held, now);
      }
      await this.handle(operation, now);
    }
    this.entity.held = undefined;
    await this.handle({ op: 'wake', at: now }, now);
  }

  /** A release that can read the entity may take over at any time, so an alarm keeps waking it. */
  private async waitForRelease(held: Held, now: number): Promise<void> {
    if (held.retryAt > now) return;
    const key = this.df.entityKey;
    const error =
      this.entity.unreadable?.cause ?? 'An operation is of a kind that this release does not know.';
    this.runtime?.log.error('An entity is waiting for a release that can read it', {
      key,
      held: held.operations.length,
      error,
    });
    await this.wakeAt(held, now + backoff(held.retries + 1, RETRY, key), now);
  }

  /** Does nothing while an earlier alarm is still to come. */
  private async wakeAt(held: Held, at: number, now: number): Promise<void> {
    if (held.retryAt > now || !this.runtime) return;
    const { engine, log } = this.runtime;
    const key = this.df.entityKey;
    try {
      await withinIoLimit('Starting an alarm', engine.startAlarm({ key, at }));
      held.retries++;
      held.retryAt = at;
    } catch (error) {
      log.warn('An alarm could not be started, which leaves the entity to the sweep', {
        key,
        error: messageOf(error),
      });
    }
  }

  private async handle(operation: Operation, now: number): Promise<void> {
    if (operation.op === 'restore') return this.restore(readEntity(operation.stored), now);
    const { entity } = this;
    const state = entity.state ?? ('address' in operation ? freshState(operation.address, now) : undefined);
    if (!state) return;
    // Without a runtime no alarm can be started. The sweep wakes the entity once the app runs again.
    if (!this.runtime) entity.state = park(state, operation, now);
    else this.#keep(await this.nextState(this.runtime, state, operation, now), now);
  }

  private async nextState(
    runtime: Runtime,
    before: EntityState,
    operation: Exclude<Operation, { op: 'restore' }>,
    now: number,
  ): Promise<EntityState> {
    const key = this.df.entityKey;
    if (operation.op === 'flush') {
      const committed = this.#committed;
      this.#committed = undefined;
      const context = { runtime, effects: immediateEffects(runtime), key, now, signal: this.signal };
      return committed ? flush(context, before, committed) : before;
    }
    const parent = 'traceparent' in operation ? operation.traceparent : undefined;
    const span = runtime.tracer?.start('internal', parent);
    const { state, reports } = await answerLookups(
      runtime,
      decide(before, operation, { key, now, secrets: runtime.secrets, traceparent: span?.traceparent }),
    );
    if (span) endSpan(span, state, state.history.slice(before.history.length), parent !== undefined);
    for (const report of reports) logReport(runtime, state, report);
    if (needsFlush(state, now)) this.#flushWantedAt = now;
    return state;
  }

  private readonly signal = (key: string, operation: Operation): void =>
    this.df.signalEntity(new EntityId(ENTITY_NAME, key), operation.op, wrap(operation));
}
