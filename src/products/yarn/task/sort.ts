import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { type Block, type ByteRange, blockOf, blocksOf, linesOf, readRange } from './lines.js';
import { type OutputFile, writeFileOf } from './output-file.js';

/** What a string costs in memory besides its characters. */
const BYTES_PER_LINE = 48;
const LINES_PER_BLOCK = 4096;
/** Small enough that modest inputs fill it, so that a task's memory does not grow with its input. */
const BUFFER_BYTES = 16 * 1024 * 1024;
/** What one merge reads ahead, over all its runs. */
const MERGE_BYTES = 256 * 1024;
/** Files that one merge holds open. */
export const MERGE_WIDTH = 64;

/** For each reduce, where its sorted runs lie in a map's file. */
export type RunIndex = [start: number, end: number][][];

/** How records are shared out and sorted. Runs hold sortable lines, which go in the order of their bytes. */
export interface Order {
  partitionOf(record: string, partitions: number): number;
  toSortable(record: string): string;
  fromSortable(block: Block): Block;
}

/** Partitions a map's output, and writes it as sorted runs whenever the buffer is full. */
export class RunWriter {
  readonly index: RunIndex;
  readonly #buffers: string[][];
  #buffered = 0;

  constructor(
    private readonly file: OutputFile,
    private readonly order: Order,
    partitions: number,
    private readonly bufferBytes: number = BUFFER_BYTES,
  ) {
    this.index = Array.from({ length: partitions }, () => []);
    this.#buffers = Array.from({ length: partitions }, () => []);
  }

  /** A combiner's records stay in the `partition` that they came from. */
  async write(block: Block, partition?: number): Promise<void> {
    const partitions = this.#buffers.length;
    for (const record of linesOf(block)) {
      const line = this.order.toSortable(record);
      this.#buffers[partition ?? (partitions === 1 ? 0 : this.order.partitionOf(record, partitions))]?.push(
        line,
      );
      this.#buffered += line.length + BYTES_PER_LINE;
    }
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
  const share = Math.ceil(MERGE_BYTES / runs.length);
  let sources = runs.map((run) => ({ blocks: blocksOf(readRange(run, share)), lines: [] as string[] }));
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
  for (const run of queue) if (!runs.includes(run)) await rm(run.path);
}
