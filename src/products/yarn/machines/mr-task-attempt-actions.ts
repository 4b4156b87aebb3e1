import { z } from 'zod';
import type { Address, Step } from '../../../index.js';
import { at, taskContainerId } from '../ids.js';
import { needsSchema } from '../spec.js';
import { count, countersSchema, EXIT, isBlameless, type Outcome, taskRefSchema } from '../work.js';
import {
  containerNews,
  internalEvents,
  isIn,
  purge,
  requestContainer,
  storedFormat,
  tellParent,
  type WithDiagnostics,
  type WithNode,
  withDiagnostics,
  withNode,
} from './shared.js';

export const ACTIVE = ['NEW', 'UNASSIGNED', 'ASSIGNED', 'RUNNING', 'COMMIT_PENDING'] as const;
export const FINISHING = ['SUCCESS_FINISHING_CONTAINER', 'FAIL_FINISHING_CONTAINER'] as const;
export const STOPPING = [
  'SUCCESS_CONTAINER_CLEANUP',
  'FAIL_CONTAINER_CLEANUP',
  'KILL_CONTAINER_CLEANUP',
] as const;
export const TIDYING = ['FAIL_TASK_CLEANUP', 'KILL_TASK_CLEANUP'] as const;
export const ENDED = ['SUCCEEDED', 'FAILED', 'KILLED'] as const;
type State = (typeof ACTIVE | typeof FINISHING | typeof STOPPING | typeof TIDYING | typeof ENDED)[number];

/** What a task and its attempts share. */
export const taskFacts = z.object({
  format: storedFormat,
  app: z.string(),
  task: taskRefSchema,
  needs: needsSchema,
  /** Its output is the job's output: it is a reduce, or a map of a job without reduces. */
  isFinal: z.boolean(),
  timeout: count.nullable(),
});

export const attemptData = taskFacts.extend({
  number: count,
  avoid: z.string().nullish(),
  container: z.enum(['none', 'alive', 'gone']).default('none'),
  node: z.string().nullable().default(null),
  progress: z.number().default(0),
  status: z.string().default(''),
  counters: countersSchema.default([]),
  diagnostics: z.string().default(''),
  /** No other attempt could do better. */
  fastFail: z.boolean().default(false),
  /** Its worker went silent, so a timeout was not its own fault. */
  abandoned: z.boolean().default(false),
  /** The news for its task, held back until its container is gone. */
  owed: z.enum(['FAILED', 'KILLED']).nullable().default(null),
});
export type TaskAttemptData = z.output<typeof attemptData>;

const recovery = z.object({ state: z.string().optional(), outputRecovered: z.boolean().default(true) });

export const attemptEvents = internalEvents(
  [
    'TA_SCHEDULE',
    'TA_RESCHEDULE',
    'TA_CONTAINER_LAUNCHED',
    'TA_COMMIT_PENDING',
    'TA_DONE',
    'TA_TIMED_OUT',
    'TA_PREEMPTED',
    'TA_CONTAINER_COMPLETED',
    'TA_CONTAINER_CLEANED',
    'TA_CLEANUP_DONE',
    'TA_TOO_MANY_FETCH_FAILURE',
    'COMMIT_GRANTED',
    'PURGE',
  ],
  {
    TA_RECOVER: recovery,
    TA_ASSIGNED: withNode,
    TA_UPDATE: containerNews.CONTAINER_PROGRESS,
    TA_KILL: withDiagnostics,
    TA_FAILMSG: withDiagnostics,
    TA_FAILMSG_BY_CLIENT: withDiagnostics,
    TA_CONTAINER_LAUNCH_FAILED: withDiagnostics,
    TA_DIAGNOSTICS_UPDATE: withDiagnostics,
    ...containerNews,
  },
);

type On<Payload = unknown> = Step<TaskAttemptData, Payload, State, keyof typeof attemptEvents>;
type OnProgress = On<z.output<typeof containerNews.CONTAINER_PROGRESS>>;

const containerOf = ({ data: { app, task, number } }: On): Address =>
  at('rmContainer', taskContainerId(app, task, number));

export function tellTask(step: On, news: 'LAUNCHED' | 'COMMIT_PENDING' | (typeof ENDED)[number]): void {
  const { number: attempt, node, diagnostics, fastFail, abandoned, counters } = step.data;
  tellParent(step, `T_ATTEMPT_${news}`, { attempt, node, diagnostics, fastFail, abandoned, counters });
}

export const tellFailed = (step: On): void => tellTask(step, 'FAILED');
export const tellKilled = (step: On): void => tellTask(step, 'KILLED');

