import { createHash, randomUUID } from 'node:crypto';
import { mkdir, readFile, rm, stat, writeFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { messageOf } from '../../base/errors.js';
import { complain } from '../../kit/cli/output.js';

/** The service remembers a key for seven days. */
const LONGEST_AGE_MS = 7 * 86_400_000;

/**
 * Runs `work` under an idempotency key that stays in a file until it has finished. So if it is cut off, the same
 * command goes on under the same key, and reaches no instance twice.
 */
export async function resumably<Result>(
  command: unknown,
  work: (key: string) => Promise<Result>,
): Promise<Result> {
  const home = process.env.XDG_STATE_HOME || join(homedir(), '.local', 'state');
  const file = join(
    home,
    'statehouse',
    `run-${createHash('sha256').update(JSON.stringify(command)).digest('hex')}`,
  );
  const result = await work((await earlierKey(file)) ?? (await newKey(file)));
  await rm(file, { force: true }).catch(() => undefined);
  return result;
}

async function earlierKey(file: string): Promise<string | undefined> {
  const began = (await stat(file).catch(() => undefined))?.mtime;
  const key = began && Date.now() - began.getTime() < LONGEST_AGE_MS ? await readFile(file, 'utf8') : '';
  if (key === '') return undefined;
  complain(
    `Going on with the unfinished run of ${began?.toISOString()}. The instances that it reached are not sent the event again. To start afresh, give a new --idempotency-key.`,
  );
  return key;
}

async function newKey(file: string): Promise<string> {
  const key = randomUUID();
  try {
    await mkdir(dirname(file), { recursive: true });
    await writeFile(file, key);
  } catch (error) {
    complain(
      `This run cannot be noted (${messageOf(error)}). If it is cut off, repeat it with --idempotency-key ${key}`,
    );
  }
  return key;
}
