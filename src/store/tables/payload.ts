import { gunzipSync, gzipSync } from 'node:zlib';

// A property holds 32K characters or 64 KiB of bytes, and a row 1 MiB. Text counts two bytes a character.
const TEXT_LIMIT = 32_000;
const CHUNK_BYTES = 64_000;
// Azurite counts a row's size in base64. 900 KB of JSON, even of random text, compresses to less.
const MAX_BYTES = 780_000;

export type Properties = Record<string, string | Uint8Array>;

/** Escapes U+2028 and U+2029, which Azurite would read as line ends inside a transaction. */
function toJson(value: unknown): string {
  return JSON.stringify(value).replace(/[\u2028\u2029]/g, (end) => `\\u${end.charCodeAt(0).toString(16)}`);
}

/** A JSON value as properties: readable text if it is small, otherwise gzip in chunks. */
export function pack(value: unknown): Properties {
  const json = toJson(value);
  if (json.length <= TEXT_LIMIT) return { json };
  const bytes = gzipSync(json, { level: 1 });
  if (bytes.length > MAX_BYTES) {
    throw new RangeError(
      `A value of ${Buffer.byteLength(json)} bytes is too large to store: the limit is 900 KB.`,
    );
  }
  const chunks: Properties = {};
  for (let index = 0; index * CHUNK_BYTES < bytes.length; index++) {
    chunks[`chunk${index}`] = bytes.subarray(index * CHUNK_BYTES, (index + 1) * CHUNK_BYTES);
  }
  return chunks;
}

export function unpack<Value>(properties: Record<string, unknown>): Value {
  if (typeof properties.json === 'string') return JSON.parse(properties.json);
  const chunks: Uint8Array[] = [];
  while (`chunk${chunks.length}` in properties)
    chunks.push(properties[`chunk${chunks.length}`] as Uint8Array);
  return JSON.parse(gunzipSync(Buffer.concat(chunks)).toString());
}

/** About what the properties add to a request, with bytes in base64 and text escaped once more. */
export function wireBytes(properties: Properties): number {
  let total = 0;
  for (const [name, value] of Object.entries(properties)) {
    total += name.length + 50;
    total += typeof value === 'string' ? Buffer.byteLength(JSON.stringify(value)) : (value.length * 4) / 3;
  }
  return total;
}
