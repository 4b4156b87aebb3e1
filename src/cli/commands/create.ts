import type { Command } from 'commander';
import { type JsonFlag, withJsonFlag } from '../../kit/cli/output.js';
import { type DataFlags, dataOf, withDataFlags } from '../machines/data.js';
import { connect, wholeNumber, withExamples } from '../machines/flags.js';
import { showInstance } from '../machines/show.js';
import { checkWait, type WaitFlags, withWaitFlags } from '../machines/wait.js';

interface CreateFlags extends DataFlags, WaitFlags, JsonFlag {
  readonly state?: string;
  readonly machineVersion?: number;
  readonly idempotencyKey?: string;
}

export function register(program: Command): void {
  const command = withDataFlags(program.command('create'))
    .description('start an instance of a machine')
    .argument('<machine>')
    .argument('[id]', 'default: a new UUID')
    .option('--state <state>', 'resume in this state, without calling its hook')
    .option('--machine-version <number>', 'default: the newest', wholeNumber)
    .option('--idempotency-key <key>', 'a repeat with the same key has no effect');
  withExamples(command, 'create approval trip-42 --set amount=120 --set "reason=Train to Lyon"');
  withJsonFlag(withWaitFlags(command)).action(
    async (name: string, id: string | undefined, flags: CreateFlags) => {
      const { state, machineVersion, idempotencyKey } = flags;
      const client = await connect();
      const machine = client.machine(name);
      await checkWait(client, name, flags);
      const instance = await machine.create(
        { id, state, machineVersion, data: await dataOf(flags) },
        { idempotencyKey },
      );
      await showInstance(machine, instance, flags);
    },
  );
}
