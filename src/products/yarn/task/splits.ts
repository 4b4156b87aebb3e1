import { createReadStream } from 'node:fs';
import { open, readdir, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { MAX_MAPS } from '../limits.js';
import { isMissing } from './assignment.js';
import { type Block, type ByteRange, blocksOf, readRange } from './lines.js';
import { HEAD_BYTES, refuseIfPacked } from './packed-formats.js';

const BYTES_PER_MAP = 64 * 1024 * 1024;

export interface InputFile {
  readonly path: string;
  readonly size: number;
  /** Anything but plain text cannot be cut, and goes whole to one map. */
  readonly coding: 'plain' | 'gzip' | 'utf-16le' | 'utf-16be';
}

export interface Plan {
  readonly format: 1;
  readonly maps: number;
  readonly files: readonly InputFile[];
}

/** The lines of a file that begin within a range of its bytes. */
export interface Piece extends InputFile, ByteRange {}

const GZIP_MAGIC = Buffer.of(0x1f, 0x8b);

/** Loaded on demand, since every task is a new process and most inputs are plain. */
const loadDecoder = (): Promise<typeof import('@exodus/bytes/encoding-lite.js')> =>
  import('@exodus/bytes/encoding-lite.js');

async function codingOf(path: string): Promise<InputFile['coding']> {
  const file = await open(path);
  try {
    const { buffer: room, bytesRead } = await file.read(Buffer.alloc(HEAD_BYTES), 0, HEAD_BYTES, 0);
    const buffer = room.subarray(0, bytesRead);
    if (buffer.subarray(0, 2).equals(GZIP_MAGIC)) {
      refuseIfPacked(path, await unpackedHead(path));
      return 'gzip';
    }
    refuseIfPacked(path, buffer);
    const marked = (await loadDecoder()).getBOMEncoding(buffer);
    return marked === 'utf-16le' || marked === 'utf-16be' ? marked : 'plain';
  } finally {
    await file.close();
  }
}

/** A damaged file gives what there is. The map that reads it reports the damage. */
async function unpackedHead(path: string): Promise<Buffer> {
  let head = Buffer.alloc(0);
  try {
    for await (const chunk of bytesOf({ path, coding: 'gzip', size: 0, start: 0, end: 0 })) {
      head = Buffer.concat([head, chunk]);
      if (head.length >= HEAD_BYTES) break;
    }
  } catch {
    return head;
  }
  return head;
}

/** As in Hadoop, names in a folder that start with a dot or an underscore are not input. */
async function* filesAt(path: string): AsyncGenerator<InputFile> {
  const info = await stat(path).catch((error: unknown) => {
    throw isMissing(error) ? new Error(`The input ${path} does not exist.`) : error;
  });
  if (info.isDirectory()) {
    for (const name of (await readdir(path)).sort())
      if (!/^[._]/.test(name)) yield* filesAt(join(path, name));
  } else if (!info.isFile()) throw new Error(`The input ${path} is neither a file nor a folder.`);
  else if (info.size > 0) yield { path, size: info.size, coding: await codingOf(path) };
}

const totalOf = (files: readonly InputFile[]): number => files.reduce((sum, { size }) => sum + size, 0);

export async function makePlan(inputs: readonly string[], asked: number | null): Promise<Plan> {
  const files: InputFile[] = [];
  for (const input of inputs) for await (const file of filesAt(input)) files.push(file);
  const total = totalOf(files);
  return { format: 1, maps: Math.min(asked ?? Math.ceil(total / BYTES_PER_MAP), total, MAX_MAPS), files };
}

/** The files, end to end, are cut into equal shares. These are the parts of one map's share. */
export function piecesOf({ files, maps }: Plan, index: number): Piece[] {
  const total = BigInt(totalOf(files));
  const boundary = (share: number): number => Number((total * BigInt(share)) / BigInt(maps));
  const [from, to] = [boundary(index), boundary(index + 1)];
  const pieces: Piece[] = [];
  let offset = 0;
  for (const file of files) {
    const [start, end] = [Math.max(from - offset, 0), Math.min(to - offset, file.size)];
    offset += file.size;
    if (start >= end) continue;
    if (file.coding === 'plain') pieces.push({ ...file, start, end });
    else if (start === 0) pieces.push({ ...file, start, end: file.size });
  }
  return pieces;
}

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

async function* bytesOf(piece: Piece): AsyncGenerator<Buffer> {
  const { path, coding } = piece;
  if (coding === 'plain') {
    const [start, end] = [await nextLineStart(piece, piece.start), await nextLineStart(piece, piece.end)];
    yield* readRange({ path, start, end });
  } else if (coding === 'gzip') {
    try {
      // Errors reach the reader, so the callback has nothing to do.
      yield* pipeline(createReadStream(path), createGunzip(), () => undefined);
    } catch (error) {
      throw new Error(`${path} cannot be unpacked: ${(error as Error).message}`);
    }
  } else yield* asUtf8(piece);
}

async function* asUtf8(piece: Piece): AsyncGenerator<Buffer> {
  const decoder = new (await loadDecoder()).TextDecoder(piece.coding, { fatal: true });
  const convert = (chunk?: Buffer): Buffer => {
    try {
      const text = decoder.decode(chunk, { stream: chunk !== undefined });
      // UTF-32 starts with the same two bytes, and decodes to text with NULs in it.
      if (!text.includes('\0')) return Buffer.from(text);
    } catch (error) {
      if (!(error instanceof TypeError)) throw error;
    }
    throw new Error(`${piece.path} starts as UTF-16 does, but is not UTF-16 text. Save it as UTF-8.`);
  };
  for await (const chunk of readRange(piece)) yield convert(chunk);
  yield convert();
}

const BYTE_ORDER_MARK = /^\xef\xbb\xbf/;

/** Like Hadoop's reader, it drops a byte order mark and the CR of CRLF. */
export async function* readPiece(piece: Piece): AsyncGenerator<Block> {
  let isFirst = piece.start === 0;
  for await (const block of blocksOf(bytesOf(piece))) {
    yield (isFirst ? block.replace(BYTE_ORDER_MARK, '') : block).replaceAll('\r\n', '\n');
    isFirst = false;
  }
}
