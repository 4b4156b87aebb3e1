import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { constants } from 'node:os';
import type { Writable } from 'node:stream';
import { type Block, type Blocks, blocksOf, drain, type Sink } from './lines.js';
import type { Reporter } from './reporter.js';

/** The container exits with the same code, and the command's own stderr says why. */
export class CommandFailed extends Error {
  constructor(readonly exitCode: number) {
    super(`The command exited with code ${exitCode}.`);
  }
}

/** As a shell gives it. */
export const exitCodeOf = (code: number | null, signal: NodeJS.Signals | null): number =>
  code ?? 128 + (signal ? constants.signals[signal] : 0);

export interface CommandRun {
  readonly command: string;
  readonly environment: Readonly<Record<string, string>>;
  readonly input: Blocks;
  readonly output: Sink;
  readonly reporter: Reporter;
}

const accepts = (stdin: Writable, block: Block): Promise<boolean> =>
  new Promise((resolve) => stdin.write(block, 'latin1', (error) => resolve(!error)));

/**
 * Node's own pipes are sockets, which a command cannot open as /dev/stdin or /dev/stderr. A `cat` on each
 * stream gives it real ones. Descriptor 3 carries the exit code out of the pipeline.
 */
const THROUGH_PIPES = `
exec 4>&1
through() { PATH=/usr/bin:/bin cat; }
run() { through | /bin/sh -c "$1" 2>&1 >&5 3>&- 4>&- 5>&-; echo $? >&3; }
code=$( { { run "$1" | through >&2; } 5>&1 | through >&4; } 3>&1 ) || exit
exit "$code"`;

/** Runs a command with lines on its standard input. It may stop reading early, as `head` does. */
export async function runCommand({
  command,
  environment,
  input,
  output,
  reporter,
}: CommandRun): Promise<number> {
  const child = spawn('/bin/sh', ['-c', THROUGH_PIPES, 'task', command], { env: environment });
  child.stdin.on('error', () => undefined);

  async function feed(): Promise<void> {
    for await (const block of input) if (!(await accepts(child.stdin, block))) break;
    child.stdin.end();
  }
  async function log(): Promise<void> {
    for await (const block of blocksOf(child.stderr)) process.stderr.write(reporter.filter(block), 'latin1');
  }

  const [[code, signal]] = await Promise.all([
    once(child, 'exit'),
    feed(),
    drain(blocksOf(child.stdout), output),
    log(),
  ]);
  return exitCodeOf(code, signal);
}
