import { lstat } from 'node:fs/promises';
import { join } from 'node:path';
import { jobId, type TaskRef, taskAttemptId } from '../ids.js';
import type { JobSpec } from '../spec.js';
import type { Work } from '../work.js';
import type { Reporter } from './reporter.js';

// This folder is the program that runs in a job's containers. It starts once per task, so it loads a
// library only at the point where it needs one.

/** What the worker hands that program on its standard input. */
export interface Assignment {
  readonly app: string;
  readonly work: Exclude<Work, { kind: 'command' }>;
  readonly spec: JobSpec;
  readonly maps: number;
  readonly winners: Readonly<Record<string, number>>;
  /** For the user's command. */
  readonly environment: Readonly<Record<string, string>>;
  /** A local folder that goes with the container. */
  readonly scratch: string;
}

export interface Attempt extends Assignment {
  readonly task: TaskRef;
  readonly attempt: number;
  readonly reporter: Reporter;
}

export const STATUS_FILE = 'status.json';
export const RESULT_FILE = 'result.json';

export const temporaryFolder = (output: string): string => join(output, '_temporary');

/** While it exists, the output folder is this job's. */
export const jobFolder = ({ app, spec }: Assignment, output = spec.output): string =>
  join(temporaryFolder(output), jobId(app));

export const planFile = (assignment: Assignment, output?: string): string =>
  join(jobFolder(assignment, output), 'plan.json');

/** Each attempt writes only here, so one that was given up for lost can spoil nothing. */
export const attemptFile = (
  assignment: Assignment,
  task: TaskRef,
  attempt: number,
  kind: 'data' | 'index' | 'side',
): string => join(jobFolder(assignment), `${taskAttemptId(assignment.app, task, attempt)}.${kind}`);

export const isMissing = (error: unknown): boolean =>
  ['ENOENT', 'ENOTDIR'].includes((error as NodeJS.ErrnoException).code ?? '');

export function exists(path: string, look: (path: string) => Promise<unknown> = lstat): Promise<boolean> {
  return look(path).then(
    () => true,
    (error: unknown) => (isMissing(error) ? false : Promise.reject(error)),
  );
}
