import { randomBytes } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { messageOf } from '../base/errors.js';
import type { Schema } from '../store/migrations/sqlite-runner.js';
import { moveIntoPlace } from '../store/sqlite/data-file.js';
import { STORE_SCHEMA } from '../store/sqlite/schema.js';
import { ENGINE_SCHEMA } from './engine/schema.js';
import { type Lock, lockFile } from './file-lock.js';

export const DATA_FILE = 'statehouse.db';
export const KEY_FILE = 'encryption.key';
/** In a backup's folder from its first moment until its last. */
export const UNFINISHED_FILE = 'backup.unfinished';
const LOCK_FILE = 'statehouse.lock';

/** The store and the engine share the data file, so that one fsync covers the writes of both. */
export const DATA_SCHEMAS: readonly Schema[] = [STORE_SCHEMA, ENGINE_SCHEMA];

/** Creates the folder if need be, and locks it. */
export function lockDataFolder(folder: string): Lock {
  let lock: Lock | undefined;
  try {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    lock = lockFile(join(folder, LOCK_FILE));
  } catch (error) {
    throw new Error(`Cannot use ${folder} as the data folder: ${messageOf(error)}`);
  }
  if (lock) return lock;
  throw new Error(
    `Another Statehouse process is using ${folder}. Stop it, or choose another folder with --data.`,
  );
}

/** Such a folder has no data file, so it would be served as a new, empty service. */
export function refuseUnfinishedBackup(folder: string): void {
  if (!isUnfinishedBackup(folder)) return;
  throw new Error(
    `${folder} is a backup that was interrupted, and holds no usable data. Use another backup, or run "statehouse backup" into this folder again.`,
  );
}

export function isUnfinishedBackup(folder: string): boolean {
  const has = (file: string): boolean => existsSync(join(folder, file));
  // 0.1.0 left only its draft. A service that is creating its file has the same, but has taken the lock first.
  return !has(DATA_FILE) && (has(UNFINISHED_FILE) || (has(`${DATA_FILE}.new`) && !has(LOCK_FILE)));
}

/** The keys in a key file, which may hold one a line. */
export function readKeyFile(file: string): string[] {
  const keys = readFileSync(file, 'utf8')
    .split(/[\s,]+/)
    .filter(Boolean);
  if (keys.length === 0 || keys.some((key) => Buffer.from(key, 'base64').length !== 32)) {
    throw new Error(`${file} is damaged: it must hold base64 keys of 32 bytes. Restore it from a backup.`);
  }
  return keys;
}

/** The folder's keys, as `STATEHOUSE_ENCRYPTION_KEY` takes them. */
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
  return readKeyFile(file).join(',');
}

export function writeKeyFile(file: string, content: string | Buffer): void {
  writeFileSync(`${file}.new`, content, { mode: 0o600 });
  moveIntoPlace(`${file}.new`, file);
}
