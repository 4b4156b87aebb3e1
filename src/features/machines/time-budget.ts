import pLimit from 'p-limit';

/** Azure ends a request after 230 seconds. This leaves ample time for the last write that was started. */
const BUDGET_MS = 30_000;
const WRITES_AT_ONCE = 50;

/** Starts the clock of a request that works through many instances. The result tells whether time is up. */
export function startTimeBudget(): () => boolean {
  const end = Date.now() + BUDGET_MS;
  return () => Date.now() > end;
}

/** Maps the items, many at a time, and starts no more once time is up. So the last items may have no result. */
export async function mapWithinBudget<Item, Result>(
  items: readonly Item[],
  isTimeUp: () => boolean,
  work: (item: Item) => Promise<Result>,
): Promise<Result[]> {
  const limit = pLimit(WRITES_AT_ONCE);
  const results: Result[] = [];
  let stopped = false;
  const run = async (item: Item, index: number): Promise<void> => {
    // The first item always runs, so that every request makes progress.
    stopped ||= index > 0 && isTimeUp();
    if (stopped) return;
    try {
      results[index] = await work(item);
    } catch (error) {
      stopped = true;
      throw error;
    }
  };
  // No write is left running when the request answers, even after a failure.
  const ended = await Promise.allSettled(items.map((item, index) => limit(run, item, index)));
  for (const outcome of ended) if (outcome.status === 'rejected') throw outcome.reason;
  return results;
}
