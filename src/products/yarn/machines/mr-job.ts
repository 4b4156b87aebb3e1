import { defineMachine, type Machine } from '../../../index.js';
import { MACHINES } from '../ids.js';
import type { YarnSettings } from '../settings.js';
import * as job from './mr-job-actions.js';
import { BROKEN, ENDED, jobData, jobEvents, UNFINISHED, WINDING_DOWN } from './mr-job-data.js';
import * as tasks from './mr-job-tasks.js';
import { ignore, ofApplication, stay } from './shared.js';

const SOUND = [...UNFINISHED, ...WINDING_DOWN, ...ENDED] as const;
const FROM_TASKS = ['JOB_TASK_COMPLETED', 'JOB_TASK_ATTEMPT_COMPLETED', 'JOB_MAP_TASK_RESCHEDULED'] as const;
const FROM_SETUP = ['JOB_SETUP_COMPLETED', 'JOB_SETUP_FAILED'] as const;
const FROM_COMMIT = ['JOB_COMMIT_COMPLETED', 'JOB_COMMIT_FAILED'] as const;
const LATE = ['JOB_TASK_ATTEMPT_FETCH_FAILURE', 'JOB_AM_REBOOT'] as const;
const AFTER_THE_END = [...LATE, ...FROM_SETUP, ...FROM_COMMIT, 'JOB_ABORT_COMPLETED', 'JOB_KILL'] as const;
const WHEN_BROKEN = [
  ...AFTER_THE_END,
  ...FROM_TASKS,
  'JOB_INIT',
  'JOB_DIAGNOSTIC_UPDATE',
  'INTERNAL_ERROR',
] as const;

export function mrJob({ failWait, stopWait }: YarnSettings): Machine {
  const aborting = { enter: job.abort, timeout: { after: stopWait, event: 'JOB_ABORT_COMPLETED' } } as const;
  const ended = { stable: true, enter: job.finish };
  return defineMachine({
    name: MACHINES.job,
    description: 'A MapReduce job: it plans the splits, runs the tasks and commits their output',
    ...ofApplication,
    data: jobData,
    events: jobEvents,
    initial: 'NEW',
    onCreate: (step) => job.startChore(step, 'plan'),
    states: {
      NEW: {},
      INITED: {},
      SETUP: {},
      RUNNING: {},
      COMMITTING: { enter: (step) => job.startChore(step, 'commit') },
      SUCCEEDED: ended,
      FAIL_WAIT: { timeout: { after: failWait, event: 'JOB_FAIL_WAIT_TIMEDOUT' } },
      FAIL_ABORT: aborting,
      FAILED: ended,
      KILL_WAIT: {},
      KILL_ABORT: aborting,
      KILLED: ended,
      ERROR: ended,
      REBOOT: ended,
    },
    transitions: [
      { from: 'NEW', event: 'JOB_INIT', to: ['INITED', 'NEW'], action: tasks.init },
      { from: 'INITED', event: 'JOB_START', to: 'SETUP' },
      { from: 'SETUP', event: 'JOB_SETUP_COMPLETED', to: 'RUNNING', action: tasks.setupCompleted },
      {
        from: 'RUNNING',
        event: 'JOB_TASK_COMPLETED',
        to: ['RUNNING', 'COMMITTING', 'FAIL_WAIT', 'FAIL_ABORT'],
        action: tasks.taskCompleted,
      },
      { from: 'RUNNING', event: 'JOB_MAP_TASK_RESCHEDULED', to: 'RUNNING', action: tasks.mapRescheduled },
      {
        from: 'RUNNING',
        event: 'JOB_COMPLETED',
        to: ['RUNNING', 'COMMITTING'],
        action: tasks.commitIfComplete,
      },
      { from: 'COMMITTING', event: 'JOB_COMMIT_COMPLETED', to: 'SUCCEEDED' },

      // Failure
      { from: 'NEW', event: 'JOB_INIT_FAILED', to: 'FAIL_ABORT', action: job.explain },
      { from: 'SETUP', event: 'JOB_SETUP_FAILED', to: 'FAIL_ABORT', action: job.explain },
      { from: 'COMMITTING', event: 'JOB_COMMIT_FAILED', to: 'FAIL_ABORT', action: job.explain },
      {
        from: 'FAIL_WAIT',
        event: 'JOB_TASK_COMPLETED',
        to: ['FAIL_WAIT', 'FAIL_ABORT'],
        action: tasks.leaveAfterLastTask('FAIL_WAIT', 'FAIL_ABORT'),
      },
      { from: 'FAIL_WAIT', event: 'JOB_FAIL_WAIT_TIMEDOUT', to: 'FAIL_ABORT' },
      { from: 'FAIL_ABORT', event: 'JOB_ABORT_COMPLETED', to: 'FAILED', action: job.abortCompleted },
      { from: SOUND, event: 'INTERNAL_ERROR', to: 'ERROR' },
      { from: UNFINISHED, event: 'JOB_AM_REBOOT', to: 'REBOOT' },

      // Kills
      { from: 'RUNNING', event: 'JOB_KILL', to: 'KILL_WAIT', action: tasks.killTasks },
      { from: ['SETUP', 'COMMITTING'], event: 'JOB_KILL', to: 'KILL_ABORT' },
      { from: ['NEW', 'INITED', 'FAIL_WAIT', 'FAIL_ABORT', 'KILL_ABORT'], event: 'JOB_KILL', to: 'KILLED' },
      {
        from: 'KILL_WAIT',
        event: 'JOB_TASK_COMPLETED',
        to: ['KILL_WAIT', 'KILL_ABORT'],
        action: tasks.leaveAfterLastTask('KILL_WAIT', 'KILL_ABORT'),
      },
      { from: 'KILL_ABORT', event: 'JOB_ABORT_COMPLETED', to: 'KILLED', action: job.abortCompleted },

      ignore('RUNNING', ['JOB_TASK_ATTEMPT_FETCH_FAILURE']),
      ignore('COMMITTING', [...FROM_TASKS, 'JOB_TASK_ATTEMPT_FETCH_FAILURE']),
      ignore('SUCCEEDED', [...LATE, ...FROM_TASKS, 'JOB_KILL']),
      ignore('FAIL_WAIT', [...LATE, 'JOB_TASK_ATTEMPT_COMPLETED', 'JOB_MAP_TASK_RESCHEDULED']),
      ignore('FAIL_ABORT', [...LATE, ...FROM_TASKS, ...FROM_COMMIT, 'JOB_FAIL_WAIT_TIMEDOUT']),
      ignore('FAILED', [...AFTER_THE_END, ...FROM_TASKS]),
      ignore('KILL_WAIT', [...LATE, 'JOB_KILL', 'JOB_MAP_TASK_RESCHEDULED']),
      ignore('KILL_ABORT', [...LATE, ...FROM_SETUP, ...FROM_COMMIT]),
      ignore('KILLED', [...AFTER_THE_END, 'JOB_START']),
      ignore('ERROR', WHEN_BROKEN),
      ignore('REBOOT', WHEN_BROKEN),
      ...stay(['RUNNING', 'KILL_WAIT'], 'JOB_TASK_ATTEMPT_COMPLETED', tasks.attemptCompleted),
      ...stay(SOUND, 'JOB_DIAGNOSTIC_UPDATE', job.explain),
      ...stay([...SOUND, ...BROKEN], 'JOB_COUNTER_UPDATE', job.updateCounters),
      // Map output lies in the shared folder, so the loss of a node undoes no finished map.
      ...stay([...SOUND, ...BROKEN], 'JOB_UPDATED_NODES'),
    ],
    commands: job.commands,
  });
}
