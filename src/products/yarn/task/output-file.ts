import { open } from 'node:fs/promises';
import type { Block, Sink } from './lines.js';

export interface OutputFile extends Sink {
  readonly size: number;
}

/** Gives the file's size once it is on disk, where it has to be before a task may claim success. */
export async function writeFileOf(path: string, fill: (file: OutputFile) => Promise<void>): Promise<number> {
  const handle = await open(path, 'w');
  const file = {
    size: 0,
    async write(block: Block): Promise<void> {
      file.size += block.length;
      await handle.writeFile(block, 'latin1');
    },
  };
  try {
    await fill(file);
    await handle.sync();
    return file.size;
  } finally {
    await handle.close();
  }
}
