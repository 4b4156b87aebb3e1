import { randomUUID } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { mkdir, rename, rm, stat, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Files } from './files.js';

const CHUNK_BYTES = 256 * 1024;

/** For a folder that only this process uses. It is made at the first write. */
export function filesInFolder(folder: string): Files {
  const drafts = join(folder, '.drafts');
  const pathOf = (name: string): string => join(folder, encodeURIComponent(name).replace(/^\./, '%2E'));
  let cleared: Promise<void> | undefined;
  return {
    async write(name, content): Promise<void> {
      cleared ??= rm(drafts, { recursive: true, force: true });
      await cleared;
      await mkdir(drafts, { recursive: true, mode: 0o700 });
      const draft = join(drafts, randomUUID());
      try {
        await writeFile(draft, content, { flush: true });
        await rename(draft, pathOf(name));
      } finally {
        await rm(draft, { force: true });
      }
    },
    size: (name) =>
      stat(pathOf(name)).then(
        ({ size }) => size,
        (error: NodeJS.ErrnoException) => (error.code === 'ENOENT' ? undefined : Promise.reject(error)),
      ),
    async *read(name, start, length): AsyncIterable<Uint8Array> {
      if (length > 0)
        yield* createReadStream(pathOf(name), { start, end: start + length - 1, highWaterMark: CHUNK_BYTES });
    },
    delete: (name) => rm(pathOf(name), { force: true }),
  };
}
