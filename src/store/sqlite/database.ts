import { resolve } from 'node:path';
import Sqlite from 'libsql';
import { messageOf } from '../../base/errors.js';
import { migrateSqlite, type Schema, storedFormat } from '../migrations/sqlite-runner.js';
import { StoreUnavailableError } from '../store.js';
import { prepareDataFile } from './data-file.js';
import { STORE_SCHEMA } from './schema.js';

export type Value = string | number | null;

type Method = 'get' | 'all' | 'run';

interface PendingWrite {
  apply(): unknown;
  resolve(result: unknown): void;
  reject(error: unknown): void;
}

// synchronous = FULL syncs the log at every commit. macOS needs fullfsync for that to reach the disk.
const SETTINGS = `
  PRAGMA busy_timeout = 1000;
  PRAGMA journal_mode = WAL;
  PRAGMA synchronous = FULL;
  PRAGMA fullfsync = ON;
  PRAGMA cache_size = -32000;
  PRAGMA wal_autocheckpoint = 4000;
  PRAGMA journal_size_limit = 33554432;
`;

/** Rows removed in one transaction, so that a large purge never holds up requests. */
const ROWS_PER_DELETE = 500;

const DISK_FAULT = /^SQLITE_(FULL|IOERR|BUSY|LOCKED|CANTOPEN|READONLY|NOMEM|PROTOCOL|CORRUPT|NOTADB)/;

const opened = new Map<string, Database>();

/**
 * The process's one connection to a data file, shared by everything that keeps tables in it.
 *
 * All writes queued during one turn of the event loop share a transaction and an fsync. That
 * transaction runs from BEGIN to COMMIT without yielding, so a read outside it sees only committed data.
 */
export class Database {
  /** The file's format before it was migrated. */
  readonly foundFormat: number;
  readonly #file: string;
  readonly #connection: Sqlite.Database;
  // One cache per method: a `get` that follows an `all` of the same statement keeps the old parameters.
  #statements = noStatements();
  #queue: PendingWrite[] = [];
  #users = 0;
  #transaction: 'none' | 'read' | 'write' = 'none';

