import { EventEmitter, once } from 'node:events';
import { messageOf } from '../../base/errors.js';
import { StoreUnavailableError } from '../../store/store.js';
import { BatchCommit, type PreparedWrite, type PrepareStart } from './batch-commit.js';
import type { EngineContext } from './context.js';
import {
  type BatchOutcome,
  readSignals,
  readState,
  runBatch,
  type Signal,
  type StoredSignal,
  storeBatch,
  storeSignal,
  storeSignals,
} from './entity-batch.js';
import type { Orchestrations } from './orchestrations.js';

/** Kept only while an entity has work. The signals themselves stay on disk. */
interface Mailbox {
  readonly entity: string;
  waiting: number;
  failures: number;
  /** How many more of its batches run from the priority queue. */
  priorityBatches: number;
}

/** A batch that has run, and is not stored yet. */
interface Ran {
  readonly outcome: BatchOutcome;
  readonly commit: BatchCommit;
}

/** Batches that run at once. Requests are read between one round of commits and the next. */
const CONCURRENT_BATCHES = 64;
const SIGNALS_PER_BATCH = 32;

/** A client waits for the batch with its signal, and sometimes for a flush that the entity sends itself. */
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
  readonly #prepareStart: PrepareStart;
  readonly #mailboxes = new Map<string, Mailbox>();
  readonly #queue = new Set<Mailbox>();
  readonly #priorityQueue = new Set<Mailbox>();
  /** Those that had signals at the start, until their first batch has run. */
  readonly #resuming = new Set<Mailbox>();
  readonly #events = new EventEmitter().setMaxListeners(0);
  #priorityIsNext = true;
  #active = 0;

  constructor(engine: EngineContext, orchestrations: Orchestrations) {
    this.#engine = engine;
    this.#prepareStart = (name, id, input): Promise<PreparedWrite> =>
      orchestrations.prepareStart(name, id, input);
    orchestrations.on('signals', (signals) => this.deliver(signals));
    const stored = engine.db.all<[string, number]>('SELECT entity, count(*) FROM signals GROUP BY entity');
    for (const [entity, waiting] of stored) this.#resuming.add(this.#openMailbox(entity, waiting));
  }

  /** Resolves once each batch that the last process may have left uncommitted has run again. */
  async whenResumed(): Promise<void> {
    if (this.#resuming.size > 0) await once(this.#events, 'resumed');
  }

  /** A client's signal. Resolves once it is on disk, or what came of it is. */
  async signal(signal: Signal): Promise<void> {
    const { db } = this.#engine;
    const isIdle = !this.#mailboxes.has(signal.entity);
    if (isIdle && this.#engine.running && this.#active < CONCURRENT_BATCHES) return this.#runAtOnce(signal);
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
      this.#engine.track(this.#takeTurn(mailbox, () => this.#handleStored(mailbox)));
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

  async #takeTurn(mailbox: Mailbox, handle: () => Promise<void>): Promise<void> {
    this.#active++;
    mailbox.priorityBatches--;
    try {
      await handle();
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

  async #handleStored(mailbox: Mailbox): Promise<void> {
    const { entity, waiting } = mailbox;
    const batch = readSignals(this.#engine.db, entity, Math.min(waiting, SIGNALS_PER_BATCH));
    if (batch.length === 0) throw new Error('Its signals are missing from the data file.');
    await this.#store(mailbox, batch, await this.#run(entity, batch));
  }

  /**
   * Runs a signal for an idle entity while the write of that signal waits for its transaction. Most are done by then,
   * and their outcome is written in the signal's place. Otherwise the signal is stored, and ahead of anything that
   * its batch writes, just as if it had been queued.
   */
  #runAtOnce(signal: Signal): Promise<void> {
    const { db } = this.#engine;
    const { entity } = signal;
    const mailbox: Mailbox = { entity, waiting: 0, failures: 0, priorityBatches: PRIORITY_BATCHES };
    this.#mailboxes.set(entity, mailbox);
    let early: Ran | undefined;
    const written = db.write(() => (early ? this.#write(entity, [], early) : storeSignal(db, signal)));

    const handle = async (): Promise<void> => {
      const running = this.#run(entity, [signal]).then((ran) => (early = ran));
      const [write, run] = await Promise.allSettled([written, running]);
      // The client is told that its signal was refused, so nothing may come of it.
      if (write.status === 'rejected') return;
      const position = write.value;
      if (position !== undefined) mailbox.waiting++;
      if (run.status === 'rejected') throw run.reason;
      if (position === undefined) await this.#finish(entity, run.value);
      else await this.#store(mailbox, [{ ...signal, position }], run.value);
    };
    this.#engine.track(this.#takeTurn(mailbox, handle));
    return written.then(() => undefined);
  }

  async #run(entity: string, batch: readonly Signal[]): Promise<Ran> {
    const { app, db } = this.#engine;
    const commit = new BatchCommit(db, batch.length, this.#prepareStart);
    return { commit, outcome: await runBatch(app, entity, readState(db, entity), batch, commit) };
  }

  async #store(mailbox: Mailbox, batch: readonly StoredSignal[], ran: Ran): Promise<void> {
    await this.#engine.db.write(() => this.#write(mailbox.entity, batch, ran));
    mailbox.waiting -= batch.length;
    await this.#finish(mailbox.entity, ran);
  }

  #write(entity: string, consumed: readonly StoredSignal[], { outcome, commit }: Ran): undefined {
    storeBatch(this.#engine.db, entity, consumed, outcome);
    commit.apply();
  }

  async #finish(entity: string, { outcome, commit }: Ran): Promise<void> {
    const { log } = this.#engine;
    this.deliver(outcome.sent);
    for (const operation of outcome.failed)
      log.error(`An operation of ${entity} threw.`, { error: operation });
    await commit.finish((error) =>
      log.error(`What follows a batch of ${entity} failed.`, { error: messageOf(error) }),
    );
  }
}
