import { setImmediate as nextTurn } from 'node:timers/promises';
import { messageOf } from '../../base/errors.js';
import { toJsonText } from '../worker-protocol.js';
import type { EngineContext } from './context.js';
import type { Entities } from './entities.js';
import type { Orchestrations } from './orchestrations.js';
import type { ActivityCall, TaskResult } from './replay.js';

/** Activities mostly wait on the network, so the limit is high. It is there to bound memory. */
export const CONCURRENT_ACTIVITIES = 2000;
const STARTS_PER_ROUND = 64;
/** A call that the process has died during this often fails, since it may be the cause. */
const MOST_CRASHES = 2;

interface StoredCall extends ActivityCall {
  /** The starts of the service since the call was stored, but for those after a clean stop. */
  crashes?: number;
}

/** Runs each stored activity call at least once: a call stays stored until its result is. */
export class Activities {
  readonly #engine: EngineContext;
  readonly #orchestrations: Orchestrations;
  readonly #entities: Entities;
  #lastStartedTicket = 0;
  #active = 0;
  #mayHaveMore = true;
  #starting = false;
  #hasCountedStart = false;

  constructor(engine: EngineContext, orchestrations: Orchestrations, entities: Entities) {
    this.#entities = entities;
    this.#engine = engine;
    this.#orchestrations = orchestrations;
    orchestrations.on('activity', () => {
      this.#mayHaveMore = true;
      this.dispatch();
    });
  }

  dispatch(): void {
    if (this.#starting || !this.#mayHaveMore || this.#active >= CONCURRENT_ACTIVITIES) return;
    if (this.#engine.running) this.#engine.track(this.#startRound());
  }

  /** Takes back what the next start will count. */
  async noteCleanStop(): Promise<void> {
    if (this.#hasCountedStart) await this.#countCrashes(-1);
  }

  /** Once for all open calls, where a mark before each call would cost every hook a write. */
  async #countCrashes(change: 1 | -1): Promise<void> {
    const { db } = this.#engine;
    const open = 'ticket IS NOT NULL AND ticket <= ?';
    const lastTicket = change > 0 ? this.#orchestrations.lastTicketAtStart : Number.MAX_SAFE_INTEGER;
    if (!db.get(`SELECT 1 FROM orchestrations WHERE ${open} LIMIT 1`, lastTicket)) return;
    const counted = `json_set(activity, '$.crashes', ifnull(activity ->> '$.crashes', 0) + ${change})`;
    await db.write(() => db.run(`UPDATE orchestrations SET activity = ${counted} WHERE ${open}`, lastTicket));
  }

  async #startRound(): Promise<void> {
    this.#starting = true;
    await this.#engine.retry('Starting activities', async () => {
      await nextTurn();
      if (!this.#engine.running) return;
      if (!this.#hasCountedStart) await this.#countCrashes(1);
      this.#hasCountedStart = true;
      const room = Math.min(STARTS_PER_ROUND, CONCURRENT_ACTIVITIES - this.#active);
      const calls = this.#engine.db.all<[number, number, string]>(
        'SELECT ticket, run, activity FROM orchestrations WHERE ticket > ? ORDER BY ticket LIMIT ?',
        this.#lastStartedTicket,
        room,
      );
      this.#mayHaveMore = calls.length === room;
      for (const [ticket, run, call] of calls) {
        this.#lastStartedTicket = ticket;
        this.#engine.track(this.#run(run, JSON.parse(call)));
      }
    });
    this.#starting = false;
    this.dispatch();
  }

  async #run(run: number, call: StoredCall): Promise<void> {
    this.#active++;
    const outcome = await this.#invoke(call);
    // Only the write is repeated, so a full disk does not make the activity run again.
    await this.#engine.retry(`Storing the result of ${call.name}`, () =>
      this.#orchestrations.resume(run, outcome),
    );
    this.#active--;
    this.dispatch();
  }

  async #invoke({ name, input, crashes = 0 }: StoredCall): Promise<Pick<TaskResult, 'value' | 'error'>> {
    if (crashes >= MOST_CRASHES) {
      // The batch that started it may not have been committed. Run again after this has ended, it would restart it.
      await this.#entities.whenResumed();
      return { error: `The process ended ${crashes} times during '${name}'.` };
    }
    // The SDK has already encoded an input that is a string.
    const trigger = { string: typeof input === 'string' ? input : JSON.stringify(input ?? null) };
    try {
      return { value: toJsonText(await this.#engine.app.invoke(name, trigger)) };
    } catch (error) {
      return { error: `Activity function '${name}' failed: ${messageOf(error)}` };
    }
  }
}
