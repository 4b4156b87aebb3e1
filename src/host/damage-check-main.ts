import { messageOf } from '../base/errors.js';
import { checkDataFile } from '../store/sqlite/data-file.js';
import { DATA_SCHEMAS } from './data-folder.js';

// See damage-check.ts.

try {
  checkDataFile(process.argv[2] ?? '', DATA_SCHEMAS);
} catch (error) {
  process.send?.(messageOf(error));
}
