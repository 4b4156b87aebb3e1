import type { Command } from 'commander';
import { EXIT } from '../../base/exit-codes.js';
import { CliError, type JsonFlag, print, withJsonFlag } from '../../kit/cli/output.js';
import { connect, wholeNumber, withExamples } from '../machines/flags.js';
import { showInstance } from '../machines/show.js';
import { checkWait, type WaitFlags, withWaitFlags } from '../machines/wait.js';

type GetFlags = WaitFlags & JsonFlag & { machineVersion?: number };

export function register(program: Command): void {
  const command = withWaitFlags(program.command('get'))
    .description("show an instance, or with no id the machine's definition")
    .argument('<machine>')
    .argument('[id]')
    .option('--machine-version <number>', 'of the definition (default: the newest)', wholeNumber);
  withExamples(
    command,
    'get approval trip-42',
    'get approval trip-42 --wait approved --wait rejected --timeout 5m',
    'get approval > approval.yaml',
  );
  withJsonFlag(command).action(async (name: string, id: string | undefined, flags: GetFlags) => {
    if (id === undefined ? flags.wait : flags.machineVersion)
      throw new CliError('--wait goes with an id, and --machine-version goes without.', EXIT.invalid);
    const client = await connect();
    const machine = client.machine(name);
    await checkWait(client, name, flags);
    if (id !== undefined) return showInstance(machine, await machine.get(id), flags);
    const definition = await machine.definition(flags.machineVersion);
    const { stringify } = await import('yaml');
    print(flags, definition, () => stringify(definition).trimEnd());
  });
}
