import { z } from 'zod';
import type { RecordStore, StoredRecord } from './store.js';

// Azure ends the whole worker when a function outlasts its time. So a schedule walks a long list in turns: each run
// works for a while, and a record says where the next goes on.

export const PASSES = 'passes';
const PAGE_SIZE = 100;

const progressSchema = z.object({
  /** Of the pass under way. */
  current: z.object({ startedAt: z.number(), cursor: z.string() }).optional(),
  /** When the last whole pass began. */
  lastStartedAt: z.number().optional(),
});

export interface Pass {
  /** Unique in the app. */
  readonly name: string;
  /** No page is begun after this long. Default: a minute. */
  readonly budgetMs?: number;
  /** The least time from the start of one pass to the next. With it, even 0, `page` learns of the last. */
  readonly everyMs?: number;
  /** Does one page's work, which has to be safe to repeat. Gives the next cursor, or undefined at the end. */
  page(cursor: string | undefined, lastStartedAt: number | undefined): Promise<string | undefined>;
}

/** Goes on with a pass, or begins one. A pass whose cursor fails at once starts over, since that may be to blame. */
export async function runPass(
  store: RecordStore,
  { name, budgetMs = 60_000, everyMs, page }: Pass,
): Promise<void> {
  const now = Date.now();
  const record = await store.getRecord(PASSES, name);
  const { current, lastStartedAt } = progressSchema.safeParse(record?.value).data ?? {};
  // A time in the future is that of a clock which has been put back.
  const age = now - (lastStartedAt ?? -Infinity);
  if (!current && age >= 0 && age < (everyMs ?? 0)) return;

  const startedAt = current?.startedAt ?? now;
  let progress: z.input<typeof progressSchema> = { lastStartedAt };
  try {
    let cursor = current?.cursor;
    do {
      cursor = await page(cursor, lastStartedAt);
      progress =
        cursor === undefined
          ? { lastStartedAt: startedAt }
          : { lastStartedAt, current: { startedAt, cursor } };
    } while (cursor !== undefined && Date.now() < now + budgetMs);
  } finally {
    if (!progress.current && everyMs === undefined) await (record && store.deleteRecord(PASSES, name));
    else if (record) await store.replaceRecord(PASSES, name, progress, record.etag);
    else await store.insertRecord(PASSES, name, progress);
  }
}

/** A pass that visits each record of a collection. */
export function passOverRecords(
  store: RecordStore,
  collection: string,
  options: Pick<Pass, 'budgetMs' | 'everyMs'>,
  visit: (record: StoredRecord) => Promise<void>,
): Promise<void> {
  return runPass(store, {
    ...options,
    name: `records of ${collection}`,
    async page(after) {
      const { items, more } = await store.listRecords(collection, { after, limit: PAGE_SIZE });
      for (const record of items) await visit(record);
      return more ? items.at(-1)?.key : undefined;
    },
  });
}
