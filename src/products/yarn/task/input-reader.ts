import { exists } from './assignment.js';
import { type Codec, UNPACK } from './codecs.js';
import { type Block, type ByteRange, blocksOf, readRange } from './lines.js';
import { HEAD_BYTES } from './packed-formats.js';
import type { Bytes } from './program.js';

export type Utf16 = 'utf-16le' | 'utf-16be';

export interface InputFile {
  readonly path: string;
  readonly size: number;
  /** Anything but plain text cannot be cut, and goes whole to one map. */
  readonly coding: 'plain' | Codec | Utf16;
  readonly unpackedCoding?: Utf16;
}

/** The lines of a file that begin within a range of its bytes. */
export interface Piece extends InputFile, ByteRange {}

export const isUtf16 = (coding: string | null | undefined): coding is Utf16 =>
  coding === 'utf-16le' || coding === 'utf-16be';

/** Where the first line begins that does not begin before `offset`. */
async function nextLineStart({ path, size }: InputFile, offset: number): Promise<number> {
  if (offset === 0) return 0;
  let at = offset - 1;
  for await (const chunk of readRange({ path, start: at, end: size })) {
    const found = chunk.indexOf(0x0a);
    if (found >= 0) return at + found + 1;
    at += chunk.length;
  }
  return size;
}

async function* unpacked({ path, size, coding }: InputFile): AsyncGenerator<Buffer> {
  const bytes = readRange({ path, start: 0, end: size });
  if (coding === 'plain' || isUtf16(coding)) return yield* bytes;
  try {
    yield* UNPACK[coding](bytes);
  } catch (error) {
    throw new Error(`${path} cannot be unpacked: ${(error as Error).message}`);
  }
}

/** Enough of a file's start to tell its format, unpacked if its coding says so. */
export async function headOf(file: InputFile): Promise<Buffer> {
  let head = Buffer.alloc(0);
  for await (const chunk of unpacked(file)) {
    head = Buffer.concat([head, chunk]);
    if (head.length >= HEAD_BYTES) break;
  }
  return head;
}

async function* asUtf8(bytes: Bytes, coding: Utf16, path: string): AsyncGenerator<Buffer> {
  const decoder = new (await import('@exodus/bytes/encoding-lite.js')).TextDecoder(coding, { fatal: true });
  const convert = (chunk?: Buffer): Buffer => {
    try {
      const text = decoder.decode(chunk, { stream: chunk !== undefined });
      // UTF-32 starts with the same two bytes, and decodes to text with NULs in it.
      if (!text.includes('\0')) return Buffer.from(text);
    } catch (error) {
      if (!(error instanceof TypeError)) throw error;
    }
    throw new Error(`${path} starts as UTF-16 does, but is not UTF-16 text. Save it as UTF-8.`);
  };
  for await (const chunk of bytes) yield convert(chunk);
  yield convert();
}

async function bytesOf(piece: Piece): Promise<Bytes> {
  const { path, coding, unpackedCoding = coding } = piece;
  if (isUtf16(unpackedCoding)) return asUtf8(unpacked(piece), unpackedCoding, path);
  if (coding !== 'plain') return unpacked(piece);
  const [start, end] = [await nextLineStart(piece, piece.start), await nextLineStart(piece, piece.end)];
  return readRange({ path, start, end });
}

const BYTE_ORDER_MARK = /^\xef\xbb\xbf/;

/** Like Hadoop's reader, it drops a byte order mark and the CR of CRLF. */
export async function* readPiece(piece: Piece): AsyncGenerator<Block> {
  if (!(await exists(piece.path)))
    throw new Error(`The input ${piece.path} has gone since the job began, or this worker does not see it.`);
  let isFirst = piece.start === 0;
  for await (const block of blocksOf(await bytesOf(piece))) {
    yield (isFirst ? block.replace(BYTE_ORDER_MARK, '') : block).replaceAll('\r\n', '\n');
    isFirst = false;
  }
}
