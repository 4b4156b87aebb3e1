import type { Fault } from '../base/faults.js';

/** Both count from 1. */
export interface Place {
  readonly line: number;
  readonly column: number;
}

/** Where a path of a definition is in its file. */
export type Locate = (path: Fault['path'], offset?: number) => Place;

export function placesIn(text: string): (offset: number) => Place {
  const starts = [0, ...[...text.matchAll(/\n/g)].map(({ index }) => index + 1)];
  return (offset) => {
    let [low, high] = [0, starts.length - 1];
    while (low < high) {
      const middle = Math.ceil((low + high) / 2);
      if ((starts[middle] ?? 0) <= offset) low = middle;
      else high = middle - 1;
    }
    return { line: low + 1, column: offset - (starts[low] ?? 0) + 1 };
  };
}

/** Gives each item its line and column, and sorts them in the order of the file. */
export function placed<Item extends Fault>(items: readonly Item[], locate: Locate): (Item & Place)[] {
  return items
    .map(({ offset, ...item }) => ({ ...locate(item.path, offset), ...item }) as Item & Place)
    .sort((a, b) => a.line - b.line || a.column - b.column);
}
