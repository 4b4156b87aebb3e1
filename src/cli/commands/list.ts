import { type Command, Option } from 'commander';
import { EXIT } from '../../base/exit-codes.js';
import type { Client } from '../../client/client.js';
import type { MachineClient } from '../../client/machine-client.js';
import type { InstanceOf } from '../../client/types.js';
import { CliError, type JsonFlag, print, progress, table, withJsonFlag } from '../../kit/cli/output.js';
import {
  connect,
  type FilterFlags,
  filterOf,
  wholeNumber,
  withExamples,
  withFilterFlags,
} from '../machines/flags.js';
import { describeState, fromNow, roughly } from '../machines/show.js';

type ListFlags = FilterFlags &
  JsonFlag & { limit?: number; count?: boolean; counts?: boolean; versions?: boolean };

const FILTERS = ['state', 'longerThan', 'label', 'parent', 'problem', 'limit'] as const;

export function register(program: Command): void {
  const command = withFilterFlags(program.command('list'))
    .description("list the machines, or one machine's instances")
    .argument('[machine]')
    .option('--limit <number>', 'at most this many, oldest first', wholeNumber)
    .addOption(new Option('--count', 'how many instances match').conflicts(['limit', 'counts', 'versions']))
    .addOption(
      new Option('--counts', 'how many instances are in each state').conflicts([...FILTERS, 'versions']),
    )
    .addOption(new Option('--versions', "the machine's versions").conflicts([...FILTERS]));
  withExamples(command, 'list', 'list approval --state waiting --longer-than 2d', 'list approval --counts');
  withJsonFlag(command).action(async (name: string | undefined, flags: ListFlags) => {
    const client = await connect();
    if (name === undefined) return listMachines(client, flags);
    if (flags.count) return countMatches(client.machine(name), flags);
    const list = flags.counts ? listCounts : flags.versions ? listVersions : listInstances;
    return list(client.machine(name), flags);
  });
}

async function listMachines(client: Client, flags: ListFlags): Promise<void> {
  if (flags.count || flags.counts || flags.versions || FILTERS.some((flag) => flags[flag] !== undefined))
    throw new CliError('Name a machine, as in: statehouse list <machine> [options]', EXIT.invalid);
  const items = await client.machines();
  const rows = items.map(({ name, version, description = '', paused }) => [
    name,
    version,
    paused ? `(hooks paused) ${description}` : description,
  ]);
  print(flags, { items }, () => table(['machine', 'version', 'description'], rows));
}

async function listCounts(machine: MachineClient, flags: ListFlags): Promise<void> {
  const counted = await machine.counts();
  const { counts, total, problems } = counted;
  const failing = new Map([...Object.entries(problems?.counts ?? {}), ['(all)', problems?.total]]);
  const rows = [...Object.entries(counts), ['(all)', total] as const].map(([state, amount]) =>
    problems ? [state, amount, failing.get(state) ?? 0] : [state, amount],
  );
  print(flags, counted, () => table(['state', 'instances', ...(problems ? ['problems'] : [])], rows));
}

async function countMatches(machine: MachineClient, flags: ListFlags): Promise<void> {
  const counted = await machine.count(filterOf(flags));
  print(flags, counted, () => `${counted.complete ? '' : 'At least '}${counted.count}`);
}

async function listVersions(machine: MachineClient, flags: ListFlags): Promise<void> {
  const items = await machine.versions();
  const rows = items.map(({ version, source, definedAt, by }) => [version, source, definedAt, by]);
  print(flags, { items }, () => table(['version', 'source', 'defined', 'by'], rows));
}

async function listInstances(machine: MachineClient, flags: ListFlags): Promise<void> {
  const meter = progress('Read');
  const items: InstanceOf[] = [];
  for await (const instance of machine.list(filterOf(flags), flags.limit)) {
    meter.update(items.push(instance));
    if (items.length === flags.limit) break;
  }
  meter.finish();
  print(flags, { items }, () => {
    const hasProblems = items.some(({ problem }) => problem);
    const rows = items.map(({ id, state, active, enteredAt, deadline, machineVersion, labels, problem }) => [
      id,
      describeState({ state, active }),
      roughly(Date.now() - Date.parse(enteredAt)),
      deadline && fromNow(deadline),
      machineVersion,
      Object.entries(labels)
        .map((label) => label.join('='))
        .join(' ') || null,
      ...(hasProblems ? [problem?.cause ?? null] : []),
    ]);
    return items.length === 0
      ? 'No instances.'
      : table(
          ['id', 'state', 'for', 'deadline', 'version', 'labels', ...(hasProblems ? ['problem'] : [])],
          rows,
        );
  });
}
