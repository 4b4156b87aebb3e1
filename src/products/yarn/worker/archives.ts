import { randomUUID } from 'node:crypto';
import { mkdir, rename, rm } from 'node:fs/promises';
import { buffer } from 'node:stream/consumers';
import { readRange } from '../task/lines.js';
import { throughProgram } from '../task/program.js';
import { removeTree } from './folders.js';

const ZIP_MARK = 'PK';

/** Puts a read-only folder in the place of a zip, jar or tar file. Both programs keep entries inside the folder. */
export async function unpackInPlace(path: string): Promise<void> {
  const folder = `${path}.${randomUUID()}`;
  const isZip = String(await buffer(readRange({ path, start: 0, end: ZIP_MARK.length }))) === ZIP_MARK;
  await mkdir(folder);
  try {
    await buffer(
      throughProgram(
        isZip
          ? ['unzip', '-qq', '-o', path, '-d', folder]
          : ['tar', '--no-same-owner', '--no-same-permissions', '-xf', path, '-C', folder],
      ),
    );
    await rm(path);
    await rename(folder, path);
    await buffer(throughProgram(['chmod', '-R', 'a+rx,a-w', path]));
  } catch (error) {
    await removeTree(folder);
    throw new Error(`it cannot be unpacked as a zip, jar or tar file: ${(error as Error).message}`);
  }
}