  /** Creates or migrates the tables of `schemas`, and leaves others alone. Match each call with a `close`. */
  static open(path: string, schemas: readonly Schema[] = [STORE_SCHEMA]): Database {
    const file = resolve(path);
    const database = opened.get(file) ?? new Database(file, schemas);
    opened.set(file, database);
    database.#users++;
    try {
      database.#endReading();
      migrateSqlite(database.#connection, schemas);
    } catch (cause) {
      database.close();
      throw new Error(`${file} could not be migrated, and its data is as it was. ${messageOf(cause)}`, {
        cause,
      });
    }
    return database;
  }

  private constructor(file: string, schemas: readonly Schema[]) {
    prepareDataFile(file, schemas);
    this.#file = file;
    this.#connection = new Sqlite(file);
    // Enter WAL mode without a rollback journal. If a crash left one, the read-only check at the next
    // start could not roll it back, and would refuse the file.
    const [mode] = this.#connection.prepare('PRAGMA journal_mode').raw().get([]) as [string];
    if (mode !== 'wal') this.#connection.exec('PRAGMA journal_mode = OFF');
    this.#connection.exec(SETTINGS);
    this.foundFormat = storedFormat(this.#connection);
  }

  /** The first row, as an array of its columns. */
  get<Row extends Value[]>(sql: string, ...values: Value[]): Row | undefined {
    this.#beginReading();
    return this.#execute('get', sql, values) as Row | undefined;
  }

  all<Row extends Value[]>(sql: string, ...values: Value[]): Row[] {
    this.#beginReading();
    return this.#execute('all', sql, values) as Row[];
  }

  /** For use inside `write`. Returns the number of rows changed. */
  run(sql: string, ...values: Value[]): number {
    return (this.#execute('run', sql, values) as Sqlite.RunResult).changes;
  }

  /**
   * Applies a change atomically, and resolves once it is on disk. `apply` may run a second time
   * after a rollback, so it must change nothing but the database.
   */
  write<Result>(apply: () => Result): Promise<Result> {
    return new Promise((resolve, reject) => {
      if (this.#queue.push({ apply, resolve, reject }) === 1) setImmediate(() => this.#commitQueue());
    });
  }

  /** Deletes any number of rows, a few at a time. Returns how many. */
  async deleteWhere(table: string, condition: string, ...values: Value[]): Promise<number> {
    const some = `SELECT rowid FROM ${table} WHERE ${condition} LIMIT ${ROWS_PER_DELETE}`;
    for (let total = 0; ; ) {
      const deleted = await this.write(() =>
        this.run(`DELETE FROM ${table} WHERE rowid IN (${some})`, ...values),
      );
      total += deleted;
      if (deleted < ROWS_PER_DELETE) return total;
    }
  }

  /** Moves the log into the file, so that the file alone holds everything. */
  checkpoint(): void {
    this.#commitQueue();
    try {
      this.#connection.exec('PRAGMA wal_checkpoint(TRUNCATE)');
    } catch {
      // Nothing is lost: the log stays, and the next start reads it.
    }
  }

  close(): void {
    if (this.#users === 1) {
      this.checkpoint();
      opened.delete(this.#file);
      this.#statements = noStatements();
      this.#connection.close();
    }
    this.#users--;
  }

  #execute(method: Method, sql: string, values: Value[]): unknown {
    const prepared = this.#statements[method];
    try {
      if (!prepared.has(sql)) prepared.set(sql, this.#prepare(sql));
      return prepared.get(sql)?.[method](values);
    } catch (error) {
      // The driver may not reset a statement that failed, so it is prepared again.
      prepared.delete(sql);
      throw asStoreError(error);
    }
  }

  #prepare(sql: string): Sqlite.Statement {
    if (this.#users < 1) throw new StoreUnavailableError('The data file is closed.');
    const statement = this.#connection.prepare(sql);
    return statement.columns().length > 0 ? statement.raw() : statement;
  }

  /** Reads in one turn of the event loop share a transaction, since its locks cost more than a read. */
  #beginReading(): void {
    if (this.#transaction !== 'none') return;
    this.run('BEGIN');
    this.#transaction = 'read';
    setImmediate(() => this.#endReading());
  }

  #endReading(): void {
    if (this.#transaction === 'read') this.#endTransaction();
  }

  #endTransaction(): void {
    this.#transaction = 'none';
    if (this.#connection.inTransaction) this.#connection.exec('ROLLBACK');
  }

  #commitQueue(): void {
    this.#endReading();
    const writes = this.#queue;
    this.#queue = [];
    if (writes.length > 0) this.#commit(writes);
  }

  #commit(writes: PendingWrite[]): void {
    try {
      const results = this.#transact(() => writes.map((write) => write.apply()));
      for (const [index, write] of writes.entries()) write.resolve(results[index]);
    } catch (error) {
      const failsAll = writes.length === 1 || error instanceof StoreUnavailableError;
      // One faulty write must not fail the others, so each gets a transaction of its own.
      for (const write of writes) failsAll ? write.reject(error) : this.#commit([write]);
    }
  }

  #transact<Result>(apply: () => Result): Result {
    this.run('BEGIN IMMEDIATE');
    this.#transaction = 'write';
    try {
      const result = apply();
      this.run('COMMIT');
      return result;
    } finally {
      this.#endTransaction();
    }
  }
}

function noStatements(): Record<Method, Map<string, Sqlite.Statement>> {
  return { get: new Map(), all: new Map(), run: new Map() };
}

function asStoreError(error: unknown): unknown {
  const { code = '', message } = error as Error & { code?: string };
  if (!DISK_FAULT.test(code)) return error;
  const hint = code.startsWith('SQLITE_IOERR') ? ' The disk may be full or failing.' : '';
  return new StoreUnavailableError(`The data file cannot be used: ${message}.${hint}`, { cause: error });
}
