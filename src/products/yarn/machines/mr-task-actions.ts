import { z } from 'zod';
import type { Address, Step } from '../../../index.js';
import { at, taskAttemptId } from '../ids.js';
import { count, countersSchema, shorten } from '../work.js';
import { taskFacts } from './mr-task-attempt-actions.js';
import {
  internalEvents,
  purge,
  range,
  tellParent,
  type WithDiagnostics,
  withDiagnostics,
  without,
} from './shared.js';

const finalState = z.enum(['SUCCEEDED', 'FAILED', 'KILLED']);
type FinalState = z.output<typeof finalState>;
type State = 'NEW' | 'SCHEDULED' | 'RUNNING' | 'KILL_WAIT' | FinalState;

export const taskData = taskFacts.extend({
  maxAttempts: count,
  attempts: count.default(0),
  failures: count.default(0),
  unfinished: z.array(count).default([]),
  /** The attempt that may commit, and in the end the one whose output counts. */
  winner: count.nullable().default(null),
  counters: countersSchema.default([]),
  diagnostics: z.string().default(''),
  finishedAt: z.number().default(0),
});
export type TaskData = z.output<typeof taskData>;

const news = withDiagnostics.extend({
  attempt: count.default(0),
  node: z.string().nullish(),
  fastFail: z.boolean().default(false),
  abandoned: z.boolean().default(false),
  counters: countersSchema.default([]),
});
const recovery = z.object({ state: finalState, winner: count.optional() });

export const taskEvents = internalEvents(['T_SCHEDULE', 'T_ADD_SPEC_ATTEMPT', 'PURGE'], {
  T_RECOVER: recovery,
  T_KILL: withDiagnostics,
  T_ATTEMPT_LAUNCHED: news,
  T_ATTEMPT_COMMIT_PENDING: news,
  T_ATTEMPT_SUCCEEDED: news,
  T_ATTEMPT_FAILED: news,
  T_ATTEMPT_KILLED: news,
});

type On<Payload = unknown> = Step<TaskData, Payload, State, keyof typeof taskEvents>;
type OnNews = On<z.output<typeof news>>;

const attemptOf = ({ data }: On, number: number): Address =>
  at('taskAttempt', taskAttemptId(data.app, data.task, number));

export function addAttempt(step: On, avoid?: string | null): void {
  const { app, task, needs, isFinal, timeout, attempts: number, unfinished } = step.data;
  step.update({ attempts: number + 1, unfinished: [...unfinished, number] });
  step.spawn(attemptOf(step, number), { app, task, needs, isFinal, timeout, number, avoid });
}

export function recover(step: On<z.output<typeof recovery>>): FinalState | 'RUNNING' {
  const { state, winner } = step.payload;
  if (state === 'SUCCEEDED' && winner === undefined) {
    addAttempt(step);
    return 'RUNNING';
  }
  step.update({ winner: winner ?? null });
  return state;
}

function killUnfinished(step: On, diagnostics: string): void {
  for (const number of step.data.unfinished) step.send(attemptOf(step, number), 'TA_KILL', { diagnostics });
}

export const kill = (step: On<WithDiagnostics>): void => killUnfinished(step, step.payload.diagnostics);

export function grantCommit(step: OnNews): void {
  const { attempt } = step.payload;
  step.update({ winner: step.data.winner ?? attempt });
  if (step.data.winner === attempt) step.send(attemptOf(step, attempt), 'COMMIT_GRANTED');
  else step.send(attemptOf(step, attempt), 'TA_KILL', { diagnostics: 'Another attempt commits.' });
}

export function forgetAttempt(step: OnNews): void {
  step.update({ unfinished: without(step.data.unfinished, step.payload.attempt) });
}

export function attemptSucceeded(step: OnNews): void {
  const { attempt: winner, counters } = step.payload;
  forgetAttempt(step);
  step.update({ winner, counters, diagnostics: '' });
  killUnfinished(step, 'Another attempt succeeded.');
}

function loseAttempt(step: OnNews, state: 'FAILED' | 'KILLED'): void {
  const { task, winner } = step.data;
  const { attempt, diagnostics } = step.payload;
  forgetAttempt(step);
  if (winner === attempt) step.update({ winner: null });
  if (diagnostics) step.noteError(diagnostics);
  tellParent(step, 'JOB_TASK_ATTEMPT_COMPLETED', { task, attempt, state });
}

export function attemptKilled(step: OnNews): void {
  loseAttempt(step, 'KILLED');
  addAttempt(step, step.payload.node);
}

function retryOrFail(step: OnNews, retrying: State): State {
  const { node, fastFail, abandoned, diagnostics } = step.payload;
  const failures = step.data.failures + (abandoned ? 0 : 1);
  loseAttempt(step, 'FAILED');
  step.update({ failures, diagnostics });
  if (failures < step.data.maxAttempts && !fastFail) {
    if (step.data.unfinished.length === 0) addAttempt(step, node);
    return retrying;
  }
  const times = failures === 1 ? 'once' : `${failures} times`;
  step.update({ diagnostics: shorten(`${step.id} failed ${times}. ${diagnostics}`) });
  killUnfinished(step, 'The task has failed.');
  return 'FAILED';
}

export const attemptFailed = (step: OnNews): State => retryOrFail(step, step.state);

export function endedWhileKilling(step: OnNews): 'KILL_WAIT' | 'KILLED' {
  if (step.event.name === 'T_ATTEMPT_SUCCEEDED') forgetAttempt(step);
  else loseAttempt(step, step.event.name === 'T_ATTEMPT_FAILED' ? 'FAILED' : 'KILLED');
  return step.data.unfinished.length > 0 ? 'KILL_WAIT' : 'KILLED';
}

/** True if the news undoes the task's success, which the job is then told. */
function takeBack(step: OnNews): boolean {
  const { task, winner } = step.data;
  forgetAttempt(step);
  if (step.payload.attempt !== winner) return false;
  tellParent(step, task.type === 'map' ? 'JOB_MAP_TASK_RESCHEDULED' : 'INTERNAL_ERROR', { task });
  return true;
}

export const failedAfterSuccess = (step: OnNews): State =>
  takeBack(step) ? retryOrFail(step, 'SCHEDULED') : 'SUCCEEDED';

export function killedAfterSuccess(step: OnNews): State {
  if (!takeBack(step)) return 'SUCCEEDED';
  attemptKilled(step);
  return 'SCHEDULED';
}

export function finish(step: On): void {
  const { task, winner, counters, diagnostics } = step.data;
  step.update({ finishedAt: step.now });
  tellParent(step, 'JOB_TASK_COMPLETED', { task, state: step.state, winner, counters, diagnostics });
}

export function purgeTask(step: On): void {
  purge(
    step,
    range(0, step.data.attempts).map((number) => attemptOf(step, number)),
  );
}
