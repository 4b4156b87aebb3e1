import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readdirSync, rmSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { deflateSync, gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { compress as snappy } from 'snappyjs';
import { afterAll, expect, test } from 'vitest';
import { readPiece } from '../../../src/products/yarn/task/input-reader.js';
import { writeFileOf } from '../../../src/products/yarn/task/output-file.js';
import { MERGE_WIDTH, mergeRuns, RunWriter } from '../../../src/products/yarn/task/sort.js';
import { makePlan, type Plan, piecesOf } from '../../../src/products/yarn/task/splits.js';
import { LINE_ORDER } from '../../../src/products/yarn/task/stages.js';
import { temporaryFolder } from '../../support/host/process.js';
import { rulesFor } from '../../support/yarn/rules.js';

const { partitionOf } = LINE_ORDER;
const root = temporaryFolder();
afterAll(() => rmSync(root, { recursive: true }));

function folderWith(files: Record<string, string | Buffer>) {
  const folder = mkdtempSync(join(root, 'in-'));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(join(folder, name, '..'), { recursive: true });
    writeFileSync(join(folder, name), content, 'latin1');
  }
  return folder;
}

async function readAll(plan: Plan) {
  let text = '';
  for (let index = 0; index < plan.maps; index++)
    for (const piece of piecesOf(plan, index)) for await (const block of readPiece(piece)) text += block;
  return text;
}

const line = fc.string({
  unit: fc.constantFrom('a', 'B', ' ', '\t', '\0', '\x7f', '\x80', '\xc3', '\xff'),
  maxLength: 6,
});

test('however the input is split, each line is read once', async () => {
  const file = fc.tuple(fc.array(line, { maxLength: 12 }), fc.constantFrom('\n', '\r\n'), fc.boolean());
  await fc.assert(
    fc.asyncProperty(
      fc.array(file, { maxLength: 3 }),
      fc.integer({ min: 1, max: 16 }),
      fc.constantFrom(undefined, rulesFor()),
      async (files, maps, hadoop) => {
        const contents = files.map(
          ([lines, end, endsInNewline]) => lines.join(end) + (endsInNewline ? end : ''),
        );
        const plan = await makePlan([folderWith({ ...contents } as any)], maps, hadoop);
        const expected = contents.map((text) => text.replaceAll('\r\n', '\n').replace(/[^\n]$/, '$&\n'));
        expect(await readAll(plan)).toBe(expected.join(''));
        if (!hadoop) expect(plan.maps).toBe(Math.min(maps, contents.join('').length));
      },
    ),
    { seed: 4, numRuns: 80 },
  );
});

const TEXT = 'één twee\n字 drie\n';
test.each(
  Object.entries({
    'a byte order mark and CRLF': Buffer.from(`\ufeff${TEXT.replaceAll('\n', '\r\n')}`),
    'no last newline': Buffer.from(TEXT.trimEnd()),
    'UTF-16': Buffer.from(`\ufeff${TEXT}`, 'utf16le'),
    'big-endian UTF-16': Buffer.from(`\ufeff${TEXT}`, 'utf16le').swap16(),
    gzip: gzipSync(TEXT),
    'UTF-16 inside gzip': gzipSync(Buffer.from(`\ufeff${TEXT}`, 'utf16le')),
    zlib: deflateSync(TEXT),
    'several zlib streams': Buffer.concat([
      deflateSync(TEXT.slice(0, 5)),
      deflateSync(''),
      deflateSync(TEXT.slice(5)),
    ]),
  }),
)('a file with %s reads as a clean one', async (_, content) => {
  expect(await readAll(await makePlan([folderWith({ content })], 5))).toBe(
    Buffer.from(TEXT).toString('latin1'),
  );
});

test.each(
  Object.entries({
    'half a surrogate pair': Buffer.from('\ufeffa\ud83d b', 'utf16le'),
    'half its last character': Buffer.from('\ufeffab', 'utf16le').subarray(0, -1),
    'the mark of UTF-32': Buffer.from('fffe0000610000000a000000', 'hex'),
  }),
)('a file that starts as UTF-16 and has %s fails, and is not garbled', async (_, content) => {
  const plan = await makePlan([folderWith({ content })], 1);
  await expect(readAll(plan)).rejects.toThrow(/content starts as UTF-16 does, but is not UTF-16 text/);
});

