import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { CLI } from '../../support/host/process.js';
import { type Cluster, launch, readParts, startCluster } from '../../support/yarn/cluster.js';

// Command lines as people type them for `hadoop jar hadoop-streaming.jar`. Needs bzip2, zstd, zip and unzip.

let cluster: Cluster;
beforeAll(async () => {
  cluster = await startCluster();
  await cluster.startWorker({ cores: 8, memory: 8192 });
});
afterAll(() => cluster?.stop());

/** Runs a shell script in a new folder that has these files. In it, `stream` is `statehouse submit`. */
async function typed(files: Record<string, string>, script: string) {
  const folder = cluster.folder();
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(join(folder, name, '..'), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  const prelude = `stream() { "${process.execPath}" "${CLI}" submit "$@"; }; set -e\n`;
  const ended = await launch('sh', ['-c', prelude + script], cluster.env, folder).ended;
  const out = join(folder, 'out');
  return { ...ended, out, parts: existsSync(out) ? readParts(out) : [] };
}

async function partsOf(files: Record<string, string>, script: string) {
  const { code, stderr, parts } = await typed(files, script);
  expect(code, stderr).toBe(0);
  return parts;
}

const IO = '-input in -output out';
const LIB = 'org.apache.hadoop.mapred.lib';
const wcNumbers = (parts: string[]) => parts.map((part) => part.trim().split(/\s+/).join(' '));
const ADDRESSES = { in: '11.12.1.2\n11.14.2.3\n11.11.4.1\n11.12.1.1\n11.14.2.2\n' };
const FOUR_FIELDS = '-D stream.map.output.field.separator=. -D stream.num.map.output.key.fields=4';
const WORDS = '#!/bin/sh\nawk -v prefix="$PREFIX" \'{ for (i = 1; i <= NF; i++) print prefix $i "\\t1" }\'\n';
const SUM =
  '#!/bin/sh\nawk -F"\\t" \'$1 != k && NR > 1 { print k "\\t" n; n = 0 } { k = $1; n += $2 } END { print k "\\t" n }\'\n';

describe.concurrent("the examples of Hadoop's Streaming manual", () => {
  test('cat and wc, which sees a tab after each key', async () => {
    const parts = await partsOf(
      { 'in/a': 'one two\n', 'in/b': 'k\tv\n' },
      `stream ${IO} -mapper /bin/cat -reducer /usr/bin/wc`,
    );
    expect(wcNumbers(parts)).toEqual(['2 4 13']);
  });

  test('the identity mapper over keys and values', async () => {
    const line = `stream ${IO} -inputformat org.apache.hadoop.mapred.KeyValueTextInputFormat -mapper ${LIB}.IdentityMapper`;
    expect(await partsOf({ in: 'b\t1\t2\na\n' }, line)).toEqual(['a\t\nb\t1\t2\n']);
  });

  test('shipped scripts and dictionaries, and variables', async () => {
    const files = {
      in: 'a\nb\n',
      'pick.sh': '#!/bin/sh\ngrep -f words.txt; echo "$DIR $my_limit"',
      'words.txt': 'b\n',
    };
    const line = `stream -D my.limit=5 ${IO} -mapper pick.sh -file pick.sh -file words.txt -cmdenv DIR=/d/`;
    expect(await partsOf(files, line)).toEqual(['/d/ 5\t\nb\t\n']);
  });

  test.each(['-D mapreduce.job.reduces=0', '-reducer NONE', '-reducer wc -numReduceTasks 0'])(
    'maps only: %s',
    async (option) => {
      const parts = await partsOf(
        { 'in/a': 'z\ny\t1\n', 'in/b': 'x\n' },
        `stream ${IO} -mapper cat ${option}`,
      );
      expect(parts).toEqual(['z\t\ny\t1\n', 'x\t\n']);
    },
  );

  test('two reducers', async () => {
    const parts = await partsOf(
      { in: 'a\nb\nc\n' },
      `stream -D mapreduce.job.reduces=2 ${IO} -mapper /bin/cat -reducer /usr/bin/wc`,
    );
    expect(wcNumbers(parts)).toEqual(['2 2 6', '1 1 3']);
  });

  test('keys of several fields, and each separator', async () => {
    const files = { in: 'a.b.c.d.e.f\na.b\n' };
    expect(await partsOf(files, `stream ${FOUR_FIELDS} ${IO} -mapper /bin/cat -reducer /bin/cat`)).toEqual([
      'a.b\t\na.b.c.d\te.f\n',
    ]);
    const more = `-Dstream.reduce.input.field.separator=é -D stream.reduce.output.field.separator=.
      -D stream.num.reduce.output.fields=2 -D mapreduce.output.textoutputformat.separator='\\t|'`.replace(
      '\n',
      '',
    );
    const parts = await partsOf(files, `stream ${FOUR_FIELDS} ${more} ${IO} -mapper cat -reducer cat`);
    expect(Buffer.from(parts.join(), 'latin1').toString()).toBe('a.bé\t|\na.b\t|c.dée.f\n');
  });

  test.each([
    ['(cd d; zip -q ../cache.jar *)', 'cache.jar'],
    ['tar -czf a.tgz -C d .', 'a.tgz#cache.jar'],
  ])('files and an archive: %s', async (packing, archive) => {
    const files = {
      in: 'cache.jar/one\ncache.jar/two\nother\n',
      'd/one': 'first\n',
      'd/two': 'second\n',
      f: 'third\n',
      g: '',
    };
    const line = `stream -archives '${archive}' -files 'f#other,g' -D mapreduce.job.maps=1 -D mapreduce.job.name="Experiment" \
      ${IO} -mapper "xargs cat" -reducer "cat"`;
    expect(await partsOf(files, `${packing}; ${line}`)).toEqual(['first\t\nsecond\t\nthird\t\n']);
  });

  test('the partitioner', async () => {
    const line = `stream ${FOUR_FIELDS} -D map.output.key.field.separator=. -D mapreduce.partition.keypartitioner.options=-k1,2 \
      -D mapreduce.job.reduces=12 ${IO} -mapper /bin/cat -reducer /bin/cat -partitioner ${LIB}.KeyFieldBasedPartitioner`;
    const parts = await partsOf(ADDRESSES, line);
    expect([parts.length, ...parts.filter(Boolean).sort()]).toEqual([
      12,
      '11.11.4.1\t\n',
      '11.12.1.1\t\n11.12.1.2\t\n',
      '11.14.2.2\t\n11.14.2.3\t\n',
    ]);
  });

  test('the comparator', async () => {
    const line = `stream -D mapreduce.job.output.key.comparator.class=org.apache.hadoop.mapreduce.lib.partition.KeyFieldBasedComparator \
      ${FOUR_FIELDS} -D mapreduce.map.output.key.field.separator=. -D mapreduce.partition.keycomparator.options=-k2,2nr \
      -D mapreduce.job.reduces=1 ${IO} -mapper /bin/cat -reducer /bin/cat`;
    expect(await partsOf(ADDRESSES, line)).toEqual([
      '11.14.2.3\t\n11.14.2.2\t\n11.12.1.2\t\n11.12.1.1\t\n11.11.4.1\t\n',
    ]);
  });

  test('aggregate', async () => {
    const line = `stream ${IO} -mapper m.sh -reducer aggregate -file m.sh -cmdenv PREFIX=LongValueSum:`;
    expect(await partsOf({ 'in/1': 'a b a\n', 'in/2': 'a\n', 'm.sh': WORDS }, line)).toEqual([
      'a\t3\nb\t1\n',
    ]);
  });

  test('field selection', async () => {
    const line = `stream -D mapreduce.map.output.key.field.separator=. -D mapreduce.partition.keypartitioner.options=-k1,2 \
      -D mapreduce.fieldsel.data.field.separator=. -D mapreduce.fieldsel.map.output.key.value.fields.spec=6,5,1-3:0- \
      -D mapreduce.fieldsel.reduce.output.key.value.fields.spec=0-2:5- -D mapreduce.map.output.key.class=org.apache.hadoop.io.Text \
      -D mapreduce.job.reduces=2 ${IO} -mapper ${LIB}.FieldSelectionMapReduce -reducer ${LIB}.FieldSelectionMapReduce \
      -partitioner ${LIB}.KeyFieldBasedPartitioner`;
    expect((await partsOf({ in: 'a.b.c.d.e.f.g\n' }, line)).join('')).toBe('g.f.b\ta.b.c.d.e.f.g\n');
  });

  test('a command from a variable, over several inputs', async () => {
    const line = `c2='cut -f2'; stream -input a -input 'b,{c,d}' -output out -mapper "$c2" -reducer 'cat'`;
    expect(await partsOf({ a: 'w\t80\n', b: 'x\t50\n', c: 'y\t75\n', d: 'z\t70\n' }, line)).toEqual([
      '50\t\n70\t\n75\t\n80\t\n',
    ]);
  });

  test.each([
    ['GzipCodec', 'gzip', 'gz'],
    ['BZip2Codec', 'bzip2', 'bz2'],
    ['ZStandardCodec', 'zstd', 'zst'],
  ])('output packed by %s, with no part for an idle reducer', async (codec, program, ending) => {
    const compress = '-D mapreduce.output.fileoutputformat.compress';
    const line = `stream ${compress}=true ${compress}.codec=org.apache.hadoop.io.compress.${codec} ${IO} -mapper cat -numReduceTasks 2 -lazyOutput`;
    const { out, stderr } = await typed({ in: 'a\t1\n' }, line);
    expect(readdirSync(out), stderr).toEqual(['_SUCCESS', `part-00000.${ending}`]);
    const input = readFileSync(join(out, `part-00000.${ending}`));
    expect(String(execFileSync(program, ['-dc'], { input }))).toBe('a\t1\n');
  });

  test('XML records', async () => {
    const line = `stream -inputreader "StreamXmlRecord,begin=<page>,end=</page>" ${IO} -mapper "tr -d '\\n' | tr '\\t' '\\n'"`;
    expect(await partsOf({ in: '<all><page>b\n</page>x<page>a</page></all>' }, line)).toEqual([
      '<page>a</page>\t\n<page>b</page>\t\n',
    ]);
  });

  test('an exit code that is not a failure, and settings that only tune Hadoop', async () => {
    const line = `stream -D stream.non.zero.exit.is.failure=false -D mapred.local.dir=/l -D dfs.data.dir=/d ${IO} -mapper 'grep x'`;
    expect(await typed({ in: 'a\n' }, line)).toMatchObject({
      code: 0,
      parts: [''],
      stderr: expect.stringContaining('mapred.local.dir, dfs.data.dir'),
    });
  });
});

describe.concurrent('other commands from tutorials', () => {
  test.each([
    ['bzip2', 'bz2'],
    ['zstd', 'zst'],
  ])(
    '5,000 lines packed by %s in two streams are 5,000, and a cut file is an error',
    async (program, ending) => {
      const packing = `for half in 1 2; do seq 2500 | ${program}; done >in.${ending}`;
      const counting = `stream --input 'in.*' --output out --mapper 'wc -l' --maps 3 --attempts 1`;
      expect((await partsOf({}, `${packing}; ${counting}`)).join('').trim()).toBe('5000');
      expect(await typed({}, `${packing}; truncate -s -9 in.${ending}; ${counting}`)).toMatchObject({
        code: 1,
        parts: [],
        stderr: expect.stringContaining(`in.${ending} cannot be unpacked`),
      });
    },
  );

  test.each([
    [
      `--input 'in/*' --output out --file bin/m.sh --file bin/r.sh --mapper m.sh --combiner r.sh --reducer r.sh --maps 2`,
    ],
    [
      `${IO} -file bin/m.sh -mapper bin/m.sh -file bin/r.sh -combiner "$PWD/bin/r.sh" -file bin/r.sh -reducer bin/r.sh`,
    ],
  ])('a combiner shortens what reducers get: %s', async (options) => {
    const files = {
      'in/1': 'a b a\n'.repeat(50),
      'in/2': 'a c c\n'.repeat(50),
      'bin/m.sh': WORDS,
      'bin/r.sh': SUM,
    };
    const { parts, stdout, stderr } = await typed(files, `stream ${options}`);
    expect(parts, stderr).toEqual(['a\t150\nb\t50\nc\t100\n']);
    expect(stdout).toMatch(/COMBINE_INPUT_RECORDS +300\n.*REDUCE_INPUT_RECORDS +4\n/s);
  });

  test('a combiner keeps a key of two fields whole, for the order within a reduce', async () => {
    const line = `stream -D stream.num.map.output.key.fields=2 -D mapred.text.key.comparator.options='-k1,1 -k2,2n' \
      -D mapred.output.key.comparator.class=${LIB}.KeyFieldBasedComparator ${IO} -mapper cat -combiner 'sort -r' -reducer cat`;
    expect(await partsOf({ 'in/1': 'a\t10\tx\na\t2\tx\n', 'in/2': 'a\t9\tx\n' }, line)).toEqual([
      'a\t2\tx\na\t9\tx\na\t10\tx\n',
    ]);
  });

  test.each([
    [
      `${IO} -mapper cat -D textinputformat.record.delimiter=x`,
      /-D textinputformat.record.delimiter: .*not supported/,
    ],
    [`${IO} -mapper cat -inputformat SequenceFileAsTextInputFormat`, /-inputformat: must be TextInputFormat/],
    [`${IO} -mapper python map.py`, /"map.py" belongs to no option/],
    [`${IO} -mapper cat -mapper wc`, /-mapper is given twice/],
    [`${IO} -mapper -reducer wc`, /-mapper needs a value/],
    [`${IO} -conf job.xml`, /-conf is not supported/],
    [IO, /offset/],
    ['–input in –output out –mapper cat', /long dash/],
    ['-input in -ouput out', /no option -ouput. Did you mean .*-output/],
    [`${IO} -mapper wc -l`, /no option -l\..*in quotes/],
    [`${IO} -mapper cat -D mapreduc.job.reduces=2`, /misspelt/],
    [`${IO} \\\r\n -mapper cat`, /Windows line ends/],
    ['-input hdfs:///in -output out -mapper cat', /hdfs:\/\/ cannot be reached/],
  ])('%s is refused', async (options, message) => {
    expect(await typed({}, `stream ${options}`)).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(message),
    });
  });

  test('a script with CRLF and no #!', async () => {
    const line = `stream ${IO} -D mapred.create.symlink=yes -file m.sh -mapper 'sh m.sh'`;
    expect(await partsOf({ in: 'a\t1\nb\t2\n', 'm.sh': 'grep -v a\r\n' }, line)).toEqual(['b\t2\n']);
  });

  test("only the winning attempts' side files reach the output, and none replaces another", async () => {
    const line = (name: string) =>
      `stream ${IO} -mapper 'cd $mapred_work_output_dir; mkdir d; cat >d/${name}; [ $ATTEMPT = 2 ]'`;
    const files = { 'in/1': 'a\n', 'in/2': 'b\n' };
    const { out } = await typed(files, line('$mapreduce_task_partition.$ATTEMPT'));
    expect(readdirSync(join(out, 'd'))).toEqual(['0.2', '1.2']);
    expect(await typed(files, line('same'))).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/Two tasks have written/),
    });
  });

  test('a job that is typed again while it runs is told whose the folder is', async () => {
    const line = `stream ${IO} -mapper 'sleep 600'`;
    const script = `id=$(${line} -background); until [ -e out ]; do sleep 0.1; done; ${line} || :; stream --kill $id`;
    expect((await typed({ in: 'a\n' }, script)).stderr).toMatch(
      /is that of job_\S+, which may still be running/,
    );
  });

  test("a program's own arguments are not taken for Hadoop's", async () => {
    const { stdout } = await typed({}, `stream -- echo -input -Da=b '{{PWD}}<CPS>'`);
    expect(stdout).toBe('-input -Da=b {{PWD}}<CPS>\n');
  });
});
