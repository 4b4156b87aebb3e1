import { type Command, Option } from 'commander';
import { EXIT, type JsonFlag, print, progress, withJsonFlag } from '../../../../kit/cli/index.js';

interface Flags extends JsonFlag {
  readonly dryRun?: boolean;
  readonly state?: string;
  readonly encoding: string;
}

export function register(program: Command): void {
  withJsonFlag(program.command('import'))
    .description(
      'bring in nodes from a running Ironic, a "baremetal create" file, Bifrost\'s inventory, instackenv.json or a CSV; safe to repeat',
    )
    .argument('<source>', "Ironic's URL, a JSON, YAML or CSV file, or - for standard input")
    .option('--dry-run', 'check everything and change nothing')
    .option('--encoding <name>', 'of a file that has no byte order mark, such as windows-1250', 'utf-8')
    .addOption(
      new Option('--state <state>', 'the state of nodes that name none (default: enroll)').choices([
        'enroll',
        'manageable',
        'available',
        'active',
      ]),
    )
    .action(importFrom);
}

async function importFrom(from: string, flags: Flags): Promise<void> {
  const { connectionFromEnv } = await import('../../../../client/index.js');
  const { readSource } = await import('../import/sources/index.js');
  const { runImport } = await import('../import/run.js');
  const { describeImport } = await import('../import/report.js');

  const { dryRun = false, state } = flags;
  const connection = connectionFromEnv();
  const source = await readSource(from, process.env, flags.encoding);
  const meter = progress(dryRun ? 'Checked' : 'Imported');
  const results = await runImport(connection, source, { dryRun, state, onProgress: meter.update }).finally(
    meter.finish,
  );
  print(flags, { dryRun, notes: source.notes, results }, () => describeImport(results, source.notes, dryRun));
  if (results.some(({ outcome }) => outcome === 'failed')) process.exitCode = EXIT.partial;
}
