import { type Command, InvalidArgumentError } from 'commander';
import { DURATION_HINT, parseDuration } from '../../base/duration.js';
import { EXIT } from '../../base/exit-codes.js';
import type { Client } from '../../client/client.js';
import type { InstanceFilter } from '../../client/types.js';
import { CliError } from '../../kit/cli/output.js';

export async function connect(): Promise<Client> {
  return (await import('../../client/client.js')).createClient();
}

export function withExamples(command: Command, ...examples: string[]): Command {
  return command.addHelpText(
    'after',
    `\nExamples:\n${examples.map((line) => `  statehouse ${line}`).join('\n')}`,
  );
}

export interface EncodingFlag {
  readonly encoding?: string;
}

const DEFAULT_ENCODING = 'utf-8';

export function withEncodingFlag(command: Command): Command {
  return command.option(
    '--encoding <name>',
    'of a file that has no byte order mark, such as windows-1250',
    DEFAULT_ENCODING,
  );
}

/** For a run that reads no file, where the flag could have no effect. */
export function refuseEncoding({ encoding = DEFAULT_ENCODING }: EncodingFlag, goesWith: string): void {
  if (encoding !== DEFAULT_ENCODING) throw new CliError(`--encoding goes with ${goesWith}.`, EXIT.invalid);
}

/** An empty value, as an unset shell variable gives, would lift a filter instead of narrowing it. */
export function collect(value: string, earlier: string[] = []): string[] {
  if (value.trim() === '') throw new InvalidArgumentError('Give it a value.');
  return [...earlier, value];
}

export function wholeNumber(text: string): number {
  if (!/^\s*v?0*[1-9]\d{0,14}\s*$/i.test(text)) throw new InvalidArgumentError('Give a whole number from 1.');
  return Number(text.replace(/v/i, ''));
}

export function duration(text: string): number {
  const ms = parseDuration(text);
  if (ms === undefined) throw new InvalidArgumentError(`Give ${DURATION_HINT}.`);
  return ms;
}

/** Collects `name=value` flags. */
export function pair(text: string, earlier: [string, string][] = []): [string, string][] {
  const [, name, value] = /^\s*([^=]*[^=\s])\s*=(.*)$/s.exec(text) ?? [];
  if (name === undefined || value === undefined) throw new InvalidArgumentError('Give it as name=value.');
  return [...earlier, [name, value.trim()]];
}

export interface FilterFlags {
  readonly state?: string[];
  readonly longerThan?: number;
  readonly label?: [string, string][];
  readonly parent?: string;
  readonly problem?: true;
}

export function withFilterFlags(command: Command): Command {
  return command
    .option('--state <state>', 'only instances in this state; may be repeated', collect)
    .option(
      '--longer-than <duration>',
      'only those in their state for longer than this, such as 2h',
      duration,
    )
    .option('--label <name=value>', 'only those with this label; may be repeated', pair)
    .option('--parent <machine/id>', 'only the children of this instance')
    .option('--problem', 'only those that have a problem');
}

export function filterOf({ state, longerThan, label, parent, problem }: FilterFlags): InstanceFilter {
  return { state, longerThan, parent, problem, labels: recordOf('--label', label) };
}

/** Refuses a name that is given twice, since only one of its values could count. */
export function recordOf(flag: string, pairs: readonly [string, string][] = []): Record<string, string> {
  const twice = pairs.find(([name], index) => pairs.findIndex(([other]) => other === name) < index);
  if (twice) throw new CliError(`${flag} names "${twice[0]}" twice.`, EXIT.invalid);
  return Object.fromEntries(pairs);
}
