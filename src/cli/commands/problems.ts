import type { Command } from 'commander';
import {
  complain,
  count,
  type JsonFlag,
  print,
  progress,
  table,
  withJsonFlag,
} from '../../kit/cli/output.js';
import { type BulkFlags, printResults, targetsOf, withBulkFlags, withProgress } from '../machines/bulk.js';
import { connect, withExamples } from '../machines/flags.js';
import { fromNow, showInstance } from '../machines/show.js';

interface Cause {
  machine: string;
  kind: string;
  cause: string;
  count: number;
  since: string;
  example: string;
}

export function register(program: Command): void {
  withJsonFlag(program.command('problems'))
    .description('show what is failing, by cause')
    .argument('[machine]', 'default: all')
    .action(showCauses);

  const retry = withJsonFlag(program.command('retry'))
    .description('try failed work again now, by id or by a filter')
    .argument('<machine>')
    .argument('[id...]');
  withExamples(
    withBulkFlags(retry),
    'retry order o-17',
    'retry order --state charging',
    'retry order --all',
  ).action(retryWork);

  withJsonFlag(program.command('dismiss'))
    .description('give up the work of the problem that an instance shows')
    .argument('<machine>')
    .argument('<id>')
    .action(async (name: string, id: string, flags: JsonFlag) => {
      const machine = (await connect()).machine(name);
      await showInstance(machine, await machine.dismiss(id), flags);
    });
}

async function retryWork(name: string, ids: string[], flags: BulkFlags): Promise<void> {
  const targets = targetsOf(ids, flags);
  const client = await connect();
  const machine = client.machine(name);
  if ((await client.machines()).some((each) => each.name === name && each.paused))
    complain(`The hooks of ${name} are paused, so no call is made until: statehouse resume ${name}`);
  const [only] = ids;
  if (only !== undefined && ids.length === 1 && !flags.dryRun)
    return showInstance(machine, await machine.retry(only), flags);
  const failing = { ...targets, ...(only === undefined && ({ problem: true } as const)) };
  printResults(
    await withProgress(machine, 'Retried', failing, (options) => machine.retryAll(options)),
    flags,
  );
}

async function showCauses(name: string | undefined, flags: JsonFlag): Promise<void> {
  const client = await connect();
  const machines = await client.machines();
  const causes = new Map<string, Cause>();
  const meter = progress('Read');
  let total = 0;
  for (const machine of name === undefined ? machines.map((each) => each.name) : [name]) {
    for await (const { id, problem } of client.machine(machine).list({ problem: true })) {
      if (!problem) continue;
      const { kind, cause, since } = problem;
      const key = JSON.stringify([machine, kind, likeness(cause, id)]);
      const group = causes.get(key) ?? { machine, kind, cause, count: 0, since, example: id };
      causes.set(key, { ...group, count: group.count + 1, since: [since, group.since].sort()[0] as string });
      meter.update(++total);
    }
  }
  meter.finish();
  const items = [...causes.values()].sort((a, b) => b.count - a.count);
  const paused = machines
    .filter((each) => each.paused && each.name === (name ?? each.name))
    .map((each) => each.name);
  print(flags, { items, paused }, () => {
    const rows = items.map((each) => [
      each.machine,
      each.count,
      fromNow(each.since),
      each.example,
      each.cause,
    ]);
    return [
      total > 0 && table(['machine', 'instances', 'since', 'such as', 'cause'], rows),
      total > 0 ? `${count(total, 'instance')} with a problem.` : 'No instance has a problem.',
      paused.length > 0 && `Hooks are paused for ${paused.join(', ')}.`,
    ]
      .filter(Boolean)
      .join('\n');
  });
}

/** Causes that differ only in an instance's id, or in a long number such as a request's, are one. */
function likeness(cause: string, id: string): string {
  const words = cause
    .split(/([^\w.@+=~-]+)/)
    .map((word) =>
      word.replace(/\.$/, '') === id || (/^[\w-]{8,}$/.test(word) && /\d/.test(word)) ? '' : word,
    );
  return words.join('');
}
