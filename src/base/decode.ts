import { getBOMEncoding, labelToName, TextDecoder } from '@exodus/bytes/encoding.js';
import { quote } from './text.js';

// Node's own TextDecoder reads windows-1252 as Latin-1, so this uses one that follows the Encoding standard.

/** The message names the cause and the line, and never quotes the text, which may hold a secret. */
export class DecodeError extends Error {
  override readonly name = 'DecodeError';
}

/**
 * Reads bytes in the encoding that their byte order mark names, or without a mark in the given one.
 * It never guesses: the same bytes are valid, and different text, in many older encodings.
 */
export function decodeText(bytes: Uint8Array, encoding = 'utf-8'): string {
  const named = labelToName(encoding);
  if (named === null || named === 'replacement')
    throw new DecodeError(`${quote(encoding)} is not a supported encoding`);
  const used = getBOMEncoding(bytes) ?? named;
  try {
    const text = new TextDecoder(used, { fatal: true }).decode(bytes);
    if (!text.includes('\0')) return text;
  } catch (error) {
    if (!(error instanceof TypeError)) throw error;
  }
  throw new DecodeError(causeOfFailure(bytes, used));
}

function causeOfFailure(bytes: Uint8Array, encoding: string): string {
  const damaged = new TextDecoder(encoding).decode(bytes);
  const lineOf = (character: string): number =>
    damaged.slice(0, damaged.indexOf(character)).split(/\r*\n|\r/).length;
  return damaged.includes('\0')
    ? `line ${lineOf('\0')} has a zero byte, so it is not text, or is UTF-32, or UTF-16 without a byte order mark`
    : `line ${lineOf('\ufffd')} is not valid ${labelToName(encoding)}`;
}

/** The `charset` parameter of a Content-Type header. */
export function charsetOf(contentType = ''): string | undefined {
  return /;\s*charset\s*=\s*"?([^\s";,]+)/i.exec(contentType)?.[1];
}
