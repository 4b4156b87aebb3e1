import type { Command } from 'commander';
import { type JsonFlag, print, progress, withJsonFlag } from '../../kit/cli/output.js';
import { caveatsOf, contentsOf, factsOf, keysOf } from '../backup/summary.js';

export function register(program: Command): void {
  withJsonFlag(program.command('restore'))
    .description('put an export into an empty service, and leave its hooks paused')
    .argument('<file>', 'what "statehouse export" wrote')
    .option('--check', 'only check the file; no service is needed')
    .action(async (file: string, flags: JsonFlag & { check?: boolean }) => {
      const meter = progress('Lines checked');
      const survey = await (await import('../backup/survey.js'))
        .surveyExport(file, meter.update)
        .finally(meter.finish);
      if (flags.check)
        return print(flags, factsOf(survey), () =>
          [`${file} is whole: ${contentsOf(survey)}.`, ...caveatsOf(survey), ...keysOf(survey)].join('\n'),
        );

      const connection = (await import('../../client/connection.js')).connectionFromEnv();
      const isNew = await (await import('../backup/run-restore.js')).runRestore(connection, file, survey);
      print(flags, { url: connection.url, wasRestored: !isNew, ...factsOf(survey) }, () =>
        isNew
          ? [
              `Restored ${file} to ${connection.url}: ${contentsOf(survey)}.`,
              ...caveatsOf(survey),
              'Events and timers go on, and hooks are paused. Once the original is held or stopped for good, run: statehouse resume --restored',
            ].join('\n')
          : `${file} had been restored to ${connection.url} already. Nothing was changed.`,
      );
    });
}
