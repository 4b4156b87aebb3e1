import type Sqlite from 'libsql';
import { addLabelSets } from './sqlite-label-sets.js';

/** Takes some tables of the data file from one format to the next. */
export interface SqliteMigration {
  /** Recorded in the file, so it never changes. */
  name: string;
  /** Runs inside the runner's transaction, so it must not begin or end one. */
  apply(connection: Sqlite.Database): void;
}

/**
 * The steps for the store's tables, oldest first. To change those tables, add a step at the end: new
 * files run it too. Never edit or remove a released step.
 */
export const SQLITE_MIGRATIONS: readonly SqliteMigration[] = [
  // No table changes. The new format keeps out 0.1.0, which would erase problems and spilled operations.
  { name: 'problems', apply: () => undefined },
  { name: 'label sets', apply: addLabelSets },
];
