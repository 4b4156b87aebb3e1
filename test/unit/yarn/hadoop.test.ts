import { execFileSync } from 'node:child_process';
import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { fillCommand, fillVariables } from '../../../src/products/yarn/placeholders.js';
import { aggregate } from '../../../src/products/yarn/task/hadoop/aggregate.js';
import { keyOrder } from '../../../src/products/yarn/task/hadoop/key-order.js';
import { pack, unpack } from '../../../src/products/yarn/task/hadoop/pairs.js';
import { xmlRecords } from '../../../src/products/yarn/task/hadoop/xml-records.js';
import { readJob, rulesFor } from '../../support/yarn/rules.js';

const COMPARATOR = { 'mapreduce.job.output.key.comparator.class': 'KeyFieldBasedComparator' };
const SORT = 'mapreduce.partition.keycomparator.options';
const bytes = fc.string({
  unit: fc.constantFrom('a', '\0', '\x01', '\x02', '\t', ' ', '\xff'),
  maxLength: 4,
});

test('records sort by their keys, whatever bytes those hold, and give them back', () => {
  fc.assert(
    fc.property(bytes, bytes, bytes, bytes, (key, value, otherKey, otherValue) => {
      expect(unpack(pack(key, value))).toEqual([key, value]);
      if (key !== otherKey) expect(pack(key, value) < pack(otherKey, otherValue)).toBe(key < otherKey);
    }),
    { seed: 1, numRuns: 2000 },
  );
});

const number = fc.stringMatching(/^ ?-?[019]{0,3}(\.[05]{0,2})?x?$/).filter(Boolean);
const field = fc.oneof(
  number,
  fc.constantFrom('a', 'ab', 'B', '\xe9', '12345678901234567890123', '12345678901234567890124'),
);

test.each([
  '-k2,2nr',
  '-k1,1 -k2,2n',
  '-k3,3r -k1,1n',
  '-n',
  '-k2',
  '-k1.1,1.1r -k2,3',
  '-k 2,2 -r',
  '-k2n,2r',
])('keys under %s go as sort puts them', (options) => {
  const keys = fc
    .sample(fc.tuple(field, field, field), { seed: 2, numRuns: 600 })
    .map((key) => key.join('\t'));
  const order = keyOrder(rulesFor({ ...COMPARATOR, [SORT]: options, 'stream.num.map.output.key.fields': 3 }));
  const sorted = order.fromSortable(
    `${keys
      .map((key) => order.toSortable(pack(key, '')))
      .sort()
      .join('\n')}\n`,
  );
  // Ties go by the whole key, in the direction of the last field.
  const ties = options.endsWith('r') && !options.includes(' -r') ? ['-k1r'] : [];
  const expected = execFileSync('sort', ['-t', '\t', ...options.split(' '), ...ties], {
    input: Buffer.from(keys.join('\n'), 'latin1'),
    env: { ...process.env, LC_ALL: 'C' },
  });
  expect(sorted.replaceAll('\0', '')).toBe(expected.toString('latin1'));
});

test("a key goes to the part that Java's hash gives it", () => {
  const byFields = {
    'mapred.partitioner.class': 'KeyFieldBasedPartitioner',
    'map.output.key.field.separator': '.',
  };
  const hashOf = (key: string, properties = {}) =>
    keyOrder(rulesFor(properties)).partitionOf(pack(key, 'x'), 2 ** 31);
  expect(hashOf('ab')).toBe((31 + 97) * 31 + 98);
  expect(hashOf('\xff')).toBe(31 - 1);
  expect(hashOf('z.ab.y', { ...byFields, 'mapred.text.key.partitioner.options': '-k2,2' })).toBe(
    97 * 31 + 98,
  );
  expect(hashOf('a.b.c', { ...byFields, 'num.key.fields.for.partition': 1 })).toBe(97);
});

const aggregated = (key: string, values: string[]) =>
  text(aggregate(Readable.from(values.sort().map((value) => `${pack(key, value)}\n`))));

test.each([
  ['LongValueSum', '9007199254740993 -2 +1', '9007199254740992'],
  ['longvaluemax', '9 10 -11', '10'],
  ['LongValueMin', '9 10 -11', '-11'],
  ['DoubleValueSum', '1.5 2.5', '4.0'],
  ['DoubleValueSum', '1e7 2500000', '1.25E7'],
  ['DoubleValueSum', '0.0001', '1.0E-4'],
  ['StringValueMax', '9 10', '9'],
  ['StringValueMin', '9 10', '10'],
  ['UniqValueCount', 'a b a', '2'],
  ['ValueHistogram', 'a b a a\t1', '2\t1\t3\t3\t2.0\t1.0'],
])('%s of %j is %j', async (kind, values, result) => {
  expect(await aggregated(`${kind}:a:b`, values.split(' '))).toBe(`${pack('a:b', result)}\n`);
});

test('what cannot be aggregated is named', async () => {
  await expect(aggregated('LongValueSum:a', ['1.5'])).rejects.toThrow(
    /"LongValueSum:a".*"1.5" is not a whole number/,
  );
  await expect(aggregated('apples', ['1'])).rejects.toThrow(/"apples".*must start with one of LongValueSum/);
});

