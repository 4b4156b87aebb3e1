import { readFile, stat } from 'node:fs/promises';
import { basename } from 'node:path';
import { unescape as decodeLeniently } from 'node:querystring';
import { CliError, EXIT } from '../../../../kit/cli/index.js';
import type { Resource } from '../../spec.js';

/** As base64 these leave room in a submission for the rest of it. */
const MAX_SHIPPED_BYTES = 96 * 1024;

/** The kernel takes a byte order mark or a CR as part of the interpreter's name. Other files are left as they are. */
function runnable(bytes: Buffer): Buffer {
  const text = bytes.toString('latin1').replace(/^\xef\xbb\xbf(?=#!)/, '');
  if (!text.startsWith('#!')) return bytes;
  return Buffer.from(/^[^\n]*\r\n/.test(text) ? text.replaceAll('\r\n', '\n') : text, 'latin1');
}

/** A URL is left for the workers to fetch. A local file travels in the submission. */
export async function resourcesFor(given: readonly string[]): Promise<Resource[]> {
  const resources: Resource[] = [];
  let shipped = 0;
  for (const entry of given.map((text) => text.trim())) {
    const isFile = async (path: string): Promise<boolean> =>
      (await stat(path).catch(() => undefined))?.isFile() ?? false;
    const [, source = entry, name] = (await isFile(entry)) ? [] : (/^(.*)#([^#/]+)$/s.exec(entry) ?? []);
    if (/^[a-z][a-z\d+.-]*:\/\//i.test(source)) {
      const path = URL.canParse(source) ? new URL(source).pathname : source;
      resources.push({ name: name ?? (decodeLeniently(basename(path)) || 'download'), url: source });
      continue;
    }
    if (!(await isFile(source))) throw new CliError(`--file: ${source} is not a file.`, EXIT.invalid);
    shipped += (await stat(source)).size;
    if (shipped > MAX_SHIPPED_BYTES) {
      const advice = 'Put large ones where the workers can reach them, and give a file:// or https:// URL.';
      throw new CliError(
        `--file: with ${source}, the files are over ${MAX_SHIPPED_BYTES / 1024} KB. ${advice}`,
        EXIT.invalid,
      );
    }
    const content = runnable(await readFile(source)).toString('base64');
    resources.push({ name: name ?? basename(source), url: `data:;base64,${content}` });
  }
  return resources;
}
