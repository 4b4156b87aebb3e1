import { createReadStream } from 'node:fs';
import { pipeline } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { messageOf } from '../../base/errors.js';
import { EXIT } from '../../base/exit-codes.js';
import { EXPORT_FORMAT, type Item, itemSchema } from '../../features/backup/items.js';
import { CliError } from '../../kit/cli/output.js';

const UNREADABLE: Readonly<Record<string, string>> = {
  ENOENT: 'there is no such file',
  EISDIR: 'it is a folder. One that "statehouse backup" made is run with: statehouse serve --data',
  EACCES: 'this user may not read it',
  Z_BUF_ERROR: 'it is cut short',
  Z_DATA_ERROR: 'it is damaged, or is not in gzip. If you have unpacked it, pack it again',
};

export function badExport(file: string, cause: string): CliError {
  return new CliError(`${file} is not a whole export: ${cause}.`, EXIT.invalid);
}

/** The items of an export, which is JSON Lines in gzip. Each is checked, and given as it was written. */
export async function* readItems(file: string): AsyncGenerator<Item> {
  let number = 0;
  for await (const line of linesOf(file)) {
    number++;
    if (line.trim() === '') continue;
    const item = parsed(line);
    if (itemSchema.safeParse(item).success) yield item as Item;
    else if (Object(item).kind === 'header' && Object(item).format > EXPORT_FORMAT)
      throw new CliError(`A newer release wrote ${file}. Restore it with that release.`, EXIT.invalid);
    else throw badExport(file, `line ${number} is not one of an export`);
  }
}

function parsed(line: string): unknown {
  try {
    return JSON.parse(line);
  } catch {
    return undefined;
  }
}

/** `readline` would also end a line at U+2028, which JSON does not escape. */
async function* linesOf(file: string): AsyncGenerator<string> {
  const text = pipeline(
    createReadStream(file),
    createGunzip({ chunkSize: 256 * 1024 }),
    () => undefined,
  ).setEncoding('utf8');
  let unfinished = '';
  try {
    for await (const chunk of text) {
      const lines = String(chunk).split('\n');
      lines[0] = unfinished + lines[0];
      unfinished = lines.pop() ?? '';
      yield* lines;
    }
  } catch (error) {
    const cause = UNREADABLE[(error as NodeJS.ErrnoException).code ?? ''] ?? messageOf(error);
    throw new CliError(`Cannot read the export ${file}: ${cause}.`, EXIT.invalid);
  }
  yield unfinished;
}
