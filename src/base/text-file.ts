import { createReadStream } from 'node:fs';
import { EXIT } from './exit-codes.js';

const MAX_FILE_BYTES = 64 * 1024 * 1024;

export class FileError extends Error {
  override readonly name = 'FileError';
  readonly exitCode = EXIT.invalid;
}

const CAUSES: Readonly<Record<string, string>> = {
  ENOENT: 'there is no such file',
  ENOTDIR: 'there is no such file',
  EISDIR: 'it is a folder',
  EACCES: 'permission is denied',
};

export interface TextFileOptions {
  /** The value of the command's `--encoding`. A refusal offers that flag only if this is given. */
  readonly encoding?: string;
  /** Default 64 MiB. */
  readonly maxBytes?: number;
}

/** A text file, with `\n` line ends. The path `-` reads standard input. Throws a `FileError`. */
export async function readTextFile(path: string, options: TextFileOptions = {}): Promise<string> {
  const { encoding, maxBytes = MAX_FILE_BYTES } = options;
  // The decoder takes 30 ms to load, and most commands read no file.
  const { DecodeError, decodeText } = await import('./decode.js');
  try {
    const text = decodeText(await readBytes(path, maxBytes), encoding);
    // A tool that does not know the byte order mark keeps it as text, and may add its own in front.
    return text.replace(/^\uFEFF+/, '').replace(/\r\r?\n|\r/g, '\n');
  } catch (error) {
    const { code = '', message } = error as NodeJS.ErrnoException;
    const example = message.includes('zero byte') ? 'utf-16le or utf-16be' : 'windows-1250';
    const flag = encoding === undefined ? '' : `, or name its encoding, such as --encoding ${example}`;
    const advice = error instanceof DecodeError ? ` Save it as UTF-8${flag}.` : '';
    const source = path === '-' ? 'standard input' : path;
    throw new FileError(`Cannot read ${source}: ${CAUSES[code] ?? message}.${advice}`);
  }
}

async function readBytes(path: string, maxBytes: number): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of path === '-' ? process.stdin : createReadStream(path)) {
    size += chunk.length;
    if (size > maxBytes) throw new Error(`it is over the limit of ${maxBytes} bytes`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}
