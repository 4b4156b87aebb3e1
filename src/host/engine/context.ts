import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { backoff } from '../../base/backoff.js';
import { messageOf } from '../../base/errors.js';
import type { Logger } from '../../base/log.js';
import type { Database } from '../../store/sqlite/database.js';
import type { FunctionApp } from '../function-app.js';

const RETRY = { first: 100, longest: 10_000 };

/** What the parts of the engine share, and the work that they have under way. */
export class EngineContext {
  /** Nothing new starts while this is false. */
  running = false;
  readonly #inFlight = new Set<Promise<unknown>>();
  #lastLoggedAt = 0;

  constructor(
    readonly db: Database,
    readonly app: FunctionApp,
    readonly log: Logger,
  ) {}

  /** Registers work that `stop` waits for, and logs its failure. */
  track(work: Promise<unknown>): void {
    const tracked = work
      .catch((error) => this.log.error('The engine failed.', { error: messageOf(error) }))
      .finally(() => this.#inFlight.delete(tracked));
    this.#inFlight.add(tracked);
  }

  /** Logs a failure, then pauses. The pause grows with the number of earlier failures. */
  async backOff(what: string, error: unknown, failures: number): Promise<void> {
    // A full disk fails all work at once, so at most one failure a second is logged.
    if (Date.now() - this.#lastLoggedAt >= 1000) {
      this.#lastLoggedAt = Date.now();
      this.log.error(`${what} failed, and will be tried again.`, { error: messageOf(error) });
    }
    await sleep(backoff(failures + 1, RETRY, randomUUID()), undefined, { ref: false });
  }

  /** Tries until it succeeds or the engine stops. Unfinished work stays stored for the next start. */
  async retry(what: string, attempt: () => Promise<void>): Promise<void> {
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
    await Promise.race([Promise.all(this.#inFlight), graceOver]);
    clearTimeout(timer);
  }
}
