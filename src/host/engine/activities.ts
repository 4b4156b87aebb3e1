import { setImmediate as nextTurn } from 'node:timers/promises';
import { messageOf } from '../../base/errors.js';
import { toJsonText } from '../worker-protocol.js';
import type { EngineContext } from './context.js';
import type { Orchestrations } from './orchestrations.js';
import type { ActivityCall, TaskResult } from './replay.js';

/** Activities mostly wait on the network, so the limit is high. It is there to bound memory. */
const CONCURRENT_ACTIVITIES = 2000;
const STARTS_PER_ROUND = 64;

/** Runs each stored activity call at least once: a call stays stored until its result is. */
export class Activities {
  readonly #engine: EngineContext;
  readonly #orchestrations: Orchestrations;
  #lastStartedTicket = 0;
  #active = 0;
  #mayHaveMore = true;
  #starting = false;

  constructor(engine: EngineContext, orchestrations: Orchestrations) {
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

  async #startRound(): Promise<void> {
    this.#starting = true;
    await this.#engine.retry('Starting activities', async () => {
      await nextTurn();
      if (!this.#engine.running) return;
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

  async #run(run: number, call: ActivityCall): Promise<void> {
    this.#active++;
    const outcome = await this.#invoke(call);
    // Only the write is repeated, so a full disk does not make the activity run again.
    await this.#engine.retry(`Storing the result of ${call.name}`, () =>
      this.#orchestrations.resume(run, outcome),
    );
    this.#active--;
    this.dispatch();
  }

  async #invoke({ name, input }: ActivityCall): Promise<Pick<TaskResult, 'value' | 'error'>> {
    // The SDK has already encoded an input that is a string.
    const trigger = { string: typeof input === 'string' ? input : JSON.stringify(input ?? null) };
    try {
      return { value: toJsonText(await this.#engine.app.invoke(name, trigger)) };
    } catch (error) {
      return { error: `Activity function '${name}' failed: ${messageOf(error)}` };
    }
  }
}
