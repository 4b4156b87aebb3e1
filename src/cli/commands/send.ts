import type { Command } from 'commander';
import { EXIT } from '../../base/exit-codes.js';
import type { MachineClient } from '../../client/machine-client.js';
import {
  CliError,
  count,
  type JsonFlag,
  print,
  progress,
  table,
  withJsonFlag,
} from '../../kit/cli/output.js';
import { type DataFlags, dataOf, withDataFlags } from '../machines/data.js';
import {
  connect,
  type FilterFlags,
  filterOf,
  wholeNumber,
  withExamples,
  withFilterFlags,
} from '../machines/flags.js';
import { showInstance } from '../machines/show.js';
import { checkWait, type WaitFlags, withWaitFlags } from '../machines/wait.js';

interface SendFlags extends DataFlags, FilterFlags, WaitFlags, JsonFlag {
  readonly to?: string;
  readonly all?: boolean;
  readonly dryRun?: boolean;
  readonly ifVersion?: number;
  readonly ifMatch?: string;
  readonly idempotencyKey?: string;
}

export function register(program: Command): void {
  const command = withDataFlags(program.command('send'))
    .description('send an event to one instance, or to every instance that matches a filter')
    .usage('[options] <machine> <id> <event>\n       statehouse send [options] <machine> <event> <filter>')
    .argument('<machine>')
    .argument('<id>')
    .argument('[event]')
    .option('--to <state>', 'the pick, where the event has several targets')
    .option('--idempotency-key <key>', 'a repeat with the same key has no effect');
  withJsonFlag(command).optionsGroup('For one instance:');
  withWaitFlags(command)
    .option('--if-version <number>', 'refuse if the instance has changed since this version', wholeNumber)
    .option('--if-match <etag>', 'the same, with the etag that get --json shows');
  withFilterFlags(command.optionsGroup('For every match:'))
    .option('--all', 'every instance of the machine')
    .option('--dry-run', 'show what would happen, and send nothing');
  withExamples(
    command,
    'send approval trip-42 approve --set approver=kim',
    'send approval reject --state waiting --longer-than 7d --dry-run',
  ).action(send);
}

async function send(
  name: string,
  first: string,
  second: string | undefined,
  flags: SendFlags,
): Promise<void> {
  const { to, ifVersion, ifMatch, idempotencyKey, all, state, longerThan, label, parent, problem } = flags;
  const isForMany = [all, state, longerThan, label, parent, problem].some((flag) => flag !== undefined);
  if (isForMany === (second !== undefined))
    throw new CliError(
      'Give either an id and an event, or an event and a filter (--state, --longer-than, --label or --all).',
      EXIT.invalid,
    );
  if (isForMany ? flags.wait || ifVersion || ifMatch : flags.dryRun)
    throw new CliError(
      '--dry-run goes with a filter, and --wait, --if-version and --if-match go with an id.',
      EXIT.invalid,
    );

  const client = await connect();
  const machine = client.machine(name);
  await checkWait(client, name, flags);
  if (second === undefined) return sendToMatches(machine, first, flags);
  const instance = await machine.send(first, second, {
    data: await dataOf(flags),
    to,
    ifVersion,
    ifMatch,
    idempotencyKey,
  });
  await showInstance(machine, instance, flags);
}

async function sendToMatches(machine: MachineClient, event: string, flags: SendFlags): Promise<void> {
  const { to, all, dryRun, idempotencyKey } = flags;
  const meter = progress(dryRun ? 'Checked' : 'Sent');
  const options = { ...filterOf(flags), data: await dataOf(flags), to, all, dryRun, idempotencyKey };
  const items = await machine.sendAll(event, { ...options, onProgress: meter.update }).finally(meter.finish);
  print(flags, { items }, () => {
    if (items.length === 0) return 'No instance matches.';
    const tally = [...new Set(items.map(({ outcome }) => outcome))].map(
      (kind) => `${items.filter(({ outcome }) => outcome === kind).length} ${kind}`,
    );
    const rows = items.map(({ id, outcome, state, detail }) => [id, outcome, state, detail ?? '']);
    const summary = `${count(items.length, 'match', 'matches')}: ${tally.join(', ')}.`;
    return `${table(['id', 'outcome', 'state', 'detail'], rows)}\n${summary}${dryRun ? ' That was a dry run: nothing was sent.' : ''}`;
  });
  if (items.some(({ outcome }) => outcome === 'refused')) process.exitCode = EXIT.partial;
}
