import { existsSync, mkdirSync, readdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { messageOf } from '../base/errors.js';
import { idOf } from '../base/secrets.js';
import { KEY_RECORD, keyRecordSchema } from '../store/key-record.js';
import { checkDataFile, moveIntoPlace, openReadOnly } from '../store/sqlite/data-file.js';
import {
  DATA_FILE,
  DATA_SCHEMAS,
  isUnfinishedBackup,
  KEY_FILE,
  readKeyFile,
  refuseUnfinishedBackup,
  UNFINISHED_FILE,
  writeKeyFile,
} from './data-folder.js';

export interface Backup {
  folder: string;
  bytes: number;
  hasKey: boolean;
  /** The ids of the keys that the data may need, and that the copy lacks. */
  missingKeys: string[];
}

/**
 * Copies a data folder as of one instant, whether or not a service is using it. The copy is itself
 * a data folder. Run it in a process other than the service's: it blocks until it is done.
 */
export function backUp(options: { data: string; to: string; key: boolean }): Backup {
  const source = resolve(options.data, DATA_FILE);
  const sourceKey = resolve(options.data, KEY_FILE);
  const folder = resolve(options.to);
  refuseUnfinishedBackup(resolve(options.data));
  if (!existsSync(source))
    throw new Error(`There is no ${source}. Name the service's data folder with --data.`);
  const isUsed = existsSync(folder) && (!statSync(folder).isDirectory() || readdirSync(folder).length > 0);
  if (isUsed && !isUnfinishedBackup(folder)) {
    throw new Error(`${folder} exists and is not an empty folder. A backup never overwrites anything.`);
  }

  // A newer release may keep files that this one would leave out. An older format is copied as it is.
  checkDataFile(source, DATA_SCHEMAS, { integrity: false });

  const [draft, marker] = [join(folder, `${DATA_FILE}.new`), join(folder, UNFINISHED_FILE)];
  try {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    writeFileSync(marker, '');
    for (const left of [`${draft}-journal`, join(folder, KEY_FILE)]) rmSync(left, { force: true });
    copyDatabase(source, draft);
    checkDataFile(draft, DATA_SCHEMAS);
    const needed = keysInUse(draft);
    const keys = options.key && existsSync(sourceKey) ? currentKeys(readKeyFile(sourceKey), needed) : [];
    if (keys.length > 0) writeKeyFile(join(folder, KEY_FILE), `${keys.join('\n')}\n`);
    // Last, so that a folder with a data file is a whole backup.
    moveIntoPlace(draft, join(folder, DATA_FILE));
    rmSync(marker);
    const missingKeys = needed?.filter((id) => !keys.map(keyId).includes(id)) ?? [];
    return { folder, bytes: statSync(join(folder, DATA_FILE)).size, hasKey: keys.length > 0, missingKeys };
  } catch (error) {
    if (existsSync(draft)) for (const file of [draft, join(folder, KEY_FILE)]) rmSync(file, { force: true });
    throw new Error(`Cannot back up ${source} to ${folder}: ${messageOf(error)}`);
  }
}

function keyId(key: string): string {
  return idOf(Buffer.from(key, 'base64'));
}

/** A file that lacks the key which now seals has been retired by STATEHOUSE_ENCRYPTION_KEY. */
function currentKeys(keys: string[], inUse: readonly string[] | undefined): string[] {
  if (!inUse) return keys;
  return keys.some((key) => keyId(key) === inUse[0]) ? keys.filter((key) => inUse.includes(keyId(key))) : [];
}

/** Undefined for data that only 0.1.0 has opened. */
function keysInUse(file: string): string[] | undefined {
  const connection = openReadOnly(file);
  try {
    const select = connection.prepare('SELECT json FROM records WHERE collection = ? AND key = ?').raw();
    const row = select.get([...KEY_RECORD]) as [string] | undefined;
    return row && keyRecordSchema.parse(JSON.parse(row[0])).inUse;
  } finally {
    connection.close();
  }
}

/** Copies in one read transaction, so the copy is consistent and no writer is blocked. */
function copyDatabase(source: string, target: string): void {
  writeFileSync(target, '', { mode: 0o600 });
  const connection = openReadOnly(source);
  try {
    connection.prepare('VACUUM INTO ?').run([target]);
  } finally {
    connection.close();
  }
}
