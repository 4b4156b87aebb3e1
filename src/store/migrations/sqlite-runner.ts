import type Sqlite from 'libsql';
import { messageOf } from '../../base/errors.js';
import type { SqliteMigration } from './sqlite.js';

/** The tables that one owner keeps in the data file. */
export interface Schema {
  /** Recorded in the file, so it never changes. */
  name: string;
  /** The SQL that creates the tables in format 1. Every later change is a migration. */
  tables: string;
  /** One of those tables. A file that lacks it, and has run none of the migrations, lacks them all. */
  mainTable: string;
  migrations: readonly SqliteMigration[];
}

// The first step to run creates this table, so a file of format 1 does not have it.
const MIGRATIONS_TABLE = `
  CREATE TABLE IF NOT EXISTS migrations (
    format INTEGER PRIMARY KEY, schema TEXT NOT NULL, name TEXT NOT NULL
  ) STRICT`;

/** The file's `user_version` once every step has run. Each step of each schema raises it by one. */
export function formatOf(schemas: readonly Schema[]): number {
  return 1 + schemas.flatMap(({ migrations }) => migrations).length;
}

/** Says why these schemas cannot be used with the file, if they cannot. It only reads. */
export function formatFault(connection: Sqlite.Database, schemas: readonly Schema[]): string | undefined {
  const format = storedFormat(connection);
  const applied = appliedSteps(connection);
  const unknown = schemas.flatMap((schema) =>
    namesIn(applied, schema).filter((name, index) => name !== schema.migrations[index]?.name),
  );
  if (unknown.length === 0 && format === 1 + applied.length) return undefined;
  const detail = unknown.length > 0 ? ` It does not know the migration "${unknown[0]}".` : '';
  return `has data format ${format}, and this release reads format ${formatOf(schemas)}.${detail}`;
}

/**
 * Creates the tables that the file lacks, and runs the steps that it has not had. All of that is one
 * transaction, so after a crash or a failed step the previous release can still open the file.
 */
export function migrateSqlite(connection: Sqlite.Database, schemas: readonly Schema[]): void {
  // A file that is up to date is only read, so the service can start on a full disk.
  if (schemas.every((schema) => isCurrent(connection, schema))) return;
  connection.exec('BEGIN IMMEDIATE');
  try {
    for (const schema of schemas) {
      if (!isInstalled(connection, schema)) connection.exec(schema.tables);
      for (const step of pendingSteps(connection, schema)) runStep(connection, schema, step);
    }
    connection.exec('COMMIT');
  } finally {
    if (connection.inTransaction) connection.exec('ROLLBACK');
  }
}

function runStep(connection: Sqlite.Database, schema: Schema, step: SqliteMigration): void {
  try {
    step.apply(connection);
  } catch (cause) {
    throw new Error(`The migration "${step.name}" failed: ${messageOf(cause)}`, { cause });
  }
  const format = storedFormat(connection) + 1;
  connection.exec(MIGRATIONS_TABLE);
  connection.prepare('INSERT INTO migrations VALUES (?, ?, ?)').run([format, schema.name, step.name]);
  connection.exec(`PRAGMA user_version = ${format}`);
}

function isCurrent(connection: Sqlite.Database, schema: Schema): boolean {
  return isInstalled(connection, schema) && pendingSteps(connection, schema).length === 0;
}

function isInstalled(connection: Sqlite.Database, schema: Schema): boolean {
  return hasTable(connection, schema.mainTable) || namesIn(appliedSteps(connection), schema).length > 0;
}

function pendingSteps(connection: Sqlite.Database, schema: Schema): SqliteMigration[] {
  return schema.migrations.slice(namesIn(appliedSteps(connection), schema).length);
}

type AppliedStep = [schema: string, name: string];

function appliedSteps(connection: Sqlite.Database): AppliedStep[] {
  if (!hasTable(connection, 'migrations')) return [];
  return select(connection, 'SELECT schema, name FROM migrations ORDER BY format');
}

function namesIn(applied: AppliedStep[], schema: Schema): string[] {
  return applied.filter(([owner]) => owner === schema.name).map(([, name]) => name);
}

export function storedFormat(connection: Sqlite.Database): number {
  return Number(select<[number]>(connection, 'PRAGMA user_version')[0]?.[0]);
}

function hasTable(connection: Sqlite.Database, name: string): boolean {
  return select(connection, "SELECT 1 FROM sqlite_schema WHERE type = 'table' AND name = ?", name).length > 0;
}

function select<Row>(connection: Sqlite.Database, sql: string, ...values: string[]): Row[] {
  return connection.prepare(sql).raw().all(values) as Row[];
}