test('a line longer than a read is kept whole', async () => {
  const text = `${'x'.repeat(300_000)}\nshort\n`;
  expect(await readAll(await makePlan([folderWith({ text })], 7))).toBe(text);
});

test('folders are read in depth, without names that start with a dot or an underscore', async () => {
  const folder = folderWith({ b: 'b', 'a/deep': 'a', _SUCCESS: 'no', '.git/config': 'no', empty: '' });
  expect(await readAll(await makePlan([folder], null))).toBe('a\nb\n');
});

test('an input that has shrunk or is cut short is an error, not less data', async () => {
  const folder = folderWith({ text: 'one\ntwo\n' });
  const plan = await makePlan([folder], 1);
  truncateSync(join(folder, 'text'), 4);
  await expect(readAll(plan)).rejects.toThrow(/has become shorter/);
});

const length = (number: number) => Buffer.from(number.toString(16).padStart(8, '0'), 'hex');
/** Hadoop's framing, with two chunks to a block. */
function inBlocks(text: Buffer, pack: (chunk: Buffer) => Buffer) {
  const parts: Buffer[] = [];
  for (let at = 0; at < text.length; at += 100_000) {
    const block = text.subarray(at, at + 100_000);
    const chunks = [block.subarray(0, 1000), block.subarray(1000)].map(pack);
    parts.push(length(block.length), ...chunks.flatMap((chunk) => [length(chunk.length), chunk]));
  }
  return Buffer.concat(parts);
}
/** An LZ4 block of literals only. */
const lz4 = (chunk: Buffer) =>
  Buffer.concat([
    Buffer.of(0xf0),
    Buffer.alloc((chunk.length - 15) / 255, 255),
    Buffer.of((chunk.length - 15) % 255),
    chunk,
  ]);

const LONG = Buffer.from(fc.sample(fc.uuid(), { seed: 5, numRuns: 8000 }).join('\n').concat('\n'));
test.each(
  Object.entries({
    'a.gz': gzipSync(LONG),
    'a.deflate': deflateSync(LONG),
    'a.snappy': inBlocks(LONG, snappy),
    'a.lz4': inBlocks(LONG, lz4),
  }),
)('%s is unpacked, and is an error if it is cut short', async (name, packed) => {
  const read = async (content: Buffer) => readAll(await makePlan([folderWith({ [name]: content })], 3));
  expect((await read(packed)) === String(LONG)).toBe(true);
  for (const kept of [20, packed.length - 3])
    await expect(read(packed.subarray(0, kept))).rejects.toThrow(`${name} cannot be unpacked`);
});

test.each([
  ['*.txt', 'a b'],
  ['?.{txt,csv}', 'a b c'],
  ['[^a].*', 'b c'],
  ['*', 'x a b c deep'],
  ['*/*', 'deep'],
  ['[1] (copy)', 'x'],
  ['\\[1\\] (*)', 'x'],
])('the glob %s reads %s', async (glob, read) => {
  const files = {
    'a.txt': 'a',
    'b.txt': 'b',
    'c.csv': 'c',
    _SUCCESS: 'no',
    '.a.txt': 'no',
    'd/e': 'deep',
    '[1] (copy)': 'x',
  };
  const folder = folderWith(
    Object.fromEntries(Object.entries(files).map(([name, text]) => [`in [1]/${name}`, text])),
  );
  const text = await readAll(await makePlan([join(folder, 'in [1]', glob)], null));
  expect(text.trim().replaceAll('\n', ' ')).toBe(read);
});

test('a glob that matches nothing is an error, even beside one that matches', async () => {
  const folder = folderWith({ 'a.txt': 'a' });
  await expect(makePlan([`${folder}/*.txt`, `${folder}/*.csv`], null)).rejects.toThrow(
    '*.csv matches nothing',
  );
});

