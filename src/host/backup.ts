import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { messageOf } from '../base/errors.js';
import { checkDataFile, moveIntoPlace, openReadOnly } from '../store/sqlite/data-file.js';
import { DATA_FILE, DATA_SCHEMAS, KEY_FILE, writeKeyFile } from './data-folder.js';

export interface Backup {
  folder: string;
  bytes: number;
  hasKey: boolean;
}

/**
 * Copies a data folder as of one instant, whether or not a service is using it. The copy is itself
 * a data folder. Run it in a process other than the service's: it blocks until it is done.
 */
export function backUp(options: { data: string; to: string; key: boolean }): Backup {
  const source = resolve(options.data, DATA_FILE);
  const sourceKey = resolve(options.data, KEY_FILE);
  const folder = resolve(options.to);
  if (!existsSync(source))
    throw new Error(`There is no ${source}. Name the service's data folder with --data.`);
  if (existsSync(folder) && (!statSync(folder).isDirectory() || readdirSync(folder).length > 0)) {
    throw new Error(`${folder} exists and is not an empty folder. A backup never overwrites anything.`);
  }

  // A newer release may keep files that this one would leave out. An older format is copied as it is.
  checkDataFile(source, DATA_SCHEMAS, { integrity: false });

  const hasKey = options.key && existsSync(sourceKey);
  const draft = join(folder, `${DATA_FILE}.new`);
  try {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    copyDatabase(source, draft);
    checkDataFile(draft, DATA_SCHEMAS);
    if (hasKey) writeKeyFile(join(folder, KEY_FILE), readFileSync(sourceKey));
    // Last, so that a folder with a data file is a whole backup.
    moveIntoPlace(draft, join(folder, DATA_FILE));
  } catch (error) {
    if (existsSync(draft)) for (const file of [draft, join(folder, KEY_FILE)]) rmSync(file, { force: true });
    throw new Error(`Cannot back up ${source} to ${folder}: ${messageOf(error)}`);
  }
  return { folder, bytes: statSync(join(folder, DATA_FILE)).size, hasKey };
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
