import { asBytes, type Block, type Blocks } from '../lines.js';

/** Hadoop's StreamXmlRecordReader: the text from each `begin` through its `end`, followed by `after`. */
export async function* xmlRecords(
  blocks: Blocks,
  marks: { readonly begin: string; readonly end: string },
  after: string,
): AsyncGenerator<Block> {
  const [begin, end] = [asBytes(marks.begin), asBytes(marks.end)];
  let record: string | undefined;
  for await (const block of blocks) {
    let finished = '';
    for (let at = 0; at < block.length; ) {
      const mark = record === undefined ? begin : end;
      const found = block.indexOf(mark, at);
      const next = found < 0 ? block.length : found + mark.length;
      if (record === undefined) record = found < 0 ? undefined : begin;
      else if (found < 0) record += block.slice(at);
      else {
        finished += record + block.slice(at, next) + after;
        record = undefined;
      }
      at = next;
    }
    if (finished !== '') yield finished;
  }
  if (record !== undefined)
    throw new Error(`The input ends inside a record: its last ${marks.begin} has no ${marks.end}.`);
}
