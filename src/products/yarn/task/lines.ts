import { createReadStream } from 'node:fs';

// Text is held as latin1 strings, one character per byte. Any bytes then survive, and JavaScript's
// own order of strings is the order of `LC_ALL=C sort`.

/** Some whole lines, each with its newline. */
export type Block = string;

export type Blocks = AsyncIterable<Block>;

export interface Sink {
  write(block: Block): Promise<void>;
}

/** The user's own text, such as a separator, as the bytes that it has in a file. */
export const asBytes = (text: string): string => Buffer.from(text).toString('latin1');
export const asText = (bytes: string): string => Buffer.from(bytes, 'latin1').toString();

export interface ByteRange {
  readonly path: string;
  readonly start: number;
  readonly end: number;
}

/** A last line without a newline gets one. */
export async function* blocksOf(chunks: AsyncIterable<Buffer>): AsyncGenerator<Block> {
  let partial = '';
  for await (const chunk of chunks) {
    const cut = chunk.lastIndexOf(0x0a) + 1;
    if (cut > 0) {
      yield partial + chunk.toString('latin1', 0, cut);
      partial = '';
    }
    partial += chunk.toString('latin1', cut);
  }
  if (partial !== '') yield `${partial}\n`;
}

export const linesOf = (block: Block): string[] => block.slice(0, -1).split('\n');
export const blockOf = (lines: readonly string[]): Block => `${lines.join('\n')}\n`;

export const eachLine = (block: Block, change: (line: string) => string): Block =>
  blockOf(linesOf(block).map(change));

export async function* eachBlock(blocks: Blocks, change: (block: Block) => Block): AsyncGenerator<Block> {
  for await (const block of blocks) yield change(block);
}

export async function drain(blocks: Blocks, sink: Sink): Promise<void> {
  for await (const block of blocks) await sink.write(block);
}

export function countLines(block: Block): number {
  let lines = 0;
  for (let at = block.indexOf('\n'); at >= 0; at = block.indexOf('\n', at + 1)) lines++;
  return lines;
}

export async function* readRange(
  { path, start, end }: ByteRange,
  highWaterMark?: number,
): AsyncGenerator<Buffer> {
  if (end <= start) return;
  let left = end - start;
  for await (const chunk of createReadStream(path, {
    start,
    end: end - 1,
    highWaterMark,
  }) as AsyncIterable<Buffer>) {
    left -= chunk.length;
    yield chunk;
  }
  if (left > 0) throw new Error(`${path} has become shorter since the job began.`);
}
