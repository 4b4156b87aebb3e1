import type { Command } from 'commander';
import { EXIT } from '../../base/exit-codes.js';
import { groupBy } from '../../base/group-by.js';
import type { MachineClient } from '../../client/machine-client.js';
import type { BulkOptions } from '../../client/types.js';
import type { BulkResult } from '../../features/machines/bulk-schemas.js';
import { CliError, count, type JsonFlag, print, progress, table } from '../../kit/cli/output.js';
import { type FilterFlags, filterOf, withFilterFlags } from './flags.js';

export interface BulkFlags extends FilterFlags, JsonFlag {
  readonly all?: boolean;
  readonly dryRun?: boolean;
}

export function withBulkFlags(command: Command): Command {
  return withFilterFlags(command.optionsGroup('For many instances:'))
    .option('--all', 'every instance of the machine')
    .option('--dry-run', 'show what would happen, and change nothing');
}

export function hasFilter({ all, state, longerThan, label, parent, problem }: BulkFlags): boolean {
  return [all, state, longerThan, label, parent, problem].some((flag) => flag !== undefined);
}

/** The instances that the ids or the flags name. */
export function targetsOf(ids: readonly string[], flags: BulkFlags): BulkOptions {
  if (hasFilter(flags) === ids.length > 0)
    throw new CliError(
      'Give either ids, or a filter (--state, --longer-than, --label, --parent, --problem or --all).',
      EXIT.invalid,
    );
  const { all, dryRun } = flags;
  return ids.length > 0 ? { instances: ids, dryRun } : { ...filterOf(flags), all, dryRun };
}

/** Runs a bulk action with progress. `verb` is as in "Sent: 20 of 300". */
export async function withProgress(
  machine: MachineClient,
  verb: string,
  targets: BulkOptions,
  act: (options: BulkOptions) => Promise<BulkResult[]>,
): Promise<BulkResult[]> {
  const total = targets.instances?.length ?? (await machine.count(targets)).count;
  const meter = progress(targets.dryRun ? 'Checked' : verb);
  return act({ ...targets, onProgress: (done) => meter.update(done, Math.max(total, done)) }).finally(
    meter.finish,
  );
}

export function printResults(items: readonly BulkResult[], flags: BulkFlags): void {
  print(flags, { items }, () => {
    if (items.length === 0) return 'No instance matches.';
    const tally = [...groupBy(items, outcomeOf)].map(([kind, group]) => `${group.length} ${kind}`);
    const rows = items.map((item) => [item.id, outcomeOf(item), item.state, detailOf(item)]);
    const summary = `${count(items.length, 'match', 'matches')}: ${tally.join(', ')}.`;
    return `${table(['id', 'outcome', 'state', 'detail'], rows)}\n${summary}${flags.dryRun ? ' That was a dry run: nothing was changed.' : ''}`;
  });
  if (items.some(({ outcome, state }) => outcome === 'refused' || state === ''))
    process.exitCode = EXIT.partial;
}

function outcomeOf({ outcome, isRepeat }: BulkResult): string {
  return isRepeat ? `${outcome} earlier` : outcome;
}

function detailOf({ detail, descendants, problem }: BulkResult): string {
  const parts = [
    detail,
    descendants && `with ${count(descendants, 'descendant')}`,
    problem && `erases its problem: ${problem}`,
  ];
  return parts.filter(Boolean).join('; ');
}
