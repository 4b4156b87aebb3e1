import { readdir, stat } from 'node:fs/promises';
import { basename, dirname, join, relative } from 'node:path';
import { exists } from './assignment.js';
import { headOf, type InputFile, isUtf16, type Utf16 } from './input-reader.js';
import { codecOf, refuseIfPackedTwice } from './packed-formats.js';

/** As in Hadoop, names that start with a dot or an underscore are not input. */
const isShown = (name: string): boolean => !/^[._]/.test(name);

async function utf16Of(head: Buffer): Promise<Utf16 | undefined> {
  const marked = (await import('@exodus/bytes/encoding-lite.js')).getBOMEncoding(head);
  return isUtf16(marked) ? marked : undefined;
}

async function describe(path: string, size: number): Promise<InputFile> {
  const head = await headOf({ path, size, coding: 'plain' });
  const codec = codecOf(path, head);
  if (!codec) return { path, size, coding: (await utf16Of(head)) ?? 'plain' };
  const unpacked = await headOf({ path, size, coding: codec });
  refuseIfPackedTwice(path, unpacked);
  return { path, size, coding: codec, unpackedCoding: await utf16Of(unpacked) };
}

async function* filesAt(path: string): AsyncGenerator<InputFile> {
  if (!(await exists(path, stat))) throw new Error(`The input ${path} does not exist.`);
  const info = await stat(path);
  if (info.isDirectory()) {
    for (const name of (await readdir(path)).filter(isShown).sort()) yield* filesAt(join(path, name));
  } else if (!info.isFile()) throw new Error(`The input ${path} is neither a file nor a folder.`);
  else if (info.size > 0) yield await describe(path, info.size);
}

/** Whatever part of a path exists is a name and no pattern, so that `[` or `*` in a folder's name stays text. */
async function matchesOf(input: string): Promise<string[]> {
  if (!/[*?[{\\]/.test(input) || (await exists(input))) return [input];
  let cwd = dirname(input);
  while (!(await exists(cwd))) cwd = dirname(cwd);
  const { glob } = await import('glob');
  // Hadoop has no `**` and no `+(…)`.
  const found = await glob(relative(cwd, input), { cwd, absolute: true, noglobstar: true, noext: true });
  const matches = found.filter((path) => isShown(basename(path))).sort();
  if (matches.length === 0) throw new Error(`The input ${input} matches nothing.`);
  return matches;
}

/** The files that paths, folders and globs name, without the empty ones. */
export async function listInput(inputs: readonly string[]): Promise<InputFile[]> {
  const files: InputFile[] = [];
  for (const input of inputs)
    for (const path of await matchesOf(input)) for await (const file of filesAt(path)) files.push(file);
  return files;
}
