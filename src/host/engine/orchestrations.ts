import { EventEmitter } from 'node:events';
import { messageOf } from '../../base/errors.js';
import type { Value } from '../../store/sqlite/database.js';
import type { PreparedWrite } from './batch-commit.js';
import type { EngineContext } from './context.js';
import { type Signal, storeSignals } from './entity-batch.js';
import { type Decision, type Orchestration, replay, type TaskResult } from './replay.js';

type Row = [
  id: string,
  name: string,
  input: string | null,
  createdAt: number,
  actions: number,
  results: string,
];

/**
 * Starts and resumes orchestrations. An orchestrator has no side effects, so it runs before
 * the write: one commit holds a task's result, the signals that follow from it, and the next task.
 */
export class Orchestrations extends EventEmitter<{
  timer: [dueAt: number];
  activity: [];
  signals: [readonly Signal[]];
}> {
  readonly #engine: EngineContext;
  /** A ticket is the sequence number of an activity call. Calls start in that order. */
  #lastTicket: number;
  /** The calls up to this one were open when the last process ended. */
  readonly lastTicketAtStart: number;

  constructor(engine: EngineContext) {
    super();
    this.#engine = engine;
    this.#lastTicket =
      engine.db.get<[number | null]>(
        'SELECT max(ticket) FROM orchestrations WHERE ticket IS NOT NULL',
      )?.[0] ?? 0;
    this.lastTicketAtStart = this.#lastTicket;
  }

  /** False if one with this id is still running. A finished one is overwritten. */
  async start(name: string, id: string, input: string | null): Promise<boolean> {
    return this.#commit(await this.prepareStart(name, id, input));
  }

  async prepareStart(name: string, id: string, input: string | null): Promise<PreparedWrite> {
    const { db, app } = this.#engine;
    const orchestration = { id, name, input, createdAt: Date.now(), actions: 0, results: [] };
    const decision = await replay(app, orchestration);
    return this.#prepare(orchestration, decision, (progress) => {
      const status = db.get<[string]>('SELECT status FROM orchestrations WHERE id = ?', id)?.[0];
      if (status === 'Running') return false;
      if (status) db.run('DELETE FROM orchestrations WHERE id = ?', id);
      db.run(
        `INSERT INTO orchestrations (status, updated_at, due_at, ticket, actions, activity, output, results,
          id, name, input, created_at) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
        ...progress,
        id,
        name,
        input,
        orchestration.createdAt,
      );
      return true;
    });
  }

  /** False if there is none with this id. One that has ended stays as it is. */
  terminate(id: string): Promise<boolean> {
    const { db } = this.#engine;
    return db.write(() => {
      db.run(
        `UPDATE orchestrations SET status = 'Terminated', updated_at = ?, due_at = NULL, ticket = NULL, activity = NULL,
          results = '[]' WHERE id = ? AND status = 'Running'`,
        Date.now(),
        id,
      );
      return db.get('SELECT 1 FROM orchestrations WHERE id = ?', id) !== undefined;
    });
  }

  /** Gives a run the result that it waits for. Does nothing if the run has been purged meanwhile. */
  async resume(run: number, outcome: Pick<TaskResult, 'value' | 'error'>): Promise<void> {
    const { db, app } = this.#engine;
    const row = db.get<Row>(
      "SELECT id, name, input, created_at, actions, results FROM orchestrations WHERE run = ? AND status = 'Running'",
      run,
    );
    if (!row) return;
    const [id, name, input, createdAt, actions, earlier] = row;
    const results = [...JSON.parse(earlier), { task: actions - 1, at: Date.now(), ...outcome }];
    const orchestration = { id, name, input, createdAt, actions, results };
    const write = this.#prepare(orchestration, await replay(app, orchestration), (progress) => {
      const changed = db.run(
        `UPDATE orchestrations SET status = ?, updated_at = ?, due_at = ?, ticket = ?, actions = ?, activity = ?,
          output = ?, results = ? WHERE run = ? AND status = 'Running'`,
        ...progress,
        run,
      );
      return changed === 1;
    });
    await this.#commit(write);
  }

  async #commit({ apply, announce }: PreparedWrite): Promise<boolean> {
    const isSaved = await this.#engine.db.write(apply);
    if (isSaved) announce();
    return isSaved;
  }

  #prepare(
    orchestration: Orchestration,
    decision: Decision,
    save: (progress: Value[]) => boolean,
  ): PreparedWrite {
    const { status, dueAt, activity, actions, output, signals } = decision;
    const { db, log } = this.#engine;
    return {
      apply: (): boolean => {
        const isSaved = save([
          status,
          Date.now(),
          dueAt ?? null,
          // Taken inside the transaction, so that tickets appear in rising order.
          activity ? ++this.#lastTicket : null,
          actions,
          activity ? JSON.stringify(activity) : null,
          output ?? null,
          status === 'Running' ? JSON.stringify(orchestration.results) : '[]',
        ]);
        if (isSaved) storeSignals(db, signals);
        return isSaved;
      },
      announce: (): void => {
        this.emit('signals', signals);
        if (dueAt !== undefined) this.emit('timer', dueAt);
        if (activity) this.emit('activity');
        if (status !== 'Failed') return;
        const message = `The orchestration ${orchestration.name} (${orchestration.id}) failed.`;
        log.error(message, { error: messageOf(JSON.parse(output ?? 'null')) });
      },
    };
  }
}
