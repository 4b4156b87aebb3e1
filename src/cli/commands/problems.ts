import type { Command } from 'commander';
import { type JsonFlag, withJsonFlag } from '../../kit/cli/output.js';
import { connect } from '../machines/flags.js';
import { showInstance } from '../machines/show.js';

const COMMANDS = [
  ['retry', "try an instance's failed work again now"],
  ['dismiss', 'give up the work of the problem that an instance shows'],
] as const;

export function register(program: Command): void {
  for (const [verb, description] of COMMANDS) {
    withJsonFlag(program.command(verb))
      .description(description)
      .argument('<machine>')
      .argument('<id>')
      .action(async (name: string, id: string, flags: JsonFlag) => {
        const machine = (await connect()).machine(name);
        await showInstance(machine, await machine[verb](id), flags);
      });
  }
}
