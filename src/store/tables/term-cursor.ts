import { KEY_END } from './keys.js';
import type { Range, Table } from './table.js';

/** Walks the positions of some instances of one shard, in order. */
export interface TermCursor {
  /** The first position at or after `from`, which never goes back. Undefined at the end. */
  seek(from: string): Promise<string | undefined>;
}

/** A seek that passes the fetched pointers starts a new query, so the rows between are never scanned. */
export function termCursor(
  table: Table,
  partition: string,
  term: string,
  { hints, pageSize }: Pick<Range, 'hints' | 'pageSize'>,
): TermCursor {
  let fetched: string[] = [];
  let hasMore = true;
  return {
    async seek(from): Promise<string | undefined> {
      for (;;) {
        const found = fetched.find((position) => position >= from);
        if (found !== undefined || !hasMore) return found;
        const page = await table.firstPage(partition, {
          from: term + from,
          before: term + KEY_END,
          hints,
          pageSize,
        });
        fetched = page.items.map(({ rowKey }) => rowKey.slice(term.length));
        hasMore = page.more;
      }
    },
  };
}

export function anyOf(cursors: readonly TermCursor[]): TermCursor {
  return {
    seek: async (from) => (await Promise.all(cursors.map((cursor) => cursor.seek(from)))).sort()[0],
  };
}

/** Each cursor skips to where the furthest is, so the work follows the narrowest. */
export function allOf(cursors: readonly TermCursor[]): TermCursor {
  return {
    async seek(from): Promise<string | undefined> {
      for (let target: string | undefined = from; target !== undefined; ) {
        const start: string = target;
        const found = (await Promise.all(cursors.map((cursor) => cursor.seek(start)))).sort();
        target = found.at(-1);
        if (target === found[0]) return target;
      }
      return undefined;
    },
  };
}

export async function* positionsOf(cursor: TermCursor, from: string): AsyncGenerator<string> {
  // A space sorts before every character that a key holds.
  for (
    let position = await cursor.seek(from);
    position !== undefined;
    position = await cursor.seek(`${position} `)
  )
    yield position;
}
