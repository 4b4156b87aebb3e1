import type { Command } from 'commander';
import { EXIT } from '../../base/exit-codes.js';
import type { Client } from '../../client/client.js';
import type { BulkResult } from '../../features/machines/bulk-schemas.js';
import { CliError, withJsonFlag } from '../../kit/cli/output.js';
import {
  type BulkFlags,
  hasFilter,
  printResults,
  targetsOf,
  withBulkFlags,
  withProgress,
} from '../machines/bulk.js';
import { type DataFlags, dataOf, withDataFlags } from '../machines/data.js';
import { collect, connect, wholeNumber, withExamples } from '../machines/flags.js';
import { showInstance } from '../machines/show.js';
import { resumably } from '../machines/unfinished-run.js';
import { checkWait, type WaitFlags, withWaitFlags } from '../machines/wait.js';

interface SendFlags extends DataFlags, BulkFlags, WaitFlags {
  readonly to?: string;
  readonly id?: string[];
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
  withBulkFlags(command).option('--id <id>', 'this instance, in place of a filter; may be repeated', collect);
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
  const { to, ifVersion, ifMatch, idempotencyKey } = flags;
  const isForMany = hasFilter(flags) || flags.id !== undefined;
  if (isForMany === (second !== undefined))
    throw new CliError(
      'Give either an id and an event, or an event and a filter (--state, --longer-than, --label, --id or --all).',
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
  if (second === undefined) return sendToMany(client, name, first, flags);
  const instance = await machine.send(first, second, {
    data: await dataOf(flags),
    to,
    ifVersion,
    ifMatch,
    idempotencyKey,
  });
  await showInstance(machine, instance, flags);
}

async function sendToMany(client: Client, name: string, event: string, flags: SendFlags): Promise<void> {
  const machine = client.machine(name);
  const targets = targetsOf(flags.id ?? [], flags);
  const sent = { data: await dataOf(flags), to: flags.to };
  const run = (idempotencyKey: string | undefined): Promise<BulkResult[]> =>
    withProgress(machine, 'Sent', targets, (options) =>
      machine.sendAll(event, { ...options, ...sent, idempotencyKey }),
    );
  const { dryRun, idempotencyKey: key } = flags;
  const command = [client.connection.url, targets, sent];
  printResults(await (dryRun ? run(key) : resumably({ machine: name, event, command, key }, run)), flags);
}
