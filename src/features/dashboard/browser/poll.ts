import { backoff } from '../../../base/backoff.js';

const PAUSES = { first: 1000, longest: 5000, factor: 1.25 };
/** A read that takes this long is reported, and still waited for. */
const SLOW_MS = 5000;

export interface Poll<Value> {
  read(): Promise<Value>;
  /** Called for each value that differs from the one before. */
  use(value: Value): void;
  /** Called with each failure, and with undefined after each success. */
  trouble(error: unknown): void;
  readonly signal: AbortSignal;
}

/**
 * Reads again and again until `signal` aborts: quickly while things change, slowly while they do not,
 * and not at all in a hidden tab. Returns a function that reads at once and discards any read under way.
 */
export function poll<Value>({ read, use, trouble, signal }: Poll<Value>): () => Promise<void> {
  let timer: number | undefined;
  let round = 0;
  let readsSinceChange = 0;
  let last: string | undefined;

  async function run(): Promise<void> {
    clearTimeout(timer);
    if (signal.aborted) return;
    const mine = ++round;
    timer = setTimeout(() => trouble(new Error('The service is slow to answer.')), SLOW_MS);
    const outcome = await read().then(
      (value) => ({ value }),
      (error: unknown) => ({ error }),
    );
    if (mine !== round) return;
    clearTimeout(timer);
    if (signal.aborted) return;
    const seen = 'value' in outcome ? JSON.stringify(outcome.value) : undefined;
    const changed = 'value' in outcome && seen !== last;
    last = seen;
    readsSinceChange = changed ? 0 : readsSinceChange + 1;
    timer = setTimeout(runIfVisible, backoff(readsSinceChange + 1, PAUSES));
    trouble('error' in outcome ? outcome.error : undefined);
    if (changed) use(outcome.value);
  }

  function runIfVisible(): void {
    if (!document.hidden) void run();
  }

  document.addEventListener('visibilitychange', runIfVisible, { signal });
  void run();
  return run;
}
