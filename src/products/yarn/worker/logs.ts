import { execFile } from 'node:child_process';
import { constants } from 'node:fs';
import { type FileHandle, open, readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { LOG_TAIL_BYTES } from '../limits.js';

const NOTE_BYTES = 100;
/** Of a file that is too long, this share of what is kept is its start. */
const HEAD_SHARE = 0.25;

interface Middle {
  readonly start: number;
  readonly end: number;
}

/** A link is not followed, or a container could have the worker read for it what it may not. */
async function withFile<Result>(
  path: string,
  use: (file: FileHandle, size: number) => Promise<Result>,
): Promise<Result | undefined> {
  const file = await open(path, constants.O_RDWR | constants.O_NOFOLLOW).catch(() => undefined);
  try {
    const info = await file?.stat();
    return file && info?.isFile() ? await use(file, info.size) : undefined;
  } finally {
    await file?.close();
  }
}

async function readFrom(file: FileHandle, start: number, length: number): Promise<Buffer> {
  const { buffer, bytesRead } = await file.read(Buffer.alloc(length), 0, length, start);
  return buffer.subarray(0, bytesRead);
}

/** The folder of one container's logs. Commands write there themselves too, as `1><LOG_DIR>/out` does. */
export class Logs {
  constructor(
    readonly folder: string,
    private readonly limitBytes: number,
  ) {}

  /** As Hadoop does, it also looks in a file such as `AppMaster.stderr`. */
  async tails(): Promise<{ stdout: string; stderr: string }> {
    const names = await this.#names();
    const tailOf = async (stream: string): Promise<string> => {
      for (const name of [stream, ...names.filter((name) => name.toLowerCase().includes(stream))]) {
        const tail = await withFile(join(this.folder, name), (file, size) =>
          readFrom(file, Math.max(0, size - LOG_TAIL_BYTES), LOG_TAIL_BYTES),
        );
        if (tail?.length) return tail.toString();
      }
      return '';
    };
    return { stdout: await tailOf('stdout'), stderr: await tailOf('stderr') };
  }

  /** While the container runs. A hole frees the disk, and loses nothing that is being written meanwhile. */
  thin(): Promise<void> {
    return this.#eachTooLong(async (file, { start, end }, path) => {
      const hole = ['--punch-hole', '--offset', `${start}`, '--length', `${end - start}`, path];
      // A file system without holes loses the end instead, and the log goes on from there.
      await promisify(execFile)('fallocate', hole).catch(() => file.truncate(start));
    });
  }

  /** Once nothing writes any more. */
  trim(): Promise<void> {
    return this.#eachTooLong(async (file, { start, end }) => {
      const tail = await readFrom(file, end, this.limitBytes);
      const note = Buffer.from(`\n[${end - start} bytes are left out here, over the worker's --log-limit]\n`);
      await file.truncate(start);
      await file.writev([note, tail], start);
    });
  }

  #names(): Promise<string[]> {
    return readdir(this.folder, { recursive: true }).catch(() => []);
  }

  /** Short files stay whole, and the others share what is left of the limit. */
  async #eachTooLong(cut: (file: FileHandle, middle: Middle, path: string) => Promise<void>): Promise<void> {
    const files: { path: string; size: number }[] = [];
    for (const path of (await this.#names()).map((name) => join(this.folder, name)))
      files.push({ path, size: (await withFile(path, async (_, size) => size)) ?? 0 });
    let left = this.limitBytes;
    for (const [index, { path, size }] of files.sort((a, b) => a.size - b.size).entries()) {
      const share = Math.floor(left / (files.length - index));
      left -= Math.min(size, share);
      if (size <= Math.max(share, NOTE_BYTES)) continue;
      const kept = Math.max(0, share - NOTE_BYTES);
      const start = Math.floor(kept * HEAD_SHARE);
      await withFile(path, (file) => cut(file, { start, end: size - (kept - start) }, path));
    }
  }
}
