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

/** A text file however it was saved, with `\n` line ends. The path `-` reads standard input. */
export async function readTextFile(path: string, maxBytes = MAX_FILE_BYTES): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of path === '-' ? process.stdin : createReadStream(path)) {
      size += chunk.length;
      if (size > maxBytes) throw new Error(`it is over the limit of ${maxBytes} bytes`);
      chunks.push(chunk);
    }
    return decodeSavedText(Buffer.concat(chunks));
  } catch (error) {
    const { code = '', message } = error as NodeJS.ErrnoException;
    throw new FileError(`Cannot read ${path === '-' ? 'standard input' : path}: ${CAUSES[code] ?? message}.`);
  }
}

/** UTF-8 or UTF-16, with or without a byte order mark, and failing those Windows-1252. */
export function decodeSavedText(bytes: Uint8Array): string {
  const text = decode(bytes);
  if (text.includes('\0')) throw new Error('it is not text');
  return text.replace(/^\uFEFF+/, '').replace(/\r\r?\n|\r/g, '\n');
}

function decode(bytes: Uint8Array): string {
  const [first, second] = bytes;
  if ((first === 0xff && second === 0xfe) || (first && second === 0)) return strictly('utf-16le', bytes);
  if ((first === 0xfe && second === 0xff) || (first === 0 && second)) return strictly('utf-16be', bytes);
  try {
    return strictly('utf-8', bytes);
  } catch (error) {
    // Text that is partly UTF-8 is damaged, and another encoding would only garble the rest.
    if (/[^\0-\x7f\ufffd]/.test(Buffer.from(bytes).toString())) throw error;
    // Streaming avoids a shortcut in Node 20 to 22 that reads Windows-1252 as Latin-1.
    return new TextDecoder('windows-1252').decode(bytes, { stream: true });
  }
}

function strictly(encoding: string, bytes: Uint8Array): string {
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch {
    throw new Error(`it is not valid ${encoding.toUpperCase()}; save it as UTF-8`);
  }
}
