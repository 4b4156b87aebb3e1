import type { Bytes } from './program.js';

// Hadoop frames Snappy and LZ4 in its own way: a block's unpacked length, then packed chunks that add up to it,
// each after its own length.

const LENGTH_BYTES = 4;
/** Hadoop's buffers are 256 KB by default. A length far beyond that is another format, or damage. */
const LARGEST_BLOCK = 64 * 1024 * 1024;

type Unpack = (chunk: Buffer, most: number) => Buffer;

async function* unpackBlocks(bytes: Bytes, unpack: Unpack): AsyncGenerator<Buffer> {
  let pending = Buffer.alloc(0);
  let owed = 0;
  for await (const more of bytes) {
    pending = Buffer.concat([pending, more]);
    while (pending.length >= LENGTH_BYTES) {
      const length = pending.readUInt32BE();
      if (length > LARGEST_BLOCK) throw new Error("it is not in Hadoop's block format");
      const end = owed === 0 ? LENGTH_BYTES : LENGTH_BYTES + length;
      if (pending.length < end) break;
      if (owed === 0) owed = length;
      else {
        const chunk = unpack(pending.subarray(LENGTH_BYTES, end), owed);
        owed -= chunk.length;
        yield chunk;
      }
      pending = pending.subarray(end);
    }
  }
  if (owed > 0 || pending.length > 0) throw new Error('it is cut short');
}

export async function* unpackSnappy(bytes: Bytes): AsyncGenerator<Buffer> {
  yield* unpackBlocks(bytes, (await import('snappyjs')).uncompress);
}

export async function* unpackLz4(bytes: Bytes): AsyncGenerator<Buffer> {
  const { decompressBlock } = await import('lz4js');
  yield* unpackBlocks(bytes, (chunk, most) => {
    const room = Buffer.alloc(most);
    const length = decompressBlock(chunk, room, 0, chunk.length, 0);
    if (length > most) throw new Error('a block is damaged');
    return room.subarray(0, length);
  });
}
