// biome-ignore-all lint/suspicious/noControlCharactersInRegex: these are the marks of binary formats

import { type Codec, UNPACK } from './codecs.js';

/** As much of a file as the patterns below look at. */
export const HEAD_BYTES = 262;

/** By their first bytes, read as Latin-1, or by their names if they have no mark. */
const FORMATS: readonly (readonly [name: string, start: RegExp | undefined, ending?: RegExp])[] = [
  ['bzip2', /^BZh[1-9](1AY&SY|\x17rE8P\x90)/],
  ['xz', /^\xfd7zXZ\0/],
  ['Zstandard', /^(\(\xb5\/\xfd|[P-_]\*M\x18)/],
  ['LZ4 frame', /^(\x04"M|\x02!L)\x18/],
  ['LZ4', undefined, /\.lz4$/i],
  ['zip', /^PK(\x03\x04|\x05\x06|\x07\x08)/],
  ['7z', /^7z\xbc\xaf'\x1c/],
  ['RAR', /^Rar!\x1a\x07/],
  ['compress', /^\x1f[\x9d\xa0]/],
  ['lzip', /^LZIP\x01/],
  ['LZMA', /^\]\0\0/, /\.lzma$/i],
  ['LZO', /^\x89LZO\0/, /\.lzo(_deflate)?$/i],
  ['Snappy frame', /^(\xff\x06\0\0sNaPpY|\x82SNAPPY)/, /\.sz$/i],
  ['Snappy', undefined, /\.snappy$/i],
  ['zlib', /^x[\x01\x9c]/, /\.(deflate|zz|zlib)$/i],
  ['Brotli', undefined, /\.br$/i],
  ['gzip', /^\x1f\x8b/],
  ['tar', /^.{257}ustar/s],
  ['SequenceFile', /^SEQ[\x01-\x06]/],
  ['Parquet', /^PAR1\x15/],
  ['Avro', /^Obj\x01/],
  ['ORC', undefined, /\.orc$/i],
];

const isCodec = (format: string): format is Codec => Object.hasOwn(UNPACK, format);

/** A mark says more than a name. */
function formatOf(head: Buffer, name: string): string | undefined {
  const text = head.toString('latin1', 0, HEAD_BYTES);
  return (FORMATS.find(([, start]) => start?.test(text)) ??
    FORMATS.find(([, , ending]) => ending?.test(name)))?.[0];
}

/** Read as lines, such a file would give a wrong result and no error. */
const refusal = (path: string, format: string): Error =>
  new Error(`${path} holds ${format} data, not lines of text. Unpack it first.`);

/** Nothing for a file that is not packed. Throws for a format that Hadoop's text reader lacks too. */
export function codecOf(path: string, head: Buffer): Codec | undefined {
  const format = formatOf(head, path);
  if (format === undefined || isCodec(format)) return format;
  throw refusal(path, format);
}

/** `head` is the start of the file once it is unpacked. */
export function refuseIfPackedTwice(path: string, head: Buffer): void {
  const format = formatOf(head, path.replace(/\.\w+$/, ''));
  if (format) throw refusal(path, format);
}
