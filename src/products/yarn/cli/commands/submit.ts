import type { Command } from 'commander';
import { withJsonFlag } from '../../../../kit/cli/index.js';
import { memoryFlag, repeatedFlag, wholeFlag } from '../submit/flags.js';
import type { SubmitFlags } from '../submit/requests.js';

const EXAMPLES = `
Examples:
  statehouse submit -- uname -a
  statehouse submit --file backup.sh --env TARGET=/mnt/a './backup.sh && echo done'
  statehouse submit --input books --output counts --mapper 'tr -s " " "\\n"' --reducer 'uniq -c'
  statehouse submit --kill application_1700000000000_0001`;

export function register(program: Command): void {
  const command = program
    .command('submit')
    .description('run a command or a MapReduce job on the workers, and show its progress')
    .argument('[command...]', 'one line for the shell, or after -- a program and its arguments')
    .option('--name <name>', 'what lists call it')
    .option('--memory <size>', 'for each container, in MB or such as 4g (default: 512)', memoryFlag)
    .option('--cores <count>', 'for each container (default: 1)', wholeFlag)
    .option(
      '--attempts <count>',
      'tries of the command (default: 2), or of each task (default: 4)',
      wholeFlag,
    )
    .option(
      '--file <path-or-url>',
      "put in each container's folder; add #name to rename; may be repeated",
      repeatedFlag,
    )
    .option('--env <name=value>', 'a variable; a name alone passes on yours; may be repeated', repeatedFlag)
    .option('--detach', 'print the id and do not wait');
  withJsonFlag(command)
    .optionsGroup('For a job:')
    .option('--input <paths...>', 'files or folders that every worker can read')
    .option('--output <folder>', 'a new folder that every worker can write')
    .option('--mapper <command>', 'reads lines and prints lines')
    .option('--reducer <command>', "reads the mappers' lines, sorted")
    .option('--maps <count>', 'default: one for each 64 MB', wholeFlag)
    .option('--reduces <count>', 'default: 1 with a reducer, else 0', wholeFlag)
    .option('--parallelism <count>', 'the most tasks at once (default: 50)', wholeFlag)
    .option('--task-timeout <duration>', 'fails a task that makes no progress for this long; 0s is never')
    .option('--map-failures <percent>', 'maps that may fail for good (default: 0)', wholeFlag)
    .option('--reduce-failures <percent>', 'reduces that may fail for good (default: 0)', wholeFlag)
    .optionsGroup('For one submitted earlier:')
    .option('--follow <id>', 'show its progress until it ends')
    .option('--kill <id>', 'kill it, and wait until it has stopped')
    .addHelpText('after', EXAMPLES)
    .action(async (words: string[], flags: SubmitFlags) => {
      const { submit } = await import('../submit/submit.js');
      await submit(words, flags);
    });
}
