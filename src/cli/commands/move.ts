import type { Command } from 'commander';
import { type JsonFlag, withJsonFlag } from '../../kit/cli/output.js';
import { connect, withExamples } from '../machines/flags.js';
import { showInstance } from '../machines/show.js';

interface MoveFlags extends JsonFlag {
  readonly reason: string;
  readonly runHooks?: boolean;
  readonly ifMatch?: string;
  readonly idempotencyKey?: string;
}

export function register(program: Command): void {
  const command = withJsonFlag(program.command('move'))
    .description('move an instance to a state, whatever its table says')
    .argument('<machine>')
    .argument('<id>')
    .argument('<state>')
    .requiredOption('--reason <text>', 'why, for the history')
    .option('--run-hooks', 'allow it to start hooks and children, which may repeat a charge')
    .option('--if-match <etag>', 'refuse if the instance has changed since get --json showed this etag')
    .option('--idempotency-key <key>', 'a repeat with the same key has no effect');
  withExamples(command, 'move order o-17 paid --reason "Paid by bank transfer"').action(
    async (name: string, id: string, state: string, flags: MoveFlags) => {
      const machine = (await connect()).machine(name);
      const { reason, runHooks, ifMatch, idempotencyKey } = flags;
      await showInstance(
        machine,
        await machine.move(id, state, { reason, runHooks, ifMatch, idempotencyKey }),
        flags,
      );
    },
  );
}
