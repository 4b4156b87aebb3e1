import { createHash, randomUUID } from 'node:crypto';
import { mkdir, readFile, rm, writeFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { z } from 'zod';
import { messageOf } from '../../base/errors.js';
import { EXIT } from '../../base/exit-codes.js';
import { ApiError } from '../../client/errors.js';
import { CliError, complain } from '../../kit/cli/output.js';

/** The service remembers a key for seven days. */
const LONGEST_AGE_MS = 7 * 86_400_000;

const runSchema = z.object({ key: z.string(), began: z.iso.datetime(), command: z.string() });
type Run = z.output<typeof runSchema>;

export interface BulkSend {
  readonly machine: string;
  readonly event: string;
  /** All else that says what is sent, and to whom. */
  readonly command: unknown;
  /** The user's own. */
  readonly key: string | undefined;
}

const hashOf = (value: unknown): string => createHash('sha256').update(JSON.stringify(value)).digest('hex');

/**
 * Runs `work` under an idempotency key that stays in a file until it has finished. So if it is cut off, the same
 * command goes on under the same key, and reaches no instance twice. Of a similar one only its user can tell.
 */
export async function resumably<Result>(
  send: BulkSend,
  work: (key: string) => Promise<Result>,
): Promise<Result> {
  const home = process.env.XDG_STATE_HOME || join(homedir(), '.local', 'state');
  const file = join(home, 'statehouse', `run-${hashOf([send.machine, send.event])}`);
  const forget = (): Promise<void> => rm(file, { force: true }).catch(() => undefined);
  const earlier = await unfinishedIn(file);
  const run = {
    key: send.key ?? randomUUID(),
    began: new Date().toISOString(),
    command: hashOf(send.command),
  };
  const isResumed = earlier !== undefined && send.key === undefined;
  if (isResumed) announce(send, earlier, run);
  else await note(file, run);

  const stop = (): never => {
    complain('Stopped. Run the same command again to go on: it reaches no instance twice.');
    process.exit(130);
  };
  process.once('SIGINT', stop);
  try {
    const result = await work(isResumed ? earlier.key : run.key);
    await forget();
    return result;
  } catch (error) {
    // The request itself is wrong, so it has reached nobody.
    if (!earlier && error instanceof ApiError && [400, 403, 404].includes(error.status)) await forget();
    throw error;
  } finally {
    process.off('SIGINT', stop);
  }
}

async function unfinishedIn(file: string): Promise<Run | undefined> {
  const run = await readFile(file, 'utf8')
    .then((text) => runSchema.parse(JSON.parse(text)))
    .catch(() => undefined);
  return run && Date.now() - Date.parse(run.began) < LONGEST_AGE_MS ? run : undefined;
}

function announce({ machine, event }: BulkSend, earlier: Run, run: Run): void {
  const afresh = `To send it afresh to all, add --idempotency-key ${run.key}`;
  if (earlier.command !== run.command)
    throw new CliError(
      `A run that sent "${event}" to ${machine} at ${earlier.began} did not finish, and had another filter, data or address. Nothing was sent now.\nTo leave out the instances that it reached, add --idempotency-key ${earlier.key}\n${afresh}`,
      EXIT.refused,
    );
  complain(
    `Going on with the unfinished run of ${earlier.began}. The instances that it reached are not sent the event again.\n${afresh}`,
  );
}

async function note(file: string, run: Run): Promise<void> {
  try {
    await mkdir(dirname(file), { recursive: true });
    await writeFile(file, JSON.stringify(run));
  } catch (error) {
    complain(
      `This run cannot be noted (${messageOf(error)}). If it is cut off, repeat it with --idempotency-key ${run.key}`,
    );
  }
}
