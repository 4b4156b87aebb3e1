import type { Command } from 'commander';
import { type JsonFlag, print, withJsonFlag } from '../../kit/cli/output.js';
import { connect } from '../machines/flags.js';

export function register(program: Command): void {
  withJsonFlag(program.command('undefine'))
    .description('delete a stored machine that has no instances')
    .argument('<machine>')
    .action(async (name: string, flags: JsonFlag) => {
      await (await connect()).machine(name).undefine();
      print(flags, { name }, () => `Deleted the machine ${name}.`);
    });
}
