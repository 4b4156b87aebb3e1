import type { Instance } from '../../../kit/index.js';
import type { Counter } from '../counters.js';
import { jobId, taskAttemptId, taskContainerId } from '../ids.js';
import type { JobState, Tally } from '../machines/mr-job-data.js';
import { completed } from '../machines/mr-job-tasks.js';
import type { TaskData } from '../machines/mr-task-actions.js';
import type { TaskAttemptData } from '../machines/mr-task-attempt-actions.js';
import { hasEnded } from './app-views.js';
import type { App, Job } from './cluster.js';

// The shapes of MapReduce's application master API.

/** Unlike Hadoop's, a job is not shown as ended while it still cleans up. */
const SHOWN: Partial<Record<JobState, string>> = {
  SETUP: 'RUNNING',
  COMMITTING: 'RUNNING',
  FAIL_WAIT: 'RUNNING',
  FAIL_ABORT: 'RUNNING',
  KILL_WAIT: 'RUNNING',
  KILL_ABORT: 'RUNNING',
  REBOOT: 'ERROR',
};

const NO_TASKS: Tally = {
  total: 0,
  started: 0,
  succeeded: 0,
  failed: 0,
  killed: 0,
  failedAttempts: 0,
  killedAttempts: 0,
};

function timesOf(startTime: number, finishTime: number): object {
  return { startTime, finishTime, elapsedTime: (finishTime || Date.now()) - startTime };
}

function tallyView(type: 'map' | 'reduce', name: 'Map' | 'Reduce', job: Job | undefined): object {
  const tally = job?.data[type] ?? NO_TASKS;
  const whenEmpty = job?.state === 'SUCCEEDED' ? 100 : 0;
  return {
    [`${type}sTotal`]: tally.total,
    [`${type}sCompleted`]: tally.succeeded,
    [`${type}sFailed`]: tally.failed,
    [`${type}sRunning`]: tally.started - completed(tally),
    [`${type}sPending`]: tally.total - tally.started,
    [`${type}Progress`]: tally.total === 0 ? whenEmpty : (tally.succeeded / tally.total) * 100,
    [`successful${name}Attempts`]: tally.succeeded,
    [`failed${name}Attempts`]: tally.failedAttempts,
    [`killed${name}Attempts`]: tally.killedAttempts,
  };
}

/** An application that was rejected or killed early never has a job instance. */
export function jobView(app: App, job: Job | undefined): object {
  const { name, user, spec, finishedAt, finalStatus, diagnostics } = app.data;
  const withoutJob = hasEnded(app) ? finalStatus : 'NEW';
  return {
    id: jobId(app.id),
    appId: app.id,
    name,
    user,
    state: job ? (SHOWN[job.state] ?? job.state) : withoutJob,
    ...timesOf(app.createdAt, job?.data.finishedAt || finishedAt),
    ...tallyView('map', 'Map', job),
    ...tallyView('reduce', 'Reduce', job),
    diagnostics: job?.data.diagnostics || diagnostics,
    ...(spec.kind === 'job' && { input: spec.input, output: spec.output }),
  };
}

export function countersView(counters: readonly Counter[]): object[] {
  return [...new Set(counters.map(({ group }) => group))].map((counterGroupName) => ({
    counterGroupName,
    counter: counters
      .filter(({ group }) => group === counterGroupName)
      .map(({ name, value }) => ({ name, totalCounterValue: value })),
  }));
}

export function taskView({ id, state, createdAt, data }: Instance<string, TaskData>): object {
  const won = state === 'SUCCEEDED' && data.winner !== null;
  return {
    id,
    type: data.task.type.toUpperCase(),
    state: state === 'KILL_WAIT' ? 'RUNNING' : state,
    ...timesOf(createdAt, data.finishedAt),
    progress: won ? 100 : 0,
    successfulAttempt: won ? taskAttemptId(data.app, data.task, data.winner ?? 0) : '',
    diagnostics: data.diagnostics,
  };
}

function attemptState(state: string): string {
  if (state === 'UNASSIGNED' || state === 'ASSIGNED') return 'STARTING';
  if (state.startsWith('SUCCESS_')) return 'SUCCEEDED';
  return state.replace(/^(FAIL|KILL)_.*/, '$1ED');
}

export function taskAttemptView(attempt: Instance<string, TaskAttemptData>): object {
  const { app, task, number, node, container, progress, status, diagnostics } = attempt.data;
  return {
    id: attempt.id,
    type: task.type.toUpperCase(),
    state: attemptState(attempt.state),
    ...timesOf(attempt.createdAt, container === 'gone' ? attempt.enteredAt : 0),
    progress: progress * 100,
    status,
    rack: '/default-rack',
    nodeHttpAddress: node ?? '',
    assignedContainerId: node === null ? '' : taskContainerId(app, task, number),
    diagnostics,
  };
}
