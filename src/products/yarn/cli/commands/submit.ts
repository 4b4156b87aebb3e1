import { Command, type ParseOptionsResult } from 'commander';
import { withJsonFlag } from '../../../../kit/cli/index.js';
import { memoryFlag, repeatedFlag, wholeFlag } from '../submit/flags.js';
import { inOurSpelling } from '../submit/hadoop-spelling.js';
import type { SubmitFlags } from '../submit/requests.js';

const EXAMPLES = `
Examples:
  statehouse submit -- uname -a
  statehouse submit --file backup.sh --env TARGET=/mnt/a './backup.sh && echo done'
  statehouse submit --input books --output counts --mapper 'tr -s " " "\\n"' --reducer 'uniq -c'
  statehouse submit -D mapreduce.job.reduces=2 -files map.py -input 'in/*.txt' -output out -mapper map.py
  statehouse submit --kill application_1700000000000_0001`;

class SubmitCommand extends Command {
  override parseOptions(args: string[]): ParseOptionsResult {
    return super.parseOptions(inOurSpelling(this, args));
  }
}

export function register(program: Command): void {
  const command = new SubmitCommand('submit').copyInheritedSettings(program);
  program.addCommand(command);
  command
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
    .option('--archive <path-or-url>', 'as --file, but a zip, jar or tar file that is unpacked', repeatedFlag)
    .option('--env <name=value>', 'a variable; a name alone passes on yours; may be repeated', repeatedFlag)
    .option('--detach', 'print the id and do not wait');
  withJsonFlag(command)
    .optionsGroup('For a job:')
    .option('--input <paths...>', 'files, folders or globs that every worker can read')
    .option('--output <folder>', 'a new folder that every worker can write')
    .option('--mapper <command>', 'reads lines and prints lines')
    .option('--combiner <command>', "shortens each map's sorted lines before they go to the reducers")
    .option('--reducer <command>', "reads the mappers' lines, sorted")
    .option('--maps <count>', 'default: one for each 64 MB', wholeFlag)
    .option('--reduces <count>', 'default: 1 with a reducer, else 0', wholeFlag)
    .option('--parallelism <count>', 'the most tasks at once (default: 50)', wholeFlag)
    .option('--task-timeout <duration>', 'fails a task that makes no progress for this long; 0s is never')
    .option('--map-failures <percent>', 'maps that may fail for good (default: 0)', wholeFlag)
    .option('--reduce-failures <percent>', 'reduces that may fail for good (default: 0)', wholeFlag)
    .option('--property <name=value>', "one of Hadoop's settings, as with -D; may be repeated", repeatedFlag)
    .option('--hadoop', "use Hadoop Streaming's rules, as any option in its spelling does: -input, -D, …")
    .optionsGroup('For one submitted earlier:')
    .option('--follow <id>', 'show its progress until it ends')
    .option('--kill <id>', 'kill it, and wait until it has stopped')
    .addHelpText('after', EXAMPLES)
    .action(async (words: string[], flags: SubmitFlags) => {
      const { submit } = await import('../submit/submit.js');
      await submit(words, flags);
    });
}
