import { spawn } from 'node:child_process';
import { once } from 'node:events';
import type { Socket } from 'node:net';
import { exitCodeOf } from '../task/command.js';

const GRACE_MS = 2000;

/**
 * Runs a program in a session of its own, beside a watchdog that waits for the end of descriptor 3.
 * That comes when the worker closes it or dies in any way, and the watchdog then kills the whole session.
 * Tools such as `timeout` start a new process group, so on Linux it looks up the session's other groups.
 * It is forked twice, or a program that waits for all its children would wait for it too.
 */
const WRAPPER = String.raw`
( (
  trap '' TERM INT HUP
  read -r _ <&3
  PATH=/usr/bin:/bin
  for group in $(cat /proc/[0-9]*/stat | sed -n "s/.*) . [0-9]* \([0-9]*\) $$ .*/\1/p"); do
    [ "$group" = $$ ] || kill -s KILL -- "-$group"
  done
  kill -s KILL -- "-$$"
) </dev/null >/dev/null 2>&1 & )
exec "$@" 3<&-`;

export interface Launch {
  readonly program: readonly string[];
  readonly cwd: string;
  readonly env: Readonly<Record<string, string>>;
  readonly input: string | undefined;
  readonly stdout: number;
  readonly stderr: number;
}

export interface ProcessGroup {
  /** The exit code, once every process of the group has been killed. */
  readonly ended: Promise<number>;
  /** SIGTERM, and SIGKILL for whatever is left after a moment. */
  stop(): void;
}

export async function startGroup({
  program,
  cwd,
  env,
  input,
  stdout,
  stderr,
}: Launch): Promise<ProcessGroup> {
  const child = spawn('/bin/sh', ['-c', WRAPPER, 'container', ...program], {
    cwd,
    env,
    detached: true,
    stdio: [input === undefined ? 'ignore' : 'pipe', stdout, stderr, 'pipe'],
  });
  await once(child, 'spawn');
  child.stdin?.on('error', () => undefined).end(input);

  const leash = child.stdio[3] as Socket;
  const watchdogGone = new Promise((resolve) =>
    leash
      .on('error', () => undefined)
      .once('close', resolve)
      .resume(),
  );
  let hasExited = false;
  const signal = (name: NodeJS.Signals): void => {
    try {
      if (child.pid !== undefined && !hasExited) process.kill(-child.pid, name);
    } catch {
      // It has just ended by itself.
    }
  };

  async function wait(): Promise<number> {
    const [code, cause] = await once(child, 'exit');
    hasExited = true;
    leash.end();
    await watchdogGone;
    return exitCodeOf(code, cause);
  }

  return {
    ended: wait(),
    stop(): void {
      signal('SIGTERM');
      // The watchdog has to outlive the others, so it is asked first.
      setTimeout(() => leash.end(), GRACE_MS).unref();
      setTimeout(() => signal('SIGKILL'), 3 * GRACE_MS).unref();
    },
  };
}
