import { fork } from 'node:child_process';
import { once } from 'node:events';
import { constants, setPriority } from 'node:os';

export interface DamageCheck {
  /** Resolves with what is wrong, and never if the file is sound. */
  readonly fault: Promise<string>;
  stop(): void;
}

/** Reads the whole data file in a process of its own, since SQLite does that in one call that cannot yield. */
export function checkForDamage(file: string): DamageCheck {
  const child = fork(new URL('./damage-check-main.js', import.meta.url), [file], { execArgv: [], env: {} });
  if (child.pid) setPriority(child.pid, constants.priority.PRIORITY_LOW);
  return {
    fault: once(child, 'message').then(
      String,
      (error: Error) => `${file} could not be checked: ${error.message}`,
    ),
    stop: () => void child.kill('SIGKILL'),
  };
}
