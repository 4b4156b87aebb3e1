import type { InstanceRow } from '../store.js';
import { type Properties, unpack } from '../tables/payload.js';
import { pointersOf } from '../tables/terms.js';

export interface TablesRow {
  key: string;
  properties: Properties;
}

/** Takes one of the Azure tables from one format to the next, a row at a time. */
export interface TablesMigration {
  name: string;
  table: 'index' | 'records';
  /** The step is given the rows whose keys start with this, in every partition. */
  keyPrefix: string;
  /**
   * The rows that take this row's place in its partition, or undefined to leave it as it is. Leaving
   * out its key deletes it, and any other key must be unused. The result takes effect exactly once,
   * but the function may be called again, so it must be pure.
   */
  rewrite(row: TablesRow): TablesRow[] | undefined;
}

/**
 * The steps for Azure Tables, oldest first. Any change to the layout needs one, even a new property:
 * it raises the format, which keeps older releases from replacing rows without that property. Add it
 * at the end, and never edit or remove a released step.
 */
export const TABLES_MIGRATIONS: readonly TablesMigration[] = [
  {
    name: 'pointers by state and label',
    table: 'index',
    keyPrefix: 'list.',
    rewrite: (listed) => [
      listed,
      ...[...pointersOf(unpack<{ row: InstanceRow }>(listed.properties).row)].map(([key, properties]) => ({
        key,
        properties,
      })),
    ],
  },
];
