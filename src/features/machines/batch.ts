import pLimit from 'p-limit';

/** With the wait for a last verdict, a request stays far below the 230 seconds at which Azure ends it. */
const BUDGET_MS = 30_000;
const WRITES_AT_ONCE = 50;

/** Tells a request that works through many instances when to stop and hand back a cursor. */
export function requestBudget(): () => boolean {
  const end = Date.now() + BUDGET_MS;
  return () => Date.now() > end;
}

/** Works through the items, many at a time, until time is up. The results are those of the first items. */
export async function whileInTime<Item, Result>(
  items: readonly Item[],
  isLate: () => boolean,
  work: (item: Item) => Promise<Result>,
): Promise<Result[]> {
  const limit = pLimit(WRITES_AT_ONCE);
  const results: Result[] = [];
  let isStopped = false;
  const run = async (item: Item, index: number): Promise<void> => {
    // The first item always runs, so that every request makes progress.
    isStopped ||= index > 0 && isLate();
    if (isStopped) return;
    try {
      results[index] = await work(item);
    } catch (error) {
      isStopped = true;
      throw error;
    }
  };
  // No write is left running when the request answers, even after a failure.
  const ended = await Promise.allSettled(items.map((item, index) => limit(run, item, index)));
  for (const outcome of ended) if (outcome.status === 'rejected') throw outcome.reason;
  return results;
}
