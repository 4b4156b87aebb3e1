import type { Command } from 'commander';
import { CliError, EXIT } from '../../../../kit/cli/index.js';

// Hadoop's options have one dash and long names, which the parser cannot take. They are spelt as ours first.

interface Spelling {
  readonly takes: 'nothing' | 'one' | 'many';
  /** May be given more than once. */
  readonly repeats?: true;
  ours(value: string): string[];
}

/** The settings that options of their own stand for. */
export const PROPERTY_OPTIONS = {
  partitioner: 'mapred.partitioner.class',
  inputformat: 'mapred.input.format.class',
  outputformat: 'mapred.output.format.class',
  inputreader: 'stream.recordreader.class',
  io: 'stream.map.input',
  fs: 'fs.defaultFS',
  jt: 'yarn.resourcemanager.address',
  mapdebug: 'mapreduce.map.debug.script',
  reducedebug: 'mapreduce.reduce.debug.script',
} as const;

const invalid = (message: string): CliError => new CliError(message, EXIT.invalid);

const same = (flag: string): Spelling => ({ takes: 'one', ours: (value) => [`--${flag}=${value}`] });
const property = (setting: string): string => `--property=${setting}`;

/** A comma between braces belongs to a glob. */
const listOf = (flag: string): Spelling => ({
  takes: 'many',
  repeats: true,
  ours: (list) => (list.match(/(?:\{[^}]*\}|[^,])+/g) ?? [list]).map((item) => `--${flag}=${item.trim()}`),
});

const noted = (name: string, takes: Spelling['takes']): [string, Spelling] => [
  name,
  {
    takes,
    ours(): string[] {
      console.error(`-${name} has no effect here.`);
      return [];
    },
  },
];

const refused = (name: string): [string, Spelling] => [
  name,
  {
    takes: 'one',
    ours(): never {
      throw invalid(`-${name} is not supported. Give each of its settings with -D.`);
    },
  },
];

function readerSettings(value: string): string[] {
  const [reader, ...settings] = value.split(',');
  return [`class=${reader}`, ...settings].map((setting) => property(`stream.recordreader.${setting.trim()}`));
}

const SPELLINGS = new Map<string, Spelling>([
  ...Object.entries(PROPERTY_OPTIONS).map(([name, setting]): [string, Spelling] => [
    name,
    {
      takes: 'one',
      ours: name === 'inputreader' ? readerSettings : (value) => [property(`${setting}=${value}`)],
    },
  ]),
  ...['output', 'mapper', 'combiner', 'reducer'].map((name): [string, Spelling] => [name, same(name)]),
  ['numReduceTasks', same('reduces')],
  ['input', listOf('input')],
  ['file', { ...same('file'), takes: 'many', repeats: true }],
  ['files', listOf('file')],
  ['cacheFile', listOf('file')],
  ['archives', listOf('archive')],
  ['cacheArchive', listOf('archive')],
  ['cmdenv', { ...same('env'), repeats: true }],
  ['D', { ...same('property'), repeats: true }],
  ['jobconf', { ...same('property'), repeats: true }],
  ['background', { takes: 'nothing', ours: () => ['--detach'] }],
  [
    'lazyOutput',
    {
      takes: 'nothing',
      ours: () => [property('mapreduce.output.lazyoutputformat.outputformat=TextOutputFormat')],
    },
  ],
  ['help', { takes: 'nothing', ours: () => ['--help'] }],
  noted('verbose', 'nothing'),
  noted('debug', 'nothing'),
  noted('libjars', 'one'),
  refused('conf'),
  refused('additionalconfspec'),
]);
const NAMES = new Map([...SPELLINGS.keys()].map((name) => [`-${name.toLowerCase()}`, name]));

function unknownOption(word: string): CliError {
  const names = [...SPELLINGS.keys()].filter(
    (name) => name.slice(0, 2).toLowerCase() === word.slice(1, 3).toLowerCase(),
  );
  const guess = names.length > 0 ? ` Did you mean -${names.join(' or -')}?` : '';
  return invalid(
    `There is no option ${word}.${guess} If it is part of a command or a setting, put all of that in quotes.`,
  );
}

function valuesFor(name: string, { takes }: Spelling, rest: string[]): string[] {
  if (takes === 'nothing') return [''];
  const next = rest.findIndex((word) => word.startsWith('-'));
  const available = next < 0 ? rest.length : next;
  if (available === 0) throw invalid(`-${name} needs a value.`);
  return rest.splice(0, takes === 'one' ? 1 : available);
}

/** The arguments of `command` in its own spelling. If any was in Hadoop's, `--hadoop` is among them. */
export function inOurSpelling(command: Command, args: readonly string[]): string[] {
  const rest = [...args];
  const ours: string[] = [];
  const seen = new Set<string>();
  for (let word = rest.shift(); word !== undefined; word = rest.shift()) {
    if (word === '--') {
      ours.push(word, ...rest);
      break;
    }
    if (word === '\r')
      throw invalid('The script that holds this command has Windows line ends. Save it with LF.');
    if (/^-D.*=/s.test(word)) {
      rest.unshift('-D', word.slice(2));
      continue;
    }
    const name = NAMES.get(word.toLowerCase()) ?? '';
    const spelling = SPELLINGS.get(name);
    if (!spelling) {
      if (/^-[^-]/.test(word) && word !== '-h') throw unknownOption(word);
      const takesValue = command.options.some(({ long, required }) => long === word && required);
      ours.push(word, ...rest.splice(0, takesValue ? 1 : 0));
      continue;
    }
    if (seen.has(name) && !spelling.repeats) throw invalid(`-${name} is given twice.`);
    seen.add(name);
    ours.push(...valuesFor(name, spelling, rest).flatMap(spelling.ours));
  }
  return seen.size > 0 ? ['--hadoop', ...ours] : ours;
}
