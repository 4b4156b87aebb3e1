import { createInterface } from 'node:readline/promises';
import type { Command } from 'commander';
import { EXIT } from '../../base/exit-codes.js';
import type { MachineClient } from '../../client/machine-client.js';
import type { BulkResult } from '../../features/machines/bulk-schemas.js';
import { CliError, count, print, printable, withJsonFlag } from '../../kit/cli/output.js';
import { type BulkFlags, printResults, targetsOf, withBulkFlags, withProgress } from '../machines/bulk.js';
import { connect, withExamples } from '../machines/flags.js';

interface DeleteFlags extends BulkFlags {
  readonly children?: boolean;
  readonly yes?: boolean;
}

export function register(program: Command): void {
  const command = withJsonFlag(program.command('delete'))
    .description('delete instances, by id or by a filter')
    .argument('<machine>')
    .argument('[id...]')
    .option('--children', 'also delete all their descendants');
  withBulkFlags(command).option('--yes', 'do not ask, as for a filter or an instance that has a problem');
  withExamples(
    command,
    'delete order o-17 --children',
    'delete order --state cancelled --longer-than 30d --dry-run',
  ).action(remove);
}

async function remove(name: string, ids: string[], flags: DeleteFlags): Promise<void> {
  const { children, dryRun, yes } = flags;
  let targets = targetsOf(ids, flags);
  const client = await connect();
  const machine = client.machine(name);
  const [only] = ids;
  if (only !== undefined && ids.length === 1 && !dryRun) {
    const instance = await machine.delete(only, {
      children,
      ifMatch: yes ? undefined : await confirmOne(machine, only),
    });
    const family = instance.descendants ? `, with ${count(instance.descendants, 'descendant')}` : '';
    return print(flags, instance, () =>
      printable(`Deleted ${instance.id}, which was in the state ${instance.state}${family}.`),
    );
  }
  const run = (isTrial = dryRun): Promise<BulkResult[]> =>
    withProgress(machine, 'Deleted', { ...targets, dryRun: isTrial }, (options) =>
      machine.deleteAll({ ...options, children }),
    );
  if (!dryRun && !yes) {
    const tried = await run(true);
    if (!tried.some(({ outcome }) => outcome === 'accepted')) return printResults(tried, flags);
    if (!only || tried.some(({ problem }) => problem))
      await confirm(tried, `of ${name} at ${client.connection.url}`);
    // Only what was counted, and only as it was then.
    targets = { instances: tried };
  }
  printResults(await run(), flags);
}

/** A problem may be the only record of a charge. Gives the ETag that the user has agreed to, if one was asked. */
async function confirmOne(machine: MachineClient, id: string): Promise<string | undefined> {
  const { problem, etag } = await machine.get(id);
  if (!problem) return undefined;
  await ask(`${id}, and with it this problem: ${problem.cause}`);
  return etag;
}

async function confirm(tried: readonly BulkResult[], where: string): Promise<void> {
  const doomed = tried.filter(({ outcome }) => outcome === 'accepted');
  const descendants = doomed.reduce((sum, each) => sum + (each.descendants ?? 0), 0);
  const failing = doomed.filter(({ problem }) => problem).length;
  const family = descendants > 0 ? `, with ${count(descendants, 'descendant')}` : '';
  await ask(
    `${count(doomed.length, 'instance')} ${where}${family}${failing > 0 ? `, ${failing} of them with a problem` : ''}`,
  );
}

async function ask(text: string): Promise<void> {
  const what = printable(text.replace(/\.$/, ''));
  if (!process.stdin.isTTY)
    throw new CliError(
      `This would delete ${what}. Add --yes to do so, or --dry-run to list them.`,
      EXIT.invalid,
    );
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const answer = await terminal.question(`Delete ${what}, for good? [y/N] `).finally(() => terminal.close());
  if (!/^y(es)?$/i.test(answer.trim())) throw new CliError('Nothing was deleted.');
}
