import { FileError, readTextFile } from '../../../../../kit/cli/index.js';
import type { Source } from '../entry.js';
import { readCsv } from './csv.js';
import { readDocument } from './document.js';
import { readIronic } from './ironic.js';

/** A URL is a running Ironic. A file's kind is told by its name, and failing that by how it begins. */
export async function readSource(
  source: string,
  env: NodeJS.ProcessEnv,
  encoding = 'utf-8',
): Promise<Source> {
  if (/^https?:\/\//i.test(source)) {
    if (encoding !== 'utf-8') throw new FileError('--encoding goes with a file, not with a URL.');
    return readIronic(source, env);
  }
  if (/\.(xlsx?|xlsm|ods|numbers)$/i.test(source))
    throw new FileError(`${source} is a workbook. Save it as CSV first.`);
  // A fence pasted from a page leaves an empty line, so that the numbers of rows and lines hold.
  const text = (await readTextFile(source, { encoding })).replace(/^```\w*$/gm, '');
  if (text.trim() === '') throw new FileError(`${source === '-' ? 'Standard input' : source} is empty.`);
  if (/\.[ct]sv$/i.test(source)) return readCsv(text);
  const isDocument =
    /\.(json|ya?ml)$/i.test(source) ||
    /^\s*[[{]/.test(text) ||
    /^(---|nodes:|chassis:|- \w+:| +driver(_info)?:)/m.test(text);
  return isDocument ? readDocument(text) : readCsv(text);
}
