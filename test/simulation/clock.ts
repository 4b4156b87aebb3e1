import type { HookCall } from '../../src/runtime/operations.js';

/** Whose code is running. It follows that code through every wait, as an async context would. */
export interface Owner {
  readonly worker?: { readonly dead: boolean; readonly skewMs: number };
  /** In an activity: the call that it makes. */
  readonly call?: HookCall;
  /** In an activity: its next read of the index lags. */
  readsStale?: boolean;
  /** In an entity: the revision that was committed when its batch began. */
  readonly committedRevision?: number;
}

export const NOBODY: Owner = {};
export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const DAY = 24 * 60 * MINUTE;

/** Stands in for Node's `Timeout`. */
export class Timer {
  constructor(
    readonly at: number,
    public run: (() => void) | undefined,
    readonly owner: Owner,
  ) {}

  cancel(): void {
    this.run = undefined;
  }

  unref(): this {
    return this;
  }
}

/** Virtual time. One thing happens at a time, and all that follows from it without waiting runs to its end. */
export class Clock {
  now = Date.UTC(2030, 0, 1);
  owner: Owner = NOBODY;
  /** Latest first. */
  readonly #timers: Timer[] = [];

  after(ms: number, run: () => void, owner: Owner = this.owner): Timer {
    const timer = new Timer(this.now + Math.max(0, Math.ceil(ms)), run, owner);
    let [low, high] = [0, this.#timers.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (this.#timers[middle]!.at > timer.at) low = middle + 1;
      else high = middle;
    }
    this.#timers.splice(low, 0, timer);
    return timer;
  }

  /** Never resolves for code whose worker has died. */
  sleep(ms: number): Promise<void> {
    return new Promise((resolve) => this.after(ms, resolve));
  }

  /** Runs until `isOver` holds, or nothing is left to happen. */
  run(isOver: () => boolean): Promise<void> {
    return new Promise((resolve, reject) => {
      const turn = (): void => {
        const timer = isOver() ? undefined : this.#takeNext();
        if (!timer) return void resolve();
        this.now = Math.max(this.now, timer.at);
        this.owner = timer.owner;
        try {
          timer.run?.();
          setImmediate(turn);
        } catch (error) {
          reject(error);
        }
      };
      setImmediate(turn);
    });
  }

  #takeNext(): Timer | undefined {
    let timer = this.#timers.pop();
    while (timer && (!timer.run || timer.owner.worker?.dead)) timer = this.#timers.pop();
    return timer;
  }
}
