import { backoff } from '../base/backoff.js';
import { MAX_WAITING_REQUESTS } from '../base/limits.js';
import { tryLater } from '../base/problem.js';

const FIRST_PAUSE_MS = 60;

export interface Watch<T> {
  readonly topic: string;
  /** Undefined keeps waiting. `value` is what was sent on the topic, if that caused this call. */
  check(value: unknown): T | undefined | Promise<T | undefined>;
  /** A write, which runs once the topic is being listened to, in place of the first check. */
  begin?(): Promise<void>;
  readonly timeoutMs: number;
  readonly longestPauseMs: number;
  /** Ends the wait early, as when the caller has hung up. */
  readonly signal?: AbortSignal;
}

/**
 * Lets requests wait for something to be stored. A write by this process wakes them at once;
 * they also poll, since on Azure another worker may make the write.
 */
export class Waiters {
  readonly #listeners = new Map<string, Set<(value: unknown) => void>>();
  /** Counted apart, so that long polls cannot keep writes out. */
  readonly #waiting = { writes: 0, 'long polls': 0 };

  get waiting(): number {
    return this.#waiting.writes + this.#waiting['long polls'];
  }

  notify(topic: string, value?: unknown): void {
    for (const listener of this.#listeners.get(topic) ?? []) listener(value);
  }

  /** Undefined if the time runs out. */
  async waitFor<T>({
    topic,
    check,
    begin,
    timeoutMs,
    longestPauseMs,
    signal,
  }: Watch<T>): Promise<T | undefined> {
    const kind = begin ? 'writes' : 'long polls';
    if (this.#waiting[kind] >= MAX_WAITING_REQUESTS)
      throw tryLater(
        429,
        'overloaded',
        `${MAX_WAITING_REQUESTS} ${kind} are waiting already, which is the limit.`,
      );
    this.#waiting[kind]++;
    const giveUpAt = Date.now() + timeoutMs;
    let notified: { value: unknown } | undefined;
    let interrupt: (() => void) | undefined;
    const stopListening = this.listen(topic, (value) => {
      notified = { value };
      interrupt?.();
    });
    const hangUp = (): void => interrupt?.();
    signal?.addEventListener('abort', hangUp);
    try {
      let found = begin ? void (await begin()) : await check(undefined);
      for (let poll = 1; found === undefined && Date.now() < giveUpAt && !signal?.aborted; poll++) {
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
      this.#waiting[kind]--;
      signal?.removeEventListener('abort', hangUp);
      stopListening();
    }
  }

  /** Returns the function that stops listening. */
  listen(topic: string, listener: (value: unknown) => void): () => void {
    const listeners = this.#listeners.get(topic) ?? new Set();
    this.#listeners.set(topic, listeners.add(listener));
    return () => {
      listeners.delete(listener);
      if (listeners.size === 0) this.#listeners.delete(topic);
    };
  }
}

/** Notified whenever any instance gains history. */
export const FEED_TOPIC = 'feed';
export const instanceTopic = (key: string): string => `instance ${key}`;
export const verdictTopic = (key: string, requestId: string): string => `verdict ${key} ${requestId}`;
