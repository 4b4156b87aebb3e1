import { StoreUnavailableError } from '../../store/store.js';
import type { EngineContext } from './context.js';
import { readSignals, readState, runBatch, type Signal, storeBatch, storeSignals } from './entity-batch.js';

/** Kept only while an entity has work. The signals themselves stay on disk. */
interface Mailbox {
  readonly entity: string;
  waiting: number;
  failures: number;
  /** Turns that it may still take in the express line. */
  expressTurns: number;
}

/** Batches that run at once. Requests are read between one round of commits and the next. */
const CONCURRENT_BATCHES = 64;
const SIGNALS_PER_BATCH = 32;

/** A client waits for two turns: one for its signal, and one for what the entity then sends itself. */
const EXPRESS_TURNS = 2;

/** Beyond these, signals from clients are refused. Signals from the engine's own work never are. */
const MAX_WAITING_PER_ENTITY = 1000;
const MAX_WAITING_ENTITIES = 20_000;

/**
 * Runs entities, one batch at a time each. They take turns: one with more to do goes to the back of
 * the line. Those that a client has just signalled have a line of their own, which gets every other
 * turn, so no amount of background work keeps a request waiting, nor the other way round.
 */
export class Entities {
  readonly #engine: EngineContext;
  readonly #mailboxes = new Map<string, Mailbox>();
  readonly #line = new Set<Mailbox>();
  readonly #expressLine = new Set<Mailbox>();
  #expressIsNext = true;
  #active = 0;

  constructor(engine: EngineContext) {
    this.#engine = engine;
    const stored = engine.db.all<[string, number]>('SELECT entity, count(*) FROM signals GROUP BY entity');
    for (const [entity, waiting] of stored) this.#open(entity, waiting);
  }

  /** A client's signal. Resolves once it is on disk. */
  async signal(signal: Signal): Promise<void> {
    const { db } = this.#engine;
    const waiting = this.#mailboxes.get(signal.entity)?.waiting ?? 0;
    if (waiting >= MAX_WAITING_PER_ENTITY || this.#expressLine.size >= MAX_WAITING_ENTITIES) {
      throw new StoreUnavailableError('Too many events are waiting to be handled. Try again shortly.');
    }
    await db.write(() => storeSignals(db, [signal]));
    const mailbox = this.#count(signal);
    mailbox.expressTurns = EXPRESS_TURNS;
    if (this.#line.delete(mailbox)) this.#expressLine.add(mailbox);
    this.dispatch();
  }

  /** Takes note of signals that have been committed. */
  deliver(signals: readonly Signal[]): void {
    for (const signal of signals) this.#count(signal);
    this.dispatch();
  }

  dispatch(): void {
    while (this.#engine.running && this.#active < CONCURRENT_BATCHES) {
      const express = this.#line.size === 0 || (this.#expressIsNext && this.#expressLine.size > 0);
      const line = express ? this.#expressLine : this.#line;
      const [mailbox] = line;
      if (!mailbox) return;
      line.delete(mailbox);
      this.#expressIsNext = !express;
      this.#engine.track(this.#takeTurn(mailbox));
    }
  }

  #count({ entity }: Signal): Mailbox {
    const mailbox = this.#mailboxes.get(entity);
    if (!mailbox) return this.#open(entity, 1);
    mailbox.waiting++;
    return mailbox;
  }

  #open(entity: string, waiting: number): Mailbox {
    const mailbox = { entity, waiting, failures: 0, expressTurns: 0 };
    this.#mailboxes.set(entity, mailbox);
    this.#line.add(mailbox);
    return mailbox;
  }

  async #takeTurn(mailbox: Mailbox): Promise<void> {
    this.#active++;
    mailbox.expressTurns--;
    try {
      await this.#handleBatch(mailbox);
      mailbox.failures = 0;
      this.#requeue(mailbox);
    } catch (error) {
      // Its signals stay stored. It waits outside the line, where it holds up no other entity.
      void this.#engine.backOff(`The entity ${mailbox.entity}`, error, mailbox.failures++).then(() => {
        this.#requeue(mailbox);
        this.dispatch();
      });
    }
    this.#active--;
    this.dispatch();
  }

  #requeue(mailbox: Mailbox): void {
    if (mailbox.waiting > 0) (mailbox.expressTurns > 0 ? this.#expressLine : this.#line).add(mailbox);
    else this.#mailboxes.delete(mailbox.entity);
  }

  async #handleBatch(mailbox: Mailbox): Promise<void> {
    const { app, db } = this.#engine;
    const { entity, waiting } = mailbox;
    const batch = readSignals(db, entity, Math.min(waiting, SIGNALS_PER_BATCH));
    if (batch.length === 0) throw new Error('Its signals are missing from the data file.');
    const outcome = await runBatch(app, entity, readState(db, entity), batch);
    await db.write(() => storeBatch(db, entity, batch, outcome));
    mailbox.waiting -= batch.length;
    this.deliver(outcome.sent);
    for (const operation of outcome.failed)
      this.#engine.log.error(`An operation of ${entity} threw.`, { error: operation });
  }
}
