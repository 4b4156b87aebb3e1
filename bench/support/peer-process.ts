import { spawn } from 'node:child_process';
import { once } from 'node:events';

/** Something that holds two-state instances and acknowledges their events. */
export interface EventPeer {
  create(id: string): Promise<unknown>;
  flip(id: string): Promise<unknown>;
  stop(): Promise<void>;
}

/** Starts a peer's program, and returns the way to stop it. */
export function startPeer(
  command: string,
  args: readonly string[],
  env: NodeJS.ProcessEnv = {},
): () => Promise<void> {
  const child = spawn(command, args, { env: { ...process.env, ...env }, stdio: 'ignore' });
  const ended = once(child, 'exit');
  return async () => {
    child.kill('SIGKILL');
    await ended;
  };
}
