import { EventEmitter } from 'node:events';
import { messageOf } from '../../base/errors.js';
import type { Value } from '../../store/sqlite/database.js';
import type { EngineContext } from './context.js';
import type { Entities } from './entities.js';
import { storeSignals } from './entity-batch.js';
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
export class Orchestrations extends EventEmitter<{ timer: [dueAt: number]; activity: [] }> {
  readonly #engine: EngineContext;
  readonly #entities: Entities;
  /** A ticket is the sequence number of an activity call. Calls start in that order. */
  #lastTicket: number;
  /** The calls up to this one were open when the last process ended. */
  readonly lastTicketAtStart: number;

  constructor(engine: EngineContext, entities: Entities) {
    super();
    this.#engine = engine;
    this.#entities = entities;
    this.#lastTicket =
      engine.db.get<[number | null]>(
        'SELECT max(ticket) FROM orchestrations WHERE ticket IS NOT NULL',
      )?.[0] ?? 0;
    this.lastTicketAtStart = this.#lastTicket;
  }

  /** False if one with this id is still running. A finished one is overwritten. */
  async start(name: string, id: string, input: string | null): Promise<boolean> {
    const { db, app } = this.#engine;
    const orchestration = { id, name, input, createdAt: Date.now(), actions: 0, results: [] };
    const decision = await replay(app, orchestration);
    return this.#commit(orchestration, decision, (progress) => {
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
    await this.#commit(orchestration, await replay(app, orchestration), (progress) => {
      const changed = db.run(
        `UPDATE orchestrations SET status = ?, updated_at = ?, due_at = ?, ticket = ?, actions = ?, activity = ?,
          output = ?, results = ? WHERE run = ? AND status = 'Running'`,
        ...progress,
        run,
      );
      return changed === 1;
    });
  }

  async #commit(
    orchestration: Orchestration,
    decision: Decision,
    save: (progress: Value[]) => boolean,
  ): Promise<boolean> {
    const { status, dueAt, activity, actions, output, signals } = decision;
    const progress = [
      status,
      Date.now(),
      dueAt ?? null,
      // Writes commit in the order in which they are queued, so tickets appear in rising order.
      activity ? ++this.#lastTicket : null,
      actions,
      activity ? JSON.stringify(activity) : null,
      output ?? null,
      status === 'Running' ? JSON.stringify(orchestration.results) : '[]',
    ];
    const { db } = this.#engine;
    const saved = await db.write(() => {
      if (!save(progress)) return false;
      storeSignals(db, signals);
      return true;
    });
    if (!saved) return false;

    this.#entities.deliver(signals);
    if (dueAt !== undefined) this.emit('timer', dueAt);
    if (activity) this.emit('activity');
    if (status === 'Failed') {
      const message = `The orchestration ${orchestration.name} (${orchestration.id}) failed.`;
      this.#engine.log.error(message, { error: messageOf(JSON.parse(output ?? 'null')) });
    }
    return true;
  }
}