test('XML records are found across lines, and one that never ends is an error', async () => {
  const records = (...blocks: string[]) =>
    text(xmlRecords(Readable.from(blocks), { begin: '<p>', end: '</p>' }, '|'));
  expect(await records('x<p>a</p> <<p>b\n', 'c\n', '</p><p></p>\n', 'y\n')).toBe(
    '<p>a</p>|<p>b\nc\n</p>|<p></p>|',
  );
  await expect(records('<p>a\n')).rejects.toThrow('its last <p> has no </p>');
});

test.each([
  [{ 'textinputformat.record.delimiter': '#' }, /record.delimiter: .*not supported/],
  [{ 'mapreduce.job.reducers': 2 }, /reducers: is misspelt/],
  [{ 'Mapreduce.job.reduces': 2 }, /reduces: is misspelt/],
  [{ 'mapreduce.job.reduces': 'two' }, /must be a whole number from 0 to 1000, not "two"/],
  [{ 'mapreduce.job.reduces': 2, 'mapred.reduce.tasks': 3 }, /is the same setting as mapred.reduce.tasks/],
  [{ 'mapreduce.job.output.value.groupfn.class': 'X' }, /groupfn.class: .*not supported/],
  [
    { 'mapred.input.format.class': 'org.apache.hadoop.mapred.lib.NLineInputFormat' },
    /must be TextInputFormat or/,
  ],
  [{ 'mapred.partitioner.class': 'com.example.HashPartitioner' }, /must be KeyFieldBasedPartitioner or/],
  [{ 'stream.map.output': 'typedbytes' }, /must be text/],
  [{ 'stream.map.output.field.separator': '' }, /one or more characters/],
  [{ 'fs.defaultFS': 'hdfs://nn' }, /must be file/],
  [{ [SORT]: '-nr' }, /has no effect without mapreduce.job.output.key.comparator.class=/],
  [{ 'num.key.fields.for.partition': 1 }, /has no effect without -partitioner/],
  [{ ...COMPARATOR, [SORT]: '-k1,1f' }, /with only k, n and r/],
  [{ ...COMPARATOR, [SORT]: '-k2,2n' }, /not in the key. Set stream.num.map.output.key.fields=2/],
  [
    { 'mapred.output.compress': true, 'mapred.output.compression.codec': 'LzopCodec' },
    /must be GzipCodec or/,
  ],
  [{ 'mapred.output.compression.codec': 'GzipCodec' }, /has no effect without .*compress=true/],
])('%j is refused by name', (properties, message) => {
  const faults = readJob(properties).error?.issues.map(({ path, message }) => `${path.at(-1)}: ${message}`);
  expect(faults).toEqual([expect.stringMatching(message)]);
});

test('a Java class is refused, but not a shipped file whose name looks like one', () => {
  expect(readJob({}, { reducer: 'com.example.Sum' }).error?.message).toContain('is a Java class');
  const files = [{ name: 'word.count.R', url: 'data:,' }];
  expect(readJob({}, { reducer: 'word.count.R', files }).error).toBeUndefined();
});

test("settings that the job has a field for are applied, tuning is noted, and the user's own become variables", () => {
  const applied = {
    'mapred.reduce.tasks': 3,
    'mapreduce.task.timeout': 0,
    'mapreduce.map.maxattempts': 1,
    'mapred.job.name': 'n',
  };
  const tuning = {
    'mapreduce.task.io.sort.mb': 9,
    'mapreduce.map.speculative': false,
    'stream.tmpdir': '/t',
  };
  expect(readJob({ ...applied, ...tuning, 'my.limit': 5 }).data).toMatchObject({
    submission: {
      name: 'n',
      spec: { reduces: 3, taskTimeout: 0, taskAttempts: 1 },
      environment: expect.arrayContaining([['my_limit', '5']]),
    },
    unused: Object.keys(tuning),
  });
});

test("a node's value fills a placeholder as text, within any quotes", () => {
  const value = fc.string({
    unit: fc.constantFrom('a', ' ', '"', "'", '$', '`', '*', '\\', ';'),
    minLength: 1,
  });
  fc.assert(
    fc.property(value, (PLACE) => {
      const command = String.raw`printf '%s\n' {{PLACE}}<CPS>a "it's {{PLACE}}" '"{{PLACE}}\' \'{{PLACE}} '{{end}}'`;
      const printed = execFileSync('/bin/sh', ['-c', fillCommand(command, {}, { PLACE })], {
        env: { PLACE },
      });
      expect(String(printed)).toBe(`${PLACE}:a\nit's ${PLACE}\n"${PLACE}\\\n'${PLACE}\n{{end}}\n`);
    }),
    { seed: 3, numRuns: 25 },
  );
});

test('variables may name each other and themselves, and `$` stays text', () => {
  const given = {
    CP: '{{CP}}<CPS>{{lib}}/*',
    lib: '{{PWD}}/lib',
    PATH: '/x<CPS>{{PATH}}',
    P: '$a{{b}}',
    L: '<LOG_DIR>',
  };
  expect(fillVariables(given, { PWD: '/w', PATH: '/bin', LOG_DIRS: '/l' })).toEqual({
    CP: ':/w/lib/*',
    lib: '/w/lib',
    PATH: '/x:/bin',
    P: '$a{{b}}',
    L: '/l',
  });
  const doubling = Array.from({ length: 40 }, (_, n) => [`V${n}`, `x{{V${n + 1}}}{{V${n + 1}}}`]);
  expect(() => fillVariables(Object.fromEntries(doubling), {})).toThrow('too long');
});
