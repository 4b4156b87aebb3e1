import {
  closeSync,
  existsSync,
  fsyncSync,
  openSync,
  readSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { dirname } from 'node:path';
import { pathToFileURL } from 'node:url';
import Sqlite from 'libsql';
import { formatFault, migrateSqlite, type Schema } from '../migrations/sqlite-runner.js';

/** "STHS", in the file's header. It tells our files from other SQLite databases. */
const APPLICATION_ID = 0x53544853;

/** About two seconds of checking. */
const LARGEST_CHECKED_AT_START = 256 * 1024 * 1024;

/** The file cannot be used by this release. It has not been changed. */
class DataFileError extends Error {
  override readonly name = 'DataFileError';
}

const RESTORE = 'Nothing was repaired or removed. Restore a backup into an empty folder.';

/** Creates the file, or makes sure that the one there is ours, undamaged, and of a format that we know. */
export function prepareDataFile(file: string, schemas: readonly Schema[]): void {
  const log = `${file}-wal`;
  const hasLog = (statSync(log, { throwIfNoEntry: false })?.size ?? 0) > 0;
  if (!existsSync(file)) {
    if (hasLog) throw new DataFileError(`${file} is missing, but its log ${log} is there. ${RESTORE}`);
    createDataFile(file, schemas);
  } else if (hasLog && hasNeverUsedWal(file)) {
    // SQLite would apply the old file's write-ahead log to the backup, and corrupt it.
    throw new DataFileError(
      `${file} is a backup, but ${log} belongs to the file that it replaced. ${RESTORE}`,
    );
  } else checkDataFile(file, schemas, { integrity: !isCheckedLater(file) });
}

/** Reading all of such a file would hold up the start, so whoever serves from it has to check it meanwhile. */
export function isCheckedLater(file: string): boolean {
  return statSync(file).size > LARGEST_CHECKED_AT_START;
}

/** Byte 18 of the header turns from 1 to 2 when a file first enters WAL mode. */
function hasNeverUsedWal(file: string): boolean {
  const descriptor = openSync(file, 'r');
  try {
    const header = Buffer.alloc(19);
    readSync(descriptor, header);
    return header[18] === 1;
  } finally {
    closeSync(descriptor);
  }
}

/** Such a connection never writes to the file, not even to checkpoint a log left by a crash. */
export function openReadOnly(file: string): Sqlite.Database {
  const connection = new Sqlite(`${pathToFileURL(file).href}?mode=ro`);
  connection.exec('PRAGMA busy_timeout = 5000');
  return connection;
}

/** Throws if the file cannot be used. An older format passes, since opening the file migrates it. */
export function checkDataFile(file: string, schemas: readonly Schema[], { integrity = true } = {}): void {
  const fault =
    statSync(file).size === 0 ? `is damaged: it is empty. ${RESTORE}` : findFault(file, schemas, integrity);
  if (fault) throw new DataFileError(`${file} ${fault}`);
}

function findFault(file: string, schemas: readonly Schema[], integrity: boolean): string | undefined {
  const connection = openReadOnly(file);
  const pragma = (name: string): unknown =>
    (connection.prepare(`PRAGMA ${name}`).raw().get([]) as unknown[] | undefined)?.[0];
  try {
    if (pragma('application_id') !== APPLICATION_ID) {
      return 'is not a Statehouse data file. It was left as it is.';
    }
    const newer = formatFault(connection, schemas);
    if (newer) return `${newer} It was left as it is. Use the newer release of Statehouse that wrote it.`;
    if (!integrity) return undefined;
    const report = String(pragma('quick_check(1)'));
    return report === 'ok' ? undefined : `is damaged: ${report.split('\n').at(-1)}. ${RESTORE}`;
  } catch (error) {
    const { code, message } = error as Error & { code?: string };
    const damaged = /^SQLITE_(CORRUPT|NOTADB|ERROR)/.test(code ?? '');
    return damaged
      ? `is damaged: ${message}. ${RESTORE}`
      : `cannot be read: ${message}. Is the disk full, or the folder closed to this user?`;
  } finally {
    connection.close();
  }
}

/** Builds the file under another name and then renames it, so that a crash never leaves half of one. */
function createDataFile(file: string, schemas: readonly Schema[]): void {
  const draft = `${file}.new`;
  rmSync(draft, { force: true });
  writeFileSync(draft, '', { mode: 0o600 });
  const connection = new Sqlite(draft);
  try {
    connection.exec(
      `PRAGMA journal_mode = MEMORY; PRAGMA application_id = ${APPLICATION_ID}; PRAGMA user_version = 1`,
    );
    migrateSqlite(connection, schemas);
  } finally {
    connection.close();
  }
  moveIntoPlace(draft, file);
}

/** Renames a finished file so that a power cut leaves all of it or none. */
export function moveIntoPlace(draft: string, file: string): void {
  syncToDisk(draft);
  renameSync(draft, file);
  // Windows cannot open a folder.
  if (process.platform !== 'win32') syncToDisk(dirname(file), 'r');
}

function syncToDisk(path: string, flags = 'r+'): void {
  const descriptor = openSync(path, flags);
  try {
    fsyncSync(descriptor);
  } finally {
    closeSync(descriptor);
  }
}
