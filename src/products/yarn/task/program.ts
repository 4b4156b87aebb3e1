import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';

export type Bytes = AsyncIterable<Buffer>;

/** Passes bytes through one of the system's programs. Throws with its own words if it fails. */
export async function* throughProgram(
  [program, ...args]: readonly [string, ...string[]],
  input: Bytes | Iterable<Buffer> = [],
): AsyncGenerator<Buffer> {
  const child = spawn(program, args, { env: { PATH: process.env.PATH } });
  await once(child, 'spawn').catch(() => {
    throw new Error(`the program ${program} is not installed on this worker`);
  });
  const [closed, complaint] = [once(child, 'close'), text(child.stderr)];
  const fed = pipeline(Readable.from(input), child.stdin).catch((error: NodeJS.ErrnoException) => error);
  try {
    yield* child.stdout;
    const [code] = await closed;
    if (code !== 0)
      throw new Error((await complaint).trim().split('\n')[0] || `${program} exited with ${code}`);
    const fault = await fed;
    if (fault && fault.code !== 'EPIPE' && fault.code !== 'ERR_STREAM_PREMATURE_CLOSE') throw fault;
  } finally {
    child.kill();
  }
}
