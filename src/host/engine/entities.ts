import { EventEmitter, once } from 'node:events';
import { StoreUnavailableError } from '../../store/store.js';
import type { EngineContext } from './context.js';
import { readSignals, readState, runBatch, type Signal, storeBatch, storeSignals } from './entity-batch.js';

/** Kept only while an entity has work. The signals themselves stay on disk. */
interface Mailbox {
  readonly entity: string;
  waiting: number;
  failures: number;
  /** How many more of its batches run from the priority queue. */
  priorityBatches: number;
}

/** Batches that run at once. Requests are read between one round of commits and the next. */
const CONCURRENT_BATCHES = 64;
const SIGNALS_PER_BATCH = 32;

/** A client waits for two batches: one with its signal, and one with the flush that the entity sends itself. */
const PRIORITY_BATCHES = 2;

/** Beyond these, signals from clients are refused. Signals from the engine's own work never are. */
const MAX_WAITING_PER_ENTITY = 1000;
const MAX_WAITING_ENTITIES = 20_000;

/**
 * Runs entities round robin, one batch at a time each. Those that a client has just signalled wait in
 * a priority queue, which alternates with the ordinary one. So background work cannot starve requests,
 * and requests cannot starve background work.
 */
export class Entities {
  readonly #engine: EngineContext;
  readonly #mailboxes = new Map<string, Mailbox>();
  readonly #queue = new Set<Mailbox>();
  readonly #priorityQueue = new Set<Mailbox>();
  /** Those that had signals at the start, until their first batch has run. */
  readonly #resuming = new Set<Mailbox>();
  readonly #events = new EventEmitter().setMaxListeners(0);
  #priorityIsNext = true;
  #active = 0;

  constructor(engine: EngineContext) {
    this.#engine = engine;
    const stored = engine.db.all<[string, number]>('SELECT entity, count(*) FROM signals GROUP BY entity');
    for (const [entity, waiting] of stored) this.#resuming.add(this.#openMailbox(entity, waiting));
  }

  /** Resolves once each batch that the last process may have left uncommitted has run again. */
  async whenResumed(): Promise<void> {
    if (this.#resuming.size > 0) await once(this.#events, 'resumed');
  }

  /** A client's signal. Resolves once it is on disk. */
  async signal(signal: Signal): Promise<void> {
    const { db } = this.#engine;
    const waiting = this.#mailboxes.get(signal.entity)?.waiting ?? 0;
    if (waiting >= MAX_WAITING_PER_ENTITY || this.#priorityQueue.size >= MAX_WAITING_ENTITIES) {
      throw new StoreUnavailableError('Too many events are waiting to be handled. Try again shortly.');
    }
    await db.write(() => storeSignals(db, [signal]));
    const mailbox = this.#addWaiting(signal);
    mailbox.priorityBatches = PRIORITY_BATCHES;
    if (this.#queue.delete(mailbox)) this.#priorityQueue.add(mailbox);
    this.dispatch();
  }

  /** Queues the entities that these signals are for. The signals must already be committed. */
  deliver(signals: readonly Signal[]): void {
    for (const signal of signals) this.#addWaiting(signal);
    this.dispatch();
  }

  dispatch(): void {
    while (this.#engine.running && this.#active < CONCURRENT_BATCHES) {
      const isPriority = this.#queue.size === 0 || (this.#priorityIsNext && this.#priorityQueue.size > 0);
      const queue = isPriority ? this.#priorityQueue : this.#queue;
      const [mailbox] = queue;
      if (!mailbox) return;
      queue.delete(mailbox);
      this.#priorityIsNext = !isPriority;
      this.#engine.track(this.#runNextBatch(mailbox));
    }
  }

  #addWaiting({ entity }: Signal): Mailbox {
    const mailbox = this.#mailboxes.get(entity);
    if (!mailbox) return this.#openMailbox(entity, 1);
    mailbox.waiting++;
    return mailbox;
  }

  #openMailbox(entity: string, waiting: number): Mailbox {
    const mailbox = { entity, waiting, failures: 0, priorityBatches: 0 };
    this.#mailboxes.set(entity, mailbox);
    this.#queue.add(mailbox);
    return mailbox;
  }

  async #runNextBatch(mailbox: Mailbox): Promise<void> {
    this.#active++;
    mailbox.priorityBatches--;
    try {
      await this.#handleBatch(mailbox);
      mailbox.failures = 0;
      this.#requeue(mailbox);
    } catch (error) {
      // Its signals stay stored. It leaves the queues during the pause, so that other entities go on.
      void this.#engine.backOff(`The entity ${mailbox.entity}`, error, mailbox.failures++).then(() => {
        this.#requeue(mailbox);
        this.dispatch();
      });
    }
    if (this.#resuming.delete(mailbox) && this.#resuming.size === 0) this.#events.emit('resumed');
    this.#active--;
    this.dispatch();
  }

  #requeue(mailbox: Mailbox): void {
    if (mailbox.waiting > 0) (mailbox.priorityBatches > 0 ? this.#priorityQueue : this.#queue).add(mailbox);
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
