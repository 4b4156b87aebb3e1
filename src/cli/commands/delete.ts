import type { Command } from 'commander';
import { type JsonFlag, print, printable, withJsonFlag } from '../../kit/cli/output.js';
import { connect } from '../machines/flags.js';

export function register(program: Command): void {
  withJsonFlag(program.command('delete'))
    .description('delete an instance')
    .argument('<machine>')
    .argument('<id>')
    .action(async (name: string, id: string, flags: JsonFlag) => {
      const instance = await (await connect()).machine(name).delete(id);
      print(flags, instance, () =>
        printable(`Deleted ${instance.id}, which was in the state ${instance.state}.`),
      );
    });
}
