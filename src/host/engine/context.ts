import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { backoff } from '../../base/backoff.js';
import { messageOf } from '../../base/errors.js';
import type { Logger } from '../../base/log.js';
import type { Database } from '../../store/sqlite/database.js';
import type { FunctionApp } from '../loader.js';

const RETRY = { first: 100, longest: 10_000 };

/** What the parts of the engine share, and the work that they have under way. */
export class EngineContext {
  /** Nothing new starts while this is false. */
  running = false;
  readonly #underWay = new Set<Promise<unknown>>();
  #lastLoggedAt = 0;

  constructor(
    readonly db: Database,
    readonly app: FunctionApp,
    readonly log: Logger,
  ) {}

  /** A stop waits for it. */
  track(work: Promise<unknown>): void {
    const tracked = work
      .catch((error) => this.log.error('The engine failed.', { error: messageOf(error) }))
      .finally(() => this.#underWay.delete(tracked));
    this.#underWay.add(tracked);
  }

  /** Logs a failure, and waits the longer the more of them came before. */
  async backOff(what: string, error: unknown, failures: number): Promise<void> {
    // A full disk fails everything at once; one line a second says so.
    if (Date.now() - this.#lastLoggedAt >= 1000) {
      this.#lastLoggedAt = Date.now();
      this.log.error(`${what} failed, and will be tried again.`, { error: messageOf(error) });
    }
    await sleep(backoff(failures + 1, RETRY, randomUUID()), undefined, { ref: false });
  }

  /** Tries until it succeeds or the engine stops. What is left undone is still stored. */
  async persist(what: string, attempt: () => Promise<void>): Promise<void> {
    for (let failures = 0; ; failures++) {
      try {
        return await attempt();
      } catch (error) {
        if (this.running) await this.backOff(what, error, failures);
        if (!this.running) return;
      }
    }
  }

  async stop(graceMs: number): Promise<void> {
    this.running = false;
    let timer: NodeJS.Timeout | undefined;
    const graceOver = new Promise((resolve) => {
      timer = setTimeout(resolve, graceMs);
    });
    await Promise.race([Promise.all(this.#underWay), graceOver]);
    clearTimeout(timer);
  }
}
