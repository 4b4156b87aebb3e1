import { readFile, stat } from 'node:fs/promises';
import { basename, resolve } from 'node:path';
import { unescape as decodeLeniently } from 'node:querystring';
import { CliError, EXIT } from '../../../../kit/cli/index.js';
import type { Resource } from '../../spec.js';

/** As base64 these leave room in a submission for the rest of it. */
const MAX_SHIPPED_BYTES = 96 * 1024;

export const URL_START = /^[a-z][a-z\d+.-]*:\/\//i;

const SCRIPT_NAME = /\.(sh|bash|awk|sed|py|pl|rb|r)$/i;

/** The kernel and the shell take a byte order mark or a CR as part of a word. Other files are left as they are. */
function runnable(bytes: Buffer, name: string): Buffer {
  const text = bytes.toString('latin1').replace(/^\xef\xbb\xbf/, '');
  if (!text.startsWith('#!') && !SCRIPT_NAME.test(name)) return bytes;
  return Buffer.from(/^[^\n]*\r\n/.test(text) ? text.replaceAll('\r\n', '\n') : text, 'latin1');
}

export interface Shipment {
  readonly resources: Resource[];
  /** The name in the container of each local file, by its whole path here. */
  readonly names: ReadonlyMap<string, string>;
}

export const isFile = async (path: string): Promise<boolean> =>
  (await stat(path).catch(() => undefined))?.isFile() ?? false;

/** A URL is left for the workers to fetch. A local file travels in the submission. */
export async function shipmentOf(files: readonly string[], archives: readonly string[]): Promise<Shipment> {
  const resources: Resource[] = [];
  const names = new Map<string, string>();
  let shipped = 0;
  for (const [index, entry] of [...files, ...archives].map((text) => text.trim()).entries()) {
    const [flag, kind] = index < files.length ? ['--file', {}] : ['--archive', { archive: true }];
    const [, source = entry, rename] = (await isFile(entry)) ? [] : (/^(.*)#([^#/]+)$/s.exec(entry) ?? []);
    if (URL_START.test(source)) {
      const path = URL.canParse(source) ? new URL(source).pathname : source;
      resources.push({
        name: rename ?? (decodeLeniently(basename(path)) || 'download'),
        url: source,
        ...kind,
      });
      continue;
    }
    if (!(await isFile(source)))
      throw new CliError(
        `${flag}: ${source} is not a file. To ship a folder, pack it and use --archive.`,
        EXIT.invalid,
      );
    const name = rename ?? basename(source);
    // Tutorials name one script after `-file` twice, when it is both combiner and reducer.
    if (names.get(resolve(source)) === name) continue;
    names.set(resolve(source), name);
    shipped += (await stat(source)).size;
    if (shipped > MAX_SHIPPED_BYTES) {
      const advice = 'Put large ones where the workers can reach them, and give a file:// or https:// URL.';
      throw new CliError(
        `${flag}: with ${source}, the files are over ${MAX_SHIPPED_BYTES / 1024} KB. ${advice}`,
        EXIT.invalid,
      );
    }
    const content = runnable(await readFile(source), source).toString('base64');
    resources.push({ name, url: `data:;base64,${content}`, ...kind });
  }
  return { resources, names };
}