test("by Hadoop's rules each file has its own map, and is cut only if more maps are asked for", async () => {
  const folder = folderWith({ a: 'a\n'.repeat(50), b: 'b\n', c: 'c\n' });
  const mapsFor = async (maps: number | null, properties = {}) =>
    (await makePlan([folder], maps, rulesFor(properties))).maps;
  expect([
    await mapsFor(null),
    await mapsFor(4),
    await mapsFor(4, { 'mapred.min.split.size': '9223372036854775807' }),
  ]).toEqual([3, 6, 3]);
});

async function sortThroughRuns(lines: string[], partitions: number, bufferBytes: number) {
  const scratch = folderWith({});
  const path = join(scratch, 'map');
  let index: RunWriter['index'] = [];
  await writeFileOf(path, async (file) => {
    const writer = new RunWriter(file, LINE_ORDER, partitions, bufferBytes);
    for (let at = 0; at < lines.length; at += 50)
      await writer.write(`${lines.slice(at, at + 50).join('\n')}\n`);
    await writer.spill();
    index = writer.index;
  });
  const parts: string[] = [];
  for (const runs of index) {
    let text = '';
    const ranges = runs.map(([start, end]) => ({ path, start, end }));
    for await (const block of mergeRuns(ranges, scratch, () => {})) text += block;
    parts.push(text);
  }
  return { parts, index, scratch };
}

function systemSort(lines: string[]) {
  const input = Buffer.from(lines.map((text) => `${text}\n`).join(''), 'latin1');
  return execFileSync('sort', { input, env: { ...process.env, LC_ALL: 'C' } }).toString('latin1');
}

test.each([
  { lines: 0, partitions: 2, bufferBytes: 1 },
  { lines: 500, partitions: 3, bufferBytes: 1e9 },
  { lines: 40_000, partitions: 1, bufferBytes: 1_000_000 },
])('each partition is what LC_ALL=C sort gives: %j', async ({ lines: numRuns, partitions, bufferBytes }) => {
  const lines = numRuns === 0 ? [] : fc.sample(line, { seed: 7, numRuns });
  const { parts } = await sortThroughRuns(lines, partitions, bufferBytes);
  expect(parts).toEqual(
    parts.map((_, at) => systemSort(lines.filter((text) => partitionOf(text, partitions) === at))),
  );
});

test('more runs than can be open at once are merged in rounds', async () => {
  const lines = fc.sample(line, { seed: 8, numRuns: 50 * MERGE_WIDTH * 3 });
  const { parts, index, scratch } = await sortThroughRuns(lines, 1, 1);
  expect(index[0]).toHaveLength(MERGE_WIDTH * 3);
  expect(readdirSync(scratch)).toEqual(['map']);
  expect(parts).toEqual([systemSort(lines)]);
});

test('lines with one key go to one reduce, and keys spread evenly', () => {
  const sizes = [0, 0, 0, 0];
  for (let key = 0; key < 4000; key++) {
    const partition = partitionOf(`k${key}`, 4);
    expect(partitionOf(`k${key}\tany\tvalue`, 4)).toBe(partition);
    sizes[partition]!++;
  }
  for (const size of sizes) expect(Math.abs(size - 1000)).toBeLessThan(150);
});

test.each([
  ['a', '\xfd7zXZ\0\0', 'xz'],
  ['a.lz4', '\x04"M\x18', 'LZ4 frame'],
  ['a', 'PK\x03\x04', 'zip'],
  ['a.snappy', '\xff\x06\0\0sNaPpY', 'Snappy frame'],
  ['twice.gz', gzipSync(gzipSync('a\n')), 'gzip'],
  ['a.tgz', gzipSync(`${'a'.padEnd(257, '\0')}ustar`), 'tar'],
])('%s is not read as text when it holds %#', async (name, content, format) => {
  await expect(makePlan([folderWith({ [name]: content })], 1)).rejects.toThrow(
    `${name} holds ${format} data`,
  );
});

test('text that starts as a packed file does is still text', async () => {
  const text = 'BZh9 is a word\nPK\n';
  expect(await readAll(await makePlan([folderWith({ a: text })], 1))).toBe(text);
});
