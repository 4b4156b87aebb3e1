import { z } from 'zod';
import { type Connection, connectionFromEnv } from '../../../../client/index.js';
import { CliError, count, EXIT, print, printable, table } from '../../../../kit/cli/index.js';
import { parseAppId } from '../../ids.js';
import { LOG_TAIL_BYTES } from '../../limits.js';
import { PROBLEMS } from '../../worker/link.js';
import { nameFlags } from './faults.js';
import { type AppStatus, Follower, type JobStatus } from './follow.js';
import { requestFor, type SubmitFlags } from './requests.js';

const APPS = '/ws/v1/cluster/apps';

/** Keeps the lines and tabs of a program's output, and nothing else that could steer a terminal. */
const printableLines = (text: string): string => text.replace(/[^\n\t]+/g, printable);

async function send(connection: Connection, words: readonly string[], flags: SubmitFlags): Promise<string> {
  const { path, body } = await requestFor(words, flags);
  const answer = await connection.request('POST', `${APPS}/new-application`, { headers: PROBLEMS });
  const id = z.object({ 'application-id': z.string() }).parse(answer)['application-id'];
  // With its id in it, a submission is safe to repeat.
  const accepted = await connection
    .request('POST', path, { body: body(id), headers: PROBLEMS, retries: 5 })
    .catch(nameFlags);
  const { unused } = z.object({ unused: z.array(z.string()).optional() }).parse(accepted);
  if (unused) console.error(`These have no effect here: ${unused.join(', ')}.`);
  return id;
}

function earlierId(
  words: readonly string[],
  { kill, follow, json: _, detach: __, ...others }: SubmitFlags,
): string | undefined {
  const given = kill ?? follow;
  if (given === undefined) return undefined;
  if (words.length > 0 || Object.keys(others).length > 0 || (kill !== undefined && follow !== undefined))
    throw new CliError('--follow and --kill each take an id and nothing more.', EXIT.invalid);
  const id = parseAppId(given);
  if (!id) throw new CliError(`${printable(given)} is not the id of an application or a job.`, EXIT.invalid);
  return id;
}

function jobLine(job: JobStatus): string {
  const failures = job.failedMapAttempts + job.failedReduceAttempts;
  const tolerated = job.mapsFailed + job.reducesFailed;
  return [
    `maps ${job.mapsCompleted}/${job.mapsTotal}`,
    job.reducesTotal > 0 && `reduces ${job.reducesCompleted}/${job.reducesTotal}`,
    failures > 0 && count(failures, 'failed attempt'),
    tolerated > 0 && count(tolerated, 'failed task'),
  ]
    .filter(Boolean)
    .join(', ');
}

async function statusLine(follower: Follower, { state, data }: AppStatus): Promise<string> {
  const shown = state === 'FINISHED' ? data.finalStatus : state;
  if (data.finishedAt === 0 && !(await follower.hasWorkers()))
    return `${shown}: waiting for a worker. Start one with "statehouse worker".`;
  if (data.spec.kind !== 'job') return data.attempts > 1 ? `${shown}: attempt ${data.attempts}` : shown;
  const job = await follower.job();
  return job.mapsTotal + job.reducesTotal > 0 ? `${shown}: ${jobLine(job)}` : shown;
}

async function untilEnded(follower: Follower): Promise<AppStatus> {
  for (let shown = ''; ; ) {
    const app = await follower.app();
    const line = await statusLine(follower, app);
    if (line !== shown) console.error(line);
    shown = line;
    if (app.data.finishedAt > 0) return app;
  }
}

async function showResult(follower: Follower, { state, data }: AppStatus, flags: SubmitFlags): Promise<void> {
  const { finalStatus, diagnostics, attempts } = data;
  const summary = { id: follower.id, state, finalStatus, diagnostics };
  if (data.spec.kind === 'job') {
    const [job, counters] = [await follower.job(), await follower.counters()];
    const rows = counters.map(({ group, name, value }) => [group, name, value]);
    const forPeople = `${table([], rows)}\nThe output is in ${printable(job.output)}`.trim();
    print(flags, { ...summary, job, counters }, () => (finalStatus === 'SUCCEEDED' ? forPeople : ''));
    return;
  }
  const logs = await follower.logs(attempts);
  print(flags, { ...summary, attempts, ...logs }, () => printableLines(logs.stdout).replace(/\n$/, ''));
  if (flags.json) return;
  if (Buffer.byteLength(logs.stdout) >= LOG_TAIL_BYTES)
    console.error(`That is only the last ${LOG_TAIL_BYTES} bytes of its output. The worker keeps its log.`);
  if (finalStatus === 'SUCCEEDED') process.stderr.write(printableLines(logs.stderr));
}

export async function submit(words: readonly string[], flags: SubmitFlags): Promise<void> {
  const connection = connectionFromEnv();
  const earlier = earlierId(words, flags);
  const id = earlier ?? (await send(connection, words, flags));
  if (flags.kill)
    await connection.request('PUT', `${APPS}/${id}/state`, { body: { state: 'KILLED' }, headers: PROBLEMS });
  if (flags.detach) return print(flags, { id }, () => id);

  if (!earlier) console.error(`Submitted ${id}`);
  process.once('SIGINT', () => {
    console.error(`\n${id} goes on. Use "statehouse submit --follow ${id}", or --kill.`);
    process.exit(130);
  });
  const follower = new Follower(connection, id);
  const app = await untilEnded(follower);
  const { finalStatus, diagnostics, maxAttempts, spec } = app.data;
  if (spec.kind === 'command' && (flags.attempts ?? 0) > maxAttempts)
    console.error(
      `The service allows only ${count(maxAttempts, 'attempt')}: see STATEHOUSE_YARN_MAX_APP_ATTEMPTS.`,
    );
  await showResult(follower, app, flags);
  if (finalStatus !== 'SUCCEEDED' && !flags.kill) throw new CliError(printableLines(diagnostics));
}
