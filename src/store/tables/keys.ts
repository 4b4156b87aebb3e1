import { createHash } from 'node:crypto';

// A key holds 512 characters and forbids several, so no text of a user's goes into one as it is.
const STEM_BYTES = 200;

/** Sorts after every character that a key of ours holds. */
export const KEY_END = '~';

/** A short name for any list of texts. */
export function digest(...parts: string[]): string {
  return createHash('sha256').update(JSON.stringify(parts)).digest('hex').slice(0, 32);
}

/** Sixteen characters that sort as the numbers do. */
export function sortableNumber(value: number): string {
  const view = new DataView(new ArrayBuffer(8));
  view.setFloat64(0, value + 0);
  const mask = value < 0 ? 0xffff_ffff_ffff_ffffn : 0x8000_0000_0000_0000n;
  return (view.getBigUint64(0) ^ mask).toString(16).padStart(16, '0');
}

/** A text's stem is its first 200 bytes, in characters that sort as its UTF-8 bytes do. */
export function stem(text: string): string {
  return Buffer.from(text).toString('hex', 0, STEM_BYTES);
}

/** Unique to the text. Long texts with one stem lie together, but in no order: see `inOrder`. */
export function sortableText(text: string): string {
  return Buffer.byteLength(text) < STEM_BYTES ? stem(text) : `${stem(text)}-${digest(text)}`;
}

export function compareText(left: string, right: string): number {
  return Buffer.compare(Buffer.from(left), Buffer.from(right));
}

/** Decodes rows whose keys end in `sortableText`, and sorts those that share a stem. */
export async function* inOrder<Row extends { rowKey: string }, Item>(
  rows: AsyncIterable<Row>,
  decode: (row: Row) => Item,
  textOf: (item: Item) => string,
): AsyncGenerator<Item> {
  const byText = (left: Item, right: Item): number => compareText(textOf(left), textOf(right));
  let run: Item[] = [];
  let runStem: string | undefined;
  for await (const row of rows) {
    const [rowStem, suffix] = row.rowKey.split('-');
    if (rowStem !== runStem) {
      yield* run.sort(byText);
      [run, runStem] = [[], rowStem];
    }
    if (suffix) run.push(decode(row));
    else yield decode(row);
  }
  yield* run.sort(byText);
}
