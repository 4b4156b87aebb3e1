import { messageOf } from '../../base/errors.js';
import { StoreUnavailableError } from '../store.js';
import {
  DESCRIPTION_PARTITION,
  type DescriptionRow,
  type MigrationProgress,
  type StoredDescription,
} from '../tables/description.js';
import { DRAIN_MS } from '../tables/format-lease.js';
import type { Properties } from '../tables/payload.js';
import { take } from '../tables/streams.js';
import type { Row, Table, Write } from '../tables/table.js';
import type { TablesMigration, TablesRow } from './tables.js';

export interface MigrationOptions {
  migrations: readonly TablesMigration[];
  /** Rows that are rewritten at once, between two saves of the cursor. */
  pageSize: number;
  now(): number;
}

export interface MigratedTables {
  index: Table;
  records: Table;
  description: DescriptionRow;
}

/** Requests wait for the store to open, so one attempt works only this long. The next resumes from the cursor. */
export const TIME_PER_ATTEMPT_MS = 20_000;

/** Written with each rewritten row, so that a page which is done again does not apply a step twice. */
const STEP_PROPERTY = 'migratedTo';
/** Marks a row that only remains to be deleted. */
const REMOVED = 'removed';

/**
 * Brings the tables to this release's format, or throws a StoreUnavailableError if work remains.
 * Any number of workers may run it at once, and stop anywhere: there is no lock, every write is
 * conditional on an etag, and all progress is in the tables.
 */
export async function migrateTables(
  tables: MigratedTables,
  found: StoredDescription,
  options: MigrationOptions,
): Promise<void> {
  const { description } = tables;
  const { now } = options;
  const stopAt = now() + TIME_PER_ATTEMPT_MS;
  const unfinished = (detail: string): Error =>
    new StoreUnavailableError(
      `Table ${tables.index.name} is being migrated to format ${description.format}. ${detail}`,
    );

  for (let stored = found; ; stored = await description.read()) {
    const { format, migration } = stored.value;
    if (format < description.format) {
      // If an older release left a migration unfinished, its progress is kept.
      const begun = migration ?? { step: format + 1 };
      await description.update(stored, { format: description.format, migration: begun });
    } else if (!migration) return;
    else if (migration.notBefore === undefined) {
      // The wait counts from a time when the new format is known to be stored, however slow that write was.
      await description.update(stored, { migration: { ...migration, notBefore: now() + DRAIN_MS } });
    } else if (now() < migration.notBefore) {
      const seconds = Math.ceil((migration.notBefore - now()) / 1000);
      throw unfinished(
        `That starts in ${seconds} s, once workers of the older release have stopped writing.`,
      );
    } else if (now() >= stopAt) throw unfinished('Each request takes it further.');
    else await migratePage(tables, stored, migration, options);
  }
}

async function migratePage(
  tables: MigratedTables,
  stored: StoredDescription,
  progress: MigrationProgress,
  { migrations, pageSize }: MigrationOptions,
): Promise<void> {
  const { description } = tables;
  // The first step produces format 2.
  const step = migrations[progress.step - 2] as TablesMigration;
  const table = tables[step.table];
  const rows = await take(table.scanAll(step.keyPrefix, progress.cursor, pageSize), pageSize);
  // If another worker has gone ahead, these rows may already be in a later format.
  if ((await description.read()).etag !== stored.etag) return;

  const outcomes = await Promise.allSettled(
    rows
      .filter(({ partitionKey }) => partitionKey !== DESCRIPTION_PARTITION)
      .map((row) => migrateRow(table, row, step, String(progress.step))),
  );
  for (const outcome of outcomes) if (outcome.status === 'rejected') throw outcome.reason;
  // A row that changed after it was read is read again, with the rest of its page.
  if (outcomes.some((outcome) => outcome.status === 'fulfilled' && !outcome.value)) return;

  const last = rows[pageSize - 1];
  const next = last
    ? { ...progress, cursor: { partitionKey: last.partitionKey, rowKey: last.rowKey } }
    : { ...progress, step: progress.step + 1, cursor: undefined };
  await description.update(stored, { migration: next.step > description.format ? undefined : next });
}

/** False if the row has changed since it was read. */
async function migrateRow(table: Table, row: Row, step: TablesMigration, mark: string): Promise<boolean> {
  const { partitionKey, rowKey: key, etag, timestamp: _timestamp, [STEP_PROPERTY]: marked, ...rest } = row;
  if (marked === mark) return true;
  if (marked === REMOVED) return table.delete(partitionKey, key, etag);

  const failure = (reason: string, cause?: unknown): Error =>
    new Error(
      `The migration "${step.name}" failed at row ${partitionKey}/${key} of ${table.name}: ${reason}`,
      {
        cause,
      },
    );
  let replacements: TablesRow[] | undefined;
  try {
    replacements = step.rewrite({ key, properties: rest as Properties });
  } catch (cause) {
    throw failure(messageOf(cause), cause);
  }
  if (!replacements) return true;

  const writes = replacements.map((replacement): Write => {
    const properties = { ...replacement.properties, [STEP_PROPERTY]: mark };
    return replacement.key === key
      ? { kind: 'replace', key, properties, etag }
      : { kind: 'insert', key: replacement.key, properties };
  });
  // The SDK cannot make a delete conditional inside a transaction, so the row is marked there and deleted after.
  const isRemoved = !replacements.some((replacement) => replacement.key === key);
  if (isRemoved) writes.unshift({ kind: 'replace', key, properties: { [STEP_PROPERTY]: REMOVED }, etag });

  const etags = await table.transact(partitionKey, writes);
  if (etags) return !isRemoved || (etags[0] !== undefined && table.delete(partitionKey, key, etags[0]));
  if ((await table.get(partitionKey, key))?.etag === etag) throw failure('it adds a key that is in use.');
  return false;
}
