import { backoff } from '../base/backoff.js';
import { MAX_WAITING_REQUESTS } from '../base/limits.js';
import { tryLater } from '../base/problem.js';

const FIRST_PAUSE_MS = 60;

export interface Watch<T> {
  readonly topic: string;
  /** Undefined keeps waiting. `value` is what was sent on the topic, if that caused this call. */
  check(value: unknown): T | undefined | Promise<T | undefined>;
  /** Runs once the topic is being listened to, in place of the first check. */
  begin?(): Promise<void>;
  readonly timeoutMs: number;
  readonly longestPauseMs: number;
}

/**
 * Lets requests wait for something to be stored. A write by this process wakes them at once;
 * they also poll, since on Azure another worker may make the write.
 */
export class Waiters {
  readonly #listeners = new Map<string, Set<(value: unknown) => void>>();
  #waiting = 0;

  get waiting(): number {
    return this.#waiting;
  }

  notify(topic: string, value?: unknown): void {
    for (const listener of this.#listeners.get(topic) ?? []) listener(value);
  }

  /** Undefined if the time runs out. */
  async waitFor<T>({ topic, check, begin, timeoutMs, longestPauseMs }: Watch<T>): Promise<T | undefined> {
    const giveUpAt = Date.now() + timeoutMs;
    let notified: { value: unknown } | undefined;
    let interrupt: (() => void) | undefined;
    const stopListening = this.listen(topic, (value) => {
      notified = { value };
      interrupt?.();
    });
    try {
      let found = begin ? void (await begin()) : await check(undefined);
      for (let poll = 1; found === undefined && Date.now() < giveUpAt; poll++) {
        if (!notified) {
          const pause = backoff(poll, { first: FIRST_PAUSE_MS, longest: longestPauseMs, factor: 1.5 });
          await new Promise<void>((resolve) => {
            const timer = setTimeout(resolve, Math.min(pause, giveUpAt - Date.now()));
            interrupt = (): void => resolve(clearTimeout(timer));
          });
        }
        const value = notified?.value;
        notified = undefined;
        found = await check(value);
      }
      return found;
    } finally {
      stopListening();
    }
  }

  private listen(topic: string, listener: (value: unknown) => void): () => void {
    if (this.#waiting >= MAX_WAITING_REQUESTS) {
      throw tryLater(
        429,
        'overloaded',
        `${MAX_WAITING_REQUESTS} requests are waiting already, which is the limit.`,
      );
    }
    const listeners = this.#listeners.get(topic) ?? new Set();
    this.#listeners.set(topic, listeners.add(listener));
    this.#waiting++;
    return () => {
      this.#waiting--;
      listeners.delete(listener);
      if (listeners.size === 0) this.#listeners.delete(topic);
    };
  }
}

/** Notified whenever any instance gains history. */
export const FEED_TOPIC = 'feed';
export const instanceTopic = (key: string): string => `instance ${key}`;
export const verdictTopic = (key: string, requestId: string): string => `verdict ${key} ${requestId}`;
