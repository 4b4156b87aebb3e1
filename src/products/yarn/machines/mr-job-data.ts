import { z } from 'zod';
import type { Step } from '../../../index.js';
import { jobRulesSchema, needsSchema } from '../spec.js';
import { choreSchema, count, countersSchema, taskRefSchema } from '../work.js';
import { containerNews, internalEvents, storedFormat, withDiagnostics } from './shared.js';

export const UNFINISHED = ['NEW', 'INITED', 'SETUP', 'RUNNING', 'COMMITTING'] as const;
export const WINDING_DOWN = ['FAIL_WAIT', 'FAIL_ABORT', 'KILL_WAIT', 'KILL_ABORT'] as const;
export const ENDED = ['SUCCEEDED', 'FAILED', 'KILLED'] as const;
export const BROKEN = ['ERROR', 'REBOOT'] as const;
export type JobState = (typeof UNFINISHED | typeof WINDING_DOWN | typeof ENDED | typeof BROKEN)[number];

/** Tasks are started in order, so counts say all there is to say about those that are not running. */
const tally = z
  .object({
    total: count.default(0),
    started: count.default(0),
    succeeded: count.default(0),
    failed: count.default(0),
    killed: count.default(0),
    failedAttempts: count.default(0),
    killedAttempts: count.default(0),
  })
  .prefault({});
export type Tally = z.output<typeof tally>;

export const jobData = z.object({
  format: storedFormat,
  app: z.string(),
  needs: needsSchema,
  rules: jobRulesSchema,

  map: tally,
  reduce: tally,
  /** The ordinals of the unfinished tasks that have been started: at most `rules.parallelism`. */
  running: z.array(count).default([]),
  /** By ordinal, the winning attempt where it is not the first, and -1 where there is none. */
  winners: z.record(z.string(), z.number()).default({}),
  /** From 0 to 1. */
  progress: z.number().default(0),
  counters: countersSchema.default([]),
  diagnostics: z.string().default(''),

  /** The chore whose container is out, and how many containers chores have had. */
  chore: choreSchema.nullable().default(null),
  chores: count.default(0),
  /** The output folder may exist, and is this job's to remove. */
  hasOutput: z.boolean().default(false),
  registered: z.boolean().default(false),
  stopping: z.boolean().default(false),
  finishedAt: z.number().default(0),
});
export type JobData = z.output<typeof jobData>;

export const planned = z.object({ maps: count.optional() });
export const withTask = z.object({ task: taskRefSchema.default({ type: 'map', index: 0 }) });
export const taskEnd = withTask.extend({
  ...withDiagnostics.shape,
  state: z.enum(ENDED).default('SUCCEEDED'),
  winner: count.nullable().default(0),
  counters: countersSchema.default([]),
});
export const attemptEnd = withTask.extend({
  attempt: count.default(0),
  state: z.enum(ENDED).default('SUCCEEDED'),
});
export const withCounters = z.object({ counters: countersSchema.default([]) });

export const jobEvents = internalEvents(
  [
    'JOB_START',
    'JOB_SETUP_COMPLETED',
    'JOB_COMPLETED',
    'JOB_COMMIT_COMPLETED',
    'JOB_KILL',
    'JOB_FAIL_WAIT_TIMEDOUT',
    'JOB_ABORT_COMPLETED',
    'JOB_UPDATED_NODES',
    'JOB_TASK_ATTEMPT_FETCH_FAILURE',
    'JOB_AM_REBOOT',
    'INTERNAL_ERROR',
    'PURGE',
  ],
  {
    JOB_INIT: planned,
    JOB_INIT_FAILED: withDiagnostics,
    JOB_SETUP_FAILED: withDiagnostics,
    JOB_COMMIT_FAILED: withDiagnostics,
    JOB_DIAGNOSTIC_UPDATE: withDiagnostics,
    JOB_COUNTER_UPDATE: withCounters,
    JOB_TASK_COMPLETED: taskEnd,
    JOB_TASK_ATTEMPT_COMPLETED: attemptEnd,
    JOB_MAP_TASK_RESCHEDULED: withTask,
    STOP: withDiagnostics,
    ...containerNews,
  },
);

export type On<Payload = unknown> = Step<JobData, Payload, JobState, keyof typeof jobEvents>;
