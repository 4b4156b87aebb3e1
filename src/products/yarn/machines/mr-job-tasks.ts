import type { z } from 'zod';
import { addCounters } from '../counters.js';
import { at, ordinalOf, type TaskType, taskAt, taskAttemptId, taskId } from '../ids.js';
import type { attemptEnd, JobData, On, planned, Tally, taskEnd, withTask } from './mr-job-data.js';
import { including, range, without } from './shared.js';

// A job's dealings with its tasks.

type OnTaskEnd = On<z.output<typeof taskEnd>>;

export const TYPES = ['map', 'reduce'] as const;
const OUTCOMES = { SUCCEEDED: 'succeeded', FAILED: 'failed', KILLED: 'killed' } as const;
const PURGED_AT_ONCE = 100;

export const completed = ({ succeeded, failed, killed }: Tally): number => succeeded + failed + killed;

function add(step: On, type: TaskType, field: keyof Tally, amount = 1): void {
  const tally = step.data[type];
  step.update({ [type]: { ...tally, [field]: tally[field] + amount } });
}

export function init(step: On<z.output<typeof planned>>): 'INITED' | 'NEW' {
  const { maps } = step.payload;
  if (maps === undefined) return 'NEW';
  add(step, 'map', 'total', maps);
  add(step, 'reduce', 'total', step.data.rules.reduces);
  return 'INITED';
}

/** Fills the window of running tasks. Reduces start once every map has ended. */
function startTasks(step: On): void {
  const { app, needs, rules, map, running } = step.data;
  const type: TaskType = completed(map) < map.total ? 'map' : 'reduce';
  const { started, total } = step.data[type];
  const tasks = range(started, Math.min(total, started + rules.parallelism - running.length)).map(
    (index) => ({ type, index }),
  );
  const isFinal = type === 'reduce' || rules.reduces === 0;
  const facts = { app, needs, isFinal, timeout: rules.taskTimeout, maxAttempts: rules.taskAttempts };
  for (const task of tasks) step.spawn(at('task', taskId(app, task)), { ...facts, task });
  add(step, type, 'started', tasks.length);
  step.update({ running: [...running, ...tasks.map(ordinalOf)] });
}

export function setupCompleted(step: On): void {
  startTasks(step);
  if (step.data.running.length === 0) step.raise('JOB_COMPLETED');
}

export function commitIfComplete({ data }: On): 'RUNNING' | 'COMMITTING' {
  return TYPES.every((type) => completed(data[type]) === data[type].total) ? 'COMMITTING' : 'RUNNING';
}

/** False for a task that has been counted already. */
function countTask(step: OnTaskEnd): boolean {
  const { task, state, winner, counters } = step.payload;
  const { app, running, winners } = step.data;
  const ordinal = ordinalOf(task);
  step.note(`${taskId(app, task)} ${state}`);
  if (!running.includes(ordinal)) return false;

  add(step, task.type, OUTCOMES[state]);
  const { map, reduce } = step.data;
  const won = state === 'SUCCEEDED' ? (winner ?? 0) : -1;
  step.update({
    running: without(running, ordinal),
    winners: won === 0 ? winners : { ...winners, [ordinal]: won },
    counters: addCounters(step.data.counters, counters),
    progress: (map.succeeded + reduce.succeeded) / (map.total + reduce.total),
  });
  return true;
}

function hasTooManyFailures({ map, reduce, rules }: JobData): boolean {
  return (
    map.failed * 100 > rules.mapFailuresPercent * map.total ||
    reduce.failed * 100 > rules.reduceFailuresPercent * reduce.total
  );
}

export function killTasks(step: On): void {
  const { app, running } = step.data;
  for (const ordinal of running) {
    step.send(at('task', taskId(app, taskAt(ordinal))), 'T_KILL', { diagnostics: 'The job is ending.' });
  }
}

export function taskCompleted(step: OnTaskEnd): 'RUNNING' | 'COMMITTING' | 'FAIL_WAIT' | 'FAIL_ABORT' {
  if (!countTask(step)) return 'RUNNING';
  if (hasTooManyFailures(step.data)) {
    step.update({ diagnostics: step.payload.diagnostics });
    step.noteError(step.payload.diagnostics);
    killTasks(step);
    return step.data.running.length > 0 ? 'FAIL_WAIT' : 'FAIL_ABORT';
  }
  startTasks(step);
  return commitIfComplete(step);
}

export const leaveAfterLastTask =
  <State extends string>(waiting: State, aborting: State) =>
  (step: OnTaskEnd): State => {
    countTask(step);
    return step.data.running.length > 0 ? waiting : aborting;
  };

export function attemptCompleted(step: On<z.output<typeof attemptEnd>>): void {
  const { task, attempt, state } = step.payload;
  step.note(`${taskAttemptId(step.data.app, task, attempt)} ${state}`);
  if (state !== 'SUCCEEDED') add(step, task.type, `${OUTCOMES[state]}Attempts`);
}

export function mapRescheduled(step: On<z.output<typeof withTask>>): void {
  const ordinal = ordinalOf(step.payload.task);
  if (step.data.running.includes(ordinal)) return;
  add(step, 'map', 'succeeded', -1);
  step.update({ running: including(step.data.running, ordinal) });
}

/** Has a batch of tasks delete themselves, last first. True once none is left. */
export function purgeSomeTasks(step: On): boolean {
  const type = step.data.reduce.started > 0 ? 'reduce' : 'map';
  const { started } = step.data[type];
  const indexes = range(Math.max(0, started - PURGED_AT_ONCE), started);
  for (const index of indexes) step.send(at('task', taskId(step.data.app, { type, index })), 'PURGE');
  add(step, type, 'started', -indexes.length);
  return step.data.map.started + step.data.reduce.started === 0;
}
