const SHORTEST_PAUSE_MS = 1000;
const LONGEST_PAUSE_MS = 5000;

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
  let pause = SHORTEST_PAUSE_MS;
  let last: string | undefined;

  async function run(): Promise<void> {
    clearTimeout(timer);
    if (signal.aborted) return;
    const mine = ++round;
    const outcome = await read().then(
      (value) => ({ value }),
      (error: unknown) => ({ error }),
    );
    if (mine !== round || signal.aborted) return;
    const seen = 'value' in outcome ? JSON.stringify(outcome.value) : undefined;
    const changed = 'value' in outcome && seen !== last;
    last = seen;
    pause = changed ? SHORTEST_PAUSE_MS : Math.min(pause * 1.25, LONGEST_PAUSE_MS);
    timer = setTimeout(runIfVisible, pause);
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
