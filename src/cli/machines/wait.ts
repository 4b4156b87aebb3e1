import type { Command } from 'commander';
import { EXIT } from '../../base/exit-codes.js';
import type { Client } from '../../client/client.js';
import { CliError } from '../../kit/cli/output.js';
import { collect, duration } from './flags.js';

export interface WaitFlags {
  readonly wait?: string[];
  readonly timeout?: number;
}

export function withWaitFlags(command: Command): Command {
  return command
    .option('--wait <state>', 'wait until the instance is in this state; may be repeated', collect)
    .option(
      '--timeout <duration>',
      `give up waiting after this long, with exit code ${EXIT.timedOut}`,
      duration,
    );
}

/** Call it before a write: a misspelt state must not fail the command once the write is made. */
export async function checkWait(
  client: Client,
  machine: string,
  { wait, timeout }: WaitFlags,
): Promise<void> {
  // The feed refuses a state that the machine lacks, and from `now` it has nothing to read.
  if (wait) await client.feed({ machine, state: wait, cursor: 'now' });
  else if (timeout !== undefined) throw new CliError('--timeout goes with --wait.', EXIT.invalid);
}
