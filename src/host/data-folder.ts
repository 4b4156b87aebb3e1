import { randomBytes } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'libsql';
import { messageOf } from '../base/errors.js';
import type { Schema } from '../store/migrations/sqlite-runner.js';
import { moveIntoPlace } from '../store/sqlite/data-file.js';
import { STORE_SCHEMA } from '../store/sqlite/schema.js';
import { ENGINE_SCHEMA } from './engine/schema.js';

export const DATA_FILE = 'statehouse.db';
export const KEY_FILE = 'encryption.key';
const LOCK_FILE = 'statehouse.lock';

/** The store and the engine share the data file, so that one fsync covers the writes of both. */
export const DATA_SCHEMAS: readonly Schema[] = [STORE_SCHEMA, ENGINE_SCHEMA];

/**
 * Creates the folder if need be, and locks it. The operating system holds the lock for this process,
 * and releases it even after a crash.
 */
export function lockDataFolder(folder: string): { release(): void } {
  let lock: Sqlite.Database | undefined;
  try {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    lock = new Sqlite(join(folder, LOCK_FILE));
    lock.exec('PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE');
  } catch (error) {
    lock?.close();
    if ((error as { code?: string }).code === 'SQLITE_BUSY') {
      throw new Error(
        `Another Statehouse process is using ${folder}. Stop it, or choose another folder with --data.`,
      );
    }
    throw new Error(`Cannot use ${folder} as the data folder: ${messageOf(error)}`);
  }
  return { release: () => void lock.close() };
}

/** The folder's keys, as `STATEHOUSE_ENCRYPTION_KEY` takes them. The file may hold one a line. */
export function readOrCreateKeys(folder: string): string {
  const file = join(folder, KEY_FILE);
  if (!existsSync(file)) {
    // A new key would start the service with every stored password unreadable.
    if (existsSync(join(folder, DATA_FILE))) {
      throw new Error(
        `${folder} holds data but no ${KEY_FILE}. Put that file back, or set STATEHOUSE_ENCRYPTION_KEY to the key ` +
          'that the data was written with.',
      );
    }
    writeKeyFile(file, `${randomBytes(32).toString('base64')}\n`);
  }
  const keys = readFileSync(file, 'utf8')
    .split(/[\s,]+/)
    .filter(Boolean);
  if (keys.length === 0 || keys.some((key) => Buffer.from(key, 'base64').length !== 32)) {
    throw new Error(`${file} is damaged: it must hold base64 keys of 32 bytes. Restore it from a backup.`);
  }
  return keys.join(',');
}

export function writeKeyFile(file: string, content: string | Buffer): void {
  writeFileSync(`${file}.new`, content, { mode: 0o600 });
  moveIntoPlace(`${file}.new`, file);
}
