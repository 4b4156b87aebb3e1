import pLimit from 'p-limit';

/** `Promise.all` over a map, with only so many calls open at once. They begin in order. */
export function mapLimited<Item, Result>(
  atOnce: number,
  items: Iterable<Item>,
  work: (item: Item) => Promise<Result>,
): Promise<Result[]> {
  const limit = pLimit(atOnce);
  return Promise.all([...items].map((item) => limit(work, item)));
}