export function explain(step: On<WithDiagnostics>): void {
  const { diagnostics } = step.payload;
  if (!diagnostics) return;
  step.update({ diagnostics });
  step.noteError(diagnostics);
}

export function recover({ payload }: On<z.output<typeof recovery>>): (typeof ENDED)[number] {
  if (payload.state === 'FAILED') return 'FAILED';
  return payload.state === 'SUCCEEDED' && payload.outputRecovered ? 'SUCCEEDED' : 'KILLED';
}

export function askForContainer(step: On): void {
  const { app, task, number: attempt, needs, avoid } = step.data;
  const owner = at('taskAttempt', step.id);
  step.update({ container: 'alive' });
  requestContainer(step, containerOf(step).id, {
    app,
    owner,
    work: { kind: 'task', task, attempt },
    needs,
    avoid,
  });
}

export function update(step: OnProgress): void {
  step.quiet();
  step.update(step.payload);
  step.renewTimeout();
}

export function succeed(step: On): void {
  step.update({ progress: 1 });
  tellTask(step, 'SUCCEEDED');
}

export function fail(step: On<WithDiagnostics>): void {
  explain(step);
  tellFailed(step);
}

export function timedOut(step: On): void {
  const diagnostics = `${step.id} timed out: for too long it read no input, wrote no output and reported no status.`;
  step.update({ diagnostics });
}

export function stopContainer(step: On, event: 'RELEASED' | 'KILL' = 'RELEASED'): void {
  const outcome = { exitStatus: EXIT.killedByMaster, diagnostics: step.data.diagnostics };
  if (step.data.container === 'alive') step.send(containerOf(step), event, outcome);
}

/** The container may have been placed just now, so the task hears only once it is gone. */
export const withdraw =
  (news: 'FAILED' | 'KILLED') =>
  (step: On<WithDiagnostics>): void => {
    explain(step);
    stopContainer(step, 'KILL');
    if (step.data.container === 'alive') step.update({ owed: news });
    else tellTask(step, news);
  };

export function preempt(step: On): void {
  stopContainer(step);
  tellKilled(step);
}

export function killAfterSuccess(step: On): 'SUCCEEDED' | 'KILLED' {
  if (step.data.isFinal) return 'SUCCEEDED';
  tellKilled(step);
  return 'KILLED';
}

export const killWhileFinishing = ({ data }: On): State =>
  data.isFinal ? 'SUCCESS_CONTAINER_CLEANUP' : 'KILL_CONTAINER_CLEANUP';

function eventForEnd(step: On<Outcome>): keyof typeof attemptEvents | undefined {
  const { exitStatus } = step.payload;
  if (isIn(step, ...FINISHING)) return 'TA_CONTAINER_COMPLETED';
  if (isIn(step, ...STOPPING)) return 'TA_CONTAINER_CLEANED';
  if (!isIn(step, ...ACTIVE)) return undefined;
  if (isBlameless(exitStatus)) return 'TA_KILL';
  if (step.state === 'UNASSIGNED') return 'TA_FAILMSG_BY_CLIENT';
  if (step.state === 'ASSIGNED') return 'TA_CONTAINER_LAUNCH_FAILED';
  if (exitStatus !== 0) return 'TA_FAILMSG';
  return step.data.isFinal ? 'TA_COMMIT_PENDING' : 'TA_DONE';
}

export const commands = {
  CONTAINER_PLACED(step: On<WithNode>): void {
    step.quiet();
    step.raise('TA_ASSIGNED', step.payload);
  },
  CONTAINER_STARTED(step: On): void {
    step.quiet();
    step.raise('TA_CONTAINER_LAUNCHED');
  },
  CONTAINER_PROGRESS(step: OnProgress): void {
    step.quiet();
    if (step.state === 'RUNNING') step.raise('TA_UPDATE', step.payload);
  },
  CONTAINER_ENDED(step: On<Outcome>): void {
    const { owed } = step.data;
    const event = eventForEnd(step);
    const { result: { counters = [] } = {}, abandoned = false } = step.payload;
    step.quiet();
    step.update({
      container: 'gone',
      owed: null,
      counters,
      abandoned,
      fastFail: step.state === 'UNASSIGNED',
    });
    if (owed) tellTask(step, owed);
    if (event) step.raise(event, { diagnostics: step.payload.diagnostics });
  },
  COMMIT_GRANTED(step: On): void {
    step.quiet();
    if (step.state === 'COMMIT_PENDING') step.raise('TA_DONE');
  },
  PURGE: (step: On): void => purge(step, step.data.container === 'none' ? [] : [containerOf(step)]),
};
