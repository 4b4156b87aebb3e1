import { randomBytes } from 'node:crypto';
import { z } from 'zod';
import { StoreUnavailableError } from '../store.js';
import { pack, unpack } from './payload.js';
import type { Table } from './table.js';

export const DESCRIPTION_PARTITION = 'store';
const KEY = 'description';

const progressSchema = z.looseObject({
  /** The format that the step under way produces. */
  step: z.int().min(2),
  /** No row is changed before this time, nor while it is unset. */
  notBefore: z.number().optional(),
  /** The last row that the step has dealt with. */
  cursor: z.object({ partitionKey: z.string(), rowKey: z.string() }).optional(),
});

// Loose, so that writing it back keeps fields that this release does not know.
const descriptionSchema = z.looseObject({
  /** Raised before a migration changes any row, so that older releases refuse the tables from then on. */
  format: z.int().min(1),
  storeId: z.string(),
  shards: z.int().min(1),
  /** Present until every row is in `format`. */
  migration: progressSchema.optional(),
});

export type MigrationProgress = z.output<typeof progressSchema>;
export type Description = z.output<typeof descriptionSchema>;

export interface StoredDescription {
  value: Description;
  etag: string;
}

/** The row of the index table that says which format both tables are in. */
export class DescriptionRow {
  constructor(
    private readonly index: Table,
    /** The format that this release reads and writes. */
    readonly format: number,
  ) {}

  /** The first worker to start fixes the number of shards for good. New tables need no migration. */
  async readOrCreate(shards: number): Promise<StoredDescription> {
    const found = await this.find();
    if (found) return found;
    const value: Description = { format: this.format, storeId: randomBytes(4).toString('hex'), shards };
    await this.index.insert(DESCRIPTION_PARTITION, KEY, pack(value));
    return this.read();
  }

  /** Throws if a newer release has migrated the tables, or has begun to. */
  async read(): Promise<StoredDescription> {
    const found = await this.find();
    if (!found) throw new StoreUnavailableError(`Table ${this.index.name} has lost its description row.`);
    return found;
  }

  /** Does nothing if another worker has changed the row since `before` was read. */
  async update(before: StoredDescription, changes: Partial<Description>): Promise<void> {
    await this.index.replace(DESCRIPTION_PARTITION, KEY, pack({ ...before.value, ...changes }), before.etag);
  }

  private async find(): Promise<StoredDescription | undefined> {
    const row = await this.index.get(DESCRIPTION_PARTITION, KEY);
    if (!row) return undefined;
    // The format is checked first, since a newer release may give the other fields another shape.
    const stored = unpack<{ format: number; migration?: unknown }>(row);
    if (stored.format > this.format) {
      throw new StoreUnavailableError(
        `Table ${this.index.name} is ${stored.migration ? 'partly migrated to' : 'in'} format ${stored.format}, ` +
          `and this version of Statehouse reads format ${this.format}. Use the newer release that migrated it.`,
      );
    }
    return { value: descriptionSchema.parse(stored), etag: row.etag };
  }
}
