import type { Command } from 'commander';
import { EXIT } from '../../base/exit-codes.js';
import { ApiError } from '../../client/errors.js';
import type { MigrationResult } from '../../client/migration.js';
import {
  CliError,
  complain,
  count,
  type JsonFlag,
  print,
  printable,
  progress,
  table,
  withJsonFlag,
} from '../../kit/cli/output.js';
import { collect, connect, pair, recordOf, wholeNumber, withExamples } from '../machines/flags.js';

type MigrateFlags = JsonFlag & {
  to?: number;
  from?: number;
  map?: [string, string][];
  drop?: string[];
  dryRun?: boolean;
};
type Stranding = Pick<MigrationResult, 'stranded' | 'strandedCount' | 'unmapped'>;

const SHOWN = 20;

export function register(program: Command): void {
  const command = program
    .command('migrate')
    .summary('move live instances to another version of their machine')
    .description(
      'Move live instances to another version of their machine. Deadlines are kept. Nothing moves if an instance would be stranded. It is safe to repeat.',
    )
    .argument('<machine>')
    .option('--map <old=new>', 'where the instances of a state go; may be repeated', pair)
    .option(
      '--drop <field>',
      "a field that may be erased if the new version's schema lacks it; may be repeated",
      collect,
    )
    .option('--to <version>', 'default: the newest', wholeNumber)
    .option('--from <version>', 'default: every version before that', wholeNumber)
    .option('--dry-run', 'show what would happen, and move nothing');
  withJsonFlag(
    withExamples(command, 'migrate approval --dry-run', 'migrate approval --map waiting=with-manager'),
  ).action(migrate);
}

async function migrate(name: string, flags: MigrateFlags): Promise<void> {
  const { to, from, drop, dryRun } = flags;
  const states = recordOf('--map', flags.map);
  const meter = progress('Migrated');
  const machine = (await connect()).machine(name);
  if (!dryRun)
    process.once('SIGINT', () => {
      complain('Stopped. Some instances may have moved. Run the same command again for the rest.');
      process.exit(130);
    });
  const result = await machine
    .migrate({ to, from, states, drop, dryRun, onProgress: dryRun ? undefined : meter.update })
    .finally(meter.finish)
    .catch((error: unknown) => {
      if (!(error instanceof ApiError && error.code === 'would-strand')) throw error;
      print(flags, error.problem, () => describeStranding(error.problem as Stranding).join('\n'));
      throw new CliError('Nothing was migrated.', EXIT.refused);
    });
  print(flags, result, () => describe(result, dryRun).join('\n'));
  if (result.strandedCount > 0) process.exitCode = EXIT.refused;
  else if (result.failed.length > 0) process.exitCode = EXIT.partial;
}

function describe(result: MigrationResult, dryRun: boolean | undefined): string[] {
  const { to, moves, migrated, queued, failed, strandedCount } = result;
  const movable = moves.reduce((sum, move) => sum + move.count, 0);
  if (movable + strandedCount + migrated + failed.length === 0)
    return [`No instance needs to move to version ${to}.`];
  const rows = moves.map((move) => [move.fromVersion, move.from, move.to, move.count]);
  const lines = movable > 0 ? [table(['version', 'state', 'new state', 'instances'], rows)] : [];
  // A state that has no place matters only while an instance may yet be in it.
  if (dryRun || strandedCount + failed.length > 0) lines.push(...describeStranding(result));
  if (dryRun)
    return [
      ...lines,
      `${count(movable, 'instance')} can move to version ${to}. That was a dry run: nothing was changed.`,
    ];
  lines.push(`Migrated ${count(migrated, 'instance')} to version ${to}.`);
  if (queued > 0)
    lines.push(`${queued} more were slow, and are queued. A dry run shows when they have moved.`);
  if (failed.length === 0) return lines;
  return [...lines, `${count(failed.length, 'instance')} stayed behind. Migrate again.`, listOf(failed)];
}

function describeStranding({ stranded, strandedCount, unmapped }: Stranding): string[] {
  const lines =
    strandedCount > 0 ? [`${count(strandedCount, 'instance')} would be stranded:`, listOf(stranded)] : [];
  if (unmapped.length === 0) return lines;
  return [
    ...lines,
    printable(`The new version has no place for: ${unmapped.join(', ')}. Give each one with --map old=new.`),
  ];
}

function listOf(instances: MigrationResult['failed']): string {
  const rows = instances.slice(0, SHOWN).map(({ id, state, reason }) => [id, state, reason]);
  return table(['id', 'state', 'reason'], rows) + (instances.length > SHOWN ? '\n...' : '');
}
