import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { type Block, type ByteRange, blockOf, blocksOf, linesOf, readRange } from './lines.js';
import { type OutputFile, writeFileOf } from './output-file.js';

/** What a string costs in memory besides its characters. */
const BYTES_PER_LINE = 48;
const LINES_PER_BLOCK = 4096;
/** Files that one merge holds open. */
export const MERGE_WIDTH = 64;

/** For each reduce, where its sorted runs lie in a map's file. */
export type RunIndex = [start: number, end: number][][];

/** FNV-1a of the key, which is the line up to its first tab. */
export function partitionOf(line: string, partitions: number): number {
  if (partitions === 1) return 0;
  let hash = 0x811c9dc5;
  for (let at = 0; at < line.length; at++) {
    const byte = line.charCodeAt(at);
    if (byte === 0x09) break;
    hash = Math.imul(hash ^ byte, 0x01000193);
  }
  // The low bits of this hash depend on too few of the input's.
  return ((hash ^ (hash >>> 15)) >>> 0) % partitions;
}

/** Partitions a map's output, and writes it as sorted runs whenever the buffer is full. */
export class RunWriter {
  readonly index: RunIndex;
  readonly #buffers: string[][];
  #buffered = 0;

  constructor(
    private readonly file: OutputFile,
    partitions: number,
    private readonly bufferBytes: number,
  ) {
    this.index = Array.from({ length: partitions }, () => []);
    this.#buffers = Array.from({ length: partitions }, () => []);
  }

  async write(block: Block): Promise<void> {
    const lines = linesOf(block);
    for (const line of lines) this.#buffers[partitionOf(line, this.#buffers.length)]?.push(line);
    this.#buffered += block.length + lines.length * BYTES_PER_LINE;
    if (this.#buffered >= this.bufferBytes) await this.spill();
  }

  async spill(): Promise<void> {
    for (const [partition, lines] of this.#buffers.entries()) {
      if (lines.length === 0) continue;
      const start = this.file.size;
      lines.sort();
      for (let at = 0; at < lines.length; at += LINES_PER_BLOCK) {
        await this.file.write(blockOf(lines.slice(at, at + LINES_PER_BLOCK)));
      }
      this.index[partition]?.push([start, this.file.size]);
      lines.length = 0;
    }
    this.#buffered = 0;
  }
}

function countUpTo(lines: readonly string[], bound: string): number {
  let [low, high] = [0, lines.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if ((lines[middle] ?? '') <= bound) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** Holds one block of each run. No unread line is below the least of their last lines, so up to it all can go. */
async function* merge(runs: readonly ByteRange[]): AsyncGenerator<Block> {
  let sources = runs.map((run) => ({ blocks: blocksOf(readRange(run)), lines: [] as string[] }));
  for (;;) {
    for (const source of sources.filter(({ lines }) => lines.length === 0)) {
      const next = await source.blocks.next();
      if (!next.done) source.lines = linesOf(next.value);
    }
    sources = sources.filter(({ lines }) => lines.length > 0);
    if (sources.length === 0) return;
    const [bound = ''] = sources.map(({ lines }) => lines.at(-1)).sort();
    const ready = ([] as string[]).concat(
      ...sources.map(({ lines }) => lines.splice(0, countUpTo(lines, bound))),
    );
    yield blockOf(ready.sort());
  }
}

/** Merges any number of sorted runs, through files in `scratch` if there are too many to open at once. */
export async function* mergeRuns(
  runs: readonly ByteRange[],
  scratch: string,
  onWork: () => void,
): AsyncGenerator<Block> {
  const queue = [...runs];
  for (let round = 0; queue.length > MERGE_WIDTH; round++) {
    const group = queue.splice(0, Math.min(MERGE_WIDTH, queue.length - MERGE_WIDTH + 1));
    const path = join(scratch, `merge-${round}`);
    const end = await writeFileOf(path, async (file) => {
      for await (const block of merge(group)) {
        await file.write(block);
        onWork();
      }
    });
    for (const run of group) if (!runs.includes(run)) await rm(run.path);
    queue.push({ path, start: 0, end });
  }
  yield* merge(queue);
}
