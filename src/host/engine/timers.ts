import type { EngineContext } from './context.js';
import type { Orchestrations } from './orchestrations.js';

/** Timers fire no faster than entities handle them, so a backlog of overdue ones stays on disk. */
const TIMERS_PER_ROUND = 64;

/** The wall clock can jump, which `setTimeout` does not notice, so the clock is read at least this often. */
const LONGEST_SLEEP_MS = 1000;

/** Fires durable timers. They stay on disk; only the time of the next one is in memory. */
export class Timers {
  readonly #engine: EngineContext;
  readonly #orchestrations: Orchestrations;
  #nextDueAt = 0;
  #timeout: NodeJS.Timeout | undefined;
  #firing = false;

  constructor(engine: EngineContext, orchestrations: Orchestrations) {
    this.#engine = engine;
    this.#orchestrations = orchestrations;
    orchestrations.on('timer', (dueAt) => {
      if (dueAt >= this.#nextDueAt) return;
      this.#nextDueAt = dueAt;
      this.dispatch();
    });
  }

  dispatch(): void {
    clearTimeout(this.#timeout);
    if (!this.#engine.running || this.#firing) return;
    const wait = this.#nextDueAt - Date.now();
    if (wait <= 0) this.#engine.track(this.#fireRound());
    else this.#timeout = setTimeout(() => this.dispatch(), Math.min(wait, LONGEST_SLEEP_MS)).unref();
  }

  async #fireRound(): Promise<void> {
    this.#firing = true;
    await this.#engine.retry('Firing timers', async () => {
      const { db } = this.#engine;
      const due = db.all<[number]>(
        'SELECT run FROM orchestrations WHERE due_at <= ? ORDER BY due_at LIMIT ?',
        Date.now(),
        TIMERS_PER_ROUND,
      );
      // All must settle before another round, or a timer still being fired would be found again.
      const outcomes = await Promise.allSettled(due.map(([run]) => this.#orchestrations.resume(run, {})));
      for (const outcome of outcomes) if (outcome.status === 'rejected') throw outcome.reason;
      const next = db.get<[number | null]>('SELECT min(due_at) FROM orchestrations WHERE due_at IS NOT NULL');
      this.#nextDueAt = next?.[0] ?? Number.POSITIVE_INFINITY;
    });
    this.#firing = false;
    this.dispatch();
  }
}
