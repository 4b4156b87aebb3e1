import { type Duplex, pipeline, Readable } from 'node:stream';
import { createDeflate, createGunzip, createGzip, createInflate } from 'node:zlib';
import { unpackLz4, unpackSnappy } from './block-codecs.js';
import { type Bytes, throughProgram } from './program.js';

// Errors reach the reader, so the callback has nothing to do.
const through = (bytes: Bytes, stream: Duplex): Bytes =>
  pipeline(Readable.from(bytes), stream, () => undefined);

/** Parts that were joined with `cat` or `getmerge` are several streams, and zlib stops after the first. */
async function* inflateEach(bytes: Bytes): AsyncGenerator<Buffer> {
  const source = bytes[Symbol.asyncIterator]();
  let chunk: Buffer | undefined = (await source.next()).value;
  while (chunk) {
    const inflate = createInflate();
    const feed = async (): Promise<void> => {
      for (let given = 0; chunk; chunk = (await source.next()).value) {
        const piece = chunk;
        await new Promise((resolve) => inflate.write(piece, resolve));
        given += piece.length;
        const unread = given - inflate.bytesWritten;
        if (unread === 0) continue;
        chunk = piece.subarray(-unread);
        break;
      }
      inflate.end();
    };
    const fed = feed().catch((error: Error) => void inflate.destroy(error));
    yield* inflate;
    await fed;
  }
}

/** Every codec that Hadoop ships. */
export const UNPACK = {
  gzip: (bytes: Bytes): Bytes => through(bytes, createGunzip()),
  zlib: inflateEach,
  bzip2: (bytes: Bytes): Bytes => throughProgram(['bzip2', '-dc'], bytes),
  Zstandard: (bytes: Bytes): Bytes => throughProgram(['zstd', '-dcq'], bytes),
  Snappy: unpackSnappy,
  LZ4: unpackLz4,
} as const;
export type Codec = keyof typeof UNPACK;

export const PACK = {
  gzip: { ending: '.gz', pack: (bytes: Bytes): Bytes => through(bytes, createGzip()) },
  zlib: { ending: '.deflate', pack: (bytes: Bytes): Bytes => through(bytes, createDeflate()) },
  bzip2: { ending: '.bz2', pack: (bytes: Bytes): Bytes => throughProgram(['bzip2', '-c'], bytes) },
  Zstandard: { ending: '.zst', pack: (bytes: Bytes): Bytes => throughProgram(['zstd', '-cq'], bytes) },
} as const;
