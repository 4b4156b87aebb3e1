import { defineMachine, type Machine } from '../../../index.js';
import { MACHINES } from '../ids.js';
import * as task from './mr-task-actions.js';
import { ignore, ofApplication, stay } from './shared.js';

const ENDS = ['T_ATTEMPT_SUCCEEDED', 'T_ATTEMPT_FAILED', 'T_ATTEMPT_KILLED'] as const;
const LATE = ['T_KILL', 'T_ADD_SPEC_ATTEMPT', 'T_ATTEMPT_LAUNCHED', 'T_ATTEMPT_COMMIT_PENDING'] as const;

export function mrTask(): Machine {
  const ended = { stable: true, enter: task.finish };
  return defineMachine({
    name: MACHINES.task,
    description: 'A map or a reduce, which is tried until one attempt wins',
    ...ofApplication,
    data: task.taskData,
    events: task.taskEvents,
    initial: 'NEW',
    onCreate: (step) => step.raise('T_SCHEDULE'),
    states: {
      NEW: {},
      SCHEDULED: {},
      RUNNING: {},
      KILL_WAIT: {},
      SUCCEEDED: ended,
      FAILED: ended,
      KILLED: ended,
    },
    transitions: [
      { from: 'NEW', event: 'T_SCHEDULE', to: 'SCHEDULED', action: task.addAttempt },
      {
        from: 'NEW',
        event: 'T_RECOVER',
        to: ['FAILED', 'KILLED', 'RUNNING', 'SUCCEEDED'],
        action: task.recover,
      },
      { from: ['SCHEDULED', 'RUNNING'], event: 'T_ATTEMPT_LAUNCHED', to: 'RUNNING' },
      { from: 'RUNNING', event: 'T_ADD_SPEC_ATTEMPT', to: 'RUNNING', action: task.addAttempt },
      { from: 'RUNNING', event: 'T_ATTEMPT_COMMIT_PENDING', to: 'RUNNING', action: task.grantCommit },
      { from: 'RUNNING', event: 'T_ATTEMPT_SUCCEEDED', to: 'SUCCEEDED', action: task.attemptSucceeded },
      {
        from: 'SCHEDULED',
        event: 'T_ATTEMPT_FAILED',
        to: ['SCHEDULED', 'FAILED'],
        action: task.attemptFailed,
      },
      { from: 'RUNNING', event: 'T_ATTEMPT_FAILED', to: ['RUNNING', 'FAILED'], action: task.attemptFailed },

      { from: 'NEW', event: 'T_KILL', to: 'KILLED' },
      { from: ['SCHEDULED', 'RUNNING'], event: 'T_KILL', to: 'KILL_WAIT', action: task.kill },
      { from: 'KILL_WAIT', event: ENDS, to: ['KILL_WAIT', 'KILLED'], action: task.endedWhileKilling },

      { from: 'SUCCEEDED', event: 'T_ATTEMPT_SUCCEEDED', to: 'SUCCEEDED', action: task.forgetAttempt },
      {
        from: 'SUCCEEDED',
        event: 'T_ATTEMPT_FAILED',
        to: ['SCHEDULED', 'SUCCEEDED', 'FAILED'],
        action: task.failedAfterSuccess,
      },
      {
        from: 'SUCCEEDED',
        event: 'T_ATTEMPT_KILLED',
        to: ['SCHEDULED', 'SUCCEEDED'],
        action: task.killedAfterSuccess,
      },

      ignore('KILL_WAIT', LATE),
      ignore('SUCCEEDED', LATE),
      ignore('FAILED', [...LATE, ...ENDS]),
      ignore('KILLED', ['T_KILL', 'T_SCHEDULE', 'T_ADD_SPEC_ATTEMPT', 'T_ATTEMPT_KILLED']),
      ...stay(['SCHEDULED', 'RUNNING'], 'T_ATTEMPT_KILLED', task.attemptKilled),
    ],
    commands: { PURGE: task.purgeTask },
  });
}
