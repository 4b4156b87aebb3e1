import { type Command, Option } from 'commander';
import { type JsonFlag, print, withJsonFlag } from '../../kit/cli/output.js';
import { caveatsOf, contentsOf, factsOf, keysOf } from '../backup/summary.js';

export function register(program: Command): void {
  withJsonFlag(program.command('export'))
    .description('write all that a service holds to a file; it holds writes, hooks and timers meanwhile')
    .argument('<file>', 'a new file, such as site.jsonl.gz')
    .option('--live', 'hold nothing, and be inexact')
    .addOption(
      new Option('--move', 'leave the service held, so that its copy can take over').conflicts('live'),
    )
    .action(async (file: string, flags: JsonFlag & { live?: boolean; move?: boolean }) => {
      const connection = (await import('../../client/connection.js')).connectionFromEnv();
      const { runExport } = await import('../backup/run-export.js');
      const survey = await runExport(connection, file, flags.live ? 'live' : flags.move ? 'move' : 'exact');
      print(flags, { file, url: connection.url, ...factsOf(survey) }, () =>
        [
          `Exported ${connection.url} to ${file}: ${contentsOf(survey)}.`,
          ...caveatsOf(survey),
          ...keysOf(survey),
          ...(flags.move
            ? [
                'The service stays held, even if it is restarted. To call the move off, stop any copy and run: statehouse release --copy-stopped',
              ]
            : []),
        ].join('\n'),
      );
    });

  withJsonFlag(program.command('release'))
    .description('end the hold of an export or a move, so that the service goes on')
    .option('--copy-stopped', 'after a move: no copy is running, so two services will not do the same work')
    .action(async (flags: JsonFlag & { copyStopped?: boolean }) => {
      const connection = (await import('../../client/connection.js')).connectionFromEnv();
      const { endHoldWith } = await import('../backup/calls.js');
      const wasHeld = await endHoldWith(
        connection,
        '/api/backup/release',
        { isCopyStopped: flags.copyStopped },
        connection.retries,
      );
      print(flags, { wasHeld }, () =>
        wasHeld
          ? `${connection.url} takes writes again, and its hooks and timers run.`
          : `${connection.url} was not held.`,
      );
    });
}
