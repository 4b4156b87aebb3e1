import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { setFlagsFromString } from 'node:v8';
import type { Result } from '../work.js';
import { type Assignment, attemptFile, isMissing, RESULT_FILE, STATUS_FILE } from './assignment.js';
import { abort, commit, plan } from './chores.js';
import { CommandFailed } from './command.js';
import { Reporter } from './reporter.js';
import { runMap, runReduce } from './tasks.js';

// V8 would let garbage grow to several times the sort buffer, so a long task would hold more than a short one.
setFlagsFromString('--heap-growing-percent=30');

const missingFolder = ({ spec }: Assignment): Error =>
  new Error(
    `The output folder ${spec.output} has been removed, or this worker does not see it at that path.`,
  );

async function run(assignment: Assignment): Promise<Result> {
  const { work, scratch } = assignment;
  if (work.kind === 'task') {
    const reporter = new Reporter(join(scratch, STATUS_FILE));
    await mkdir(attemptFile(assignment, work.task, work.attempt, 'side')).catch((error: unknown) => {
      throw isMissing(error) ? missingFolder(assignment) : error;
    });
    await (work.task.type === 'map' ? runMap : runReduce)({ ...assignment, ...work, reporter });
    return { counters: reporter.counters };
  }
  // A chore is brief, and better finished than cut short.
  process.on('SIGTERM', () => undefined);
  if (work.kind === 'plan') return { maps: await plan(assignment) };
  await (work.kind === 'commit' ? commit : abort)(assignment);
  return {};
}

try {
  const assignment = (await json(process.stdin)) as Assignment;
  await writeFile(join(assignment.scratch, RESULT_FILE), JSON.stringify(await run(assignment)));
} catch (error) {
  if (error instanceof CommandFailed) process.exit(error.exitCode);
  console.error(error instanceof Error ? error.message : error);
  process.exit(1);
}
