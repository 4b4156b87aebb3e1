import { defineMachine, type Machine } from '../../../index.js';
import { MACHINES } from '../ids.js';
import type { YarnSettings } from '../settings.js';
import * as attempt from './mr-task-attempt-actions.js';
import {
  ACTIVE,
  ENDED,
  FINISHING,
  STOPPING,
  type TaskAttemptData,
  TIDYING,
} from './mr-task-attempt-actions.js';
import { ignore, ofApplication, stay } from './shared.js';

const WORKING = ['RUNNING', 'COMMIT_PENDING'] as const;
const FAILURES = ['TA_FAILMSG', 'TA_FAILMSG_BY_CLIENT'] as const;
const FROM_TASK = ['TA_UPDATE', 'TA_COMMIT_PENDING', 'TA_DONE', ...FAILURES] as const;
const LATE = [
  ...FROM_TASK,
  'TA_KILL',
  'TA_CONTAINER_LAUNCHED',
  'TA_CONTAINER_LAUNCH_FAILED',
  'TA_CONTAINER_COMPLETED',
] as const;
const AFTER_THE_END = [
  ...LATE,
  'TA_ASSIGNED',
  'TA_CONTAINER_CLEANED',
  'TA_TIMED_OUT',
  'TA_TOO_MANY_FETCH_FAILURE',
] as const;

const onceGone =
  <Event extends string>(event: Event) =>
  ({ data }: { data: TaskAttemptData }): Event | undefined =>
    data.container === 'alive' ? undefined : event;

export function mrTaskAttempt({ taskTimeout }: YarnSettings): Machine {
  const override = ({ timeout }: TaskAttemptData): number | null | undefined =>
    timeout === 0 ? null : (timeout ?? undefined);
  const working = { timeout: { after: taskTimeout, event: 'TA_TIMED_OUT', override } } as const;
  // A worker reports a task's end and its container's together, so Hadoop's wait between them needs no timer.
  const finishing = { react: onceGone('TA_CONTAINER_COMPLETED') };
  const stopping = { enter: attempt.stopContainer, react: onceGone('TA_CONTAINER_CLEANED') };
  // An attempt's files lie in the job's temporary folder, which the job removes as a whole.
  const tidying = { react: 'TA_CLEANUP_DONE' } as const;
  return defineMachine({
    name: MACHINES.taskAttempt,
    description: 'One try at a map or a reduce, in one container',
    ...ofApplication,
    data: attempt.attemptData,
    events: attempt.attemptEvents,
    initial: 'NEW',
    onCreate: (step) => step.raise(step.data.avoid ? 'TA_RESCHEDULE' : 'TA_SCHEDULE'),
    states: {
      NEW: {},
      UNASSIGNED: {},
      ASSIGNED: {},
      RUNNING: working,
      COMMIT_PENDING: working,
      SUCCESS_FINISHING_CONTAINER: finishing,
      SUCCESS_CONTAINER_CLEANUP: stopping,
      SUCCEEDED: { stable: true },
      FAIL_FINISHING_CONTAINER: finishing,
      FAIL_CONTAINER_CLEANUP: stopping,
      FAIL_TASK_CLEANUP: tidying,
      FAILED: { stable: true },
      KILL_CONTAINER_CLEANUP: stopping,
      KILL_TASK_CLEANUP: tidying,
      KILLED: { stable: true },
    },
    transitions: [
      {
        from: 'NEW',
        event: ['TA_SCHEDULE', 'TA_RESCHEDULE'],
        to: 'UNASSIGNED',
        action: attempt.askForContainer,
      },
      { from: 'NEW', event: 'TA_RECOVER', to: ENDED, action: attempt.recover },
      {
        from: 'UNASSIGNED',
        event: 'TA_ASSIGNED',
        to: 'ASSIGNED',
        action: (step) => step.update(step.payload),
      },
      {
        from: 'ASSIGNED',
        event: 'TA_CONTAINER_LAUNCHED',
        to: 'RUNNING',
        action: (step) => attempt.tellTask(step, 'LAUNCHED'),
      },

      // Success
      {
        from: 'RUNNING',
        event: 'TA_COMMIT_PENDING',
        to: 'COMMIT_PENDING',
        action: (step) => attempt.tellTask(step, 'COMMIT_PENDING'),
      },
      { from: WORKING, event: 'TA_DONE', to: 'SUCCESS_FINISHING_CONTAINER', action: attempt.succeed },
      {
        from: 'SUCCESS_FINISHING_CONTAINER',
        event: ['TA_CONTAINER_COMPLETED', 'TA_CONTAINER_CLEANED'],
        to: 'SUCCEEDED',
      },
      { from: 'SUCCESS_FINISHING_CONTAINER', event: 'TA_TIMED_OUT', to: 'SUCCESS_CONTAINER_CLEANUP' },
      { from: 'SUCCESS_CONTAINER_CLEANUP', event: 'TA_CONTAINER_CLEANED', to: 'SUCCEEDED' },

      // Failure
      {
        from: ['NEW', 'UNASSIGNED'],
        event: 'TA_FAILMSG_BY_CLIENT',
        to: 'FAILED',
        action: attempt.withdraw('FAILED'),
      },
      { from: 'ASSIGNED', event: 'TA_CONTAINER_LAUNCH_FAILED', to: 'FAILED', action: attempt.fail },
      {
        from: ['ASSIGNED', ...WORKING],
        event: 'TA_CONTAINER_COMPLETED',
        to: 'FAILED',
        action: attempt.tellFailed,
      },
      {
        from: ['ASSIGNED', ...WORKING],
        event: 'TA_FAILMSG',
        to: 'FAIL_FINISHING_CONTAINER',
        action: attempt.fail,
      },
      {
        from: ['ASSIGNED', ...WORKING],
        event: 'TA_FAILMSG_BY_CLIENT',
        to: 'FAIL_CONTAINER_CLEANUP',
        action: attempt.explain,
      },
      { from: WORKING, event: 'TA_TIMED_OUT', to: 'FAIL_CONTAINER_CLEANUP', action: attempt.timedOut },
      {
        from: 'FAIL_FINISHING_CONTAINER',
        event: ['TA_CONTAINER_COMPLETED', 'TA_CONTAINER_CLEANED'],
        to: 'FAILED',
      },
      { from: 'FAIL_FINISHING_CONTAINER', event: 'TA_TIMED_OUT', to: 'FAIL_CONTAINER_CLEANUP' },
      { from: 'FAIL_CONTAINER_CLEANUP', event: 'TA_CONTAINER_CLEANED', to: 'FAIL_TASK_CLEANUP' },
      { from: 'FAIL_TASK_CLEANUP', event: 'TA_CLEANUP_DONE', to: 'FAILED', action: attempt.tellFailed },
      {
        from: ['SUCCESS_FINISHING_CONTAINER', 'SUCCESS_CONTAINER_CLEANUP', 'SUCCEEDED'],
        event: 'TA_TOO_MANY_FETCH_FAILURE',
        to: 'FAILED',
        action: attempt.tellFailed,
      },

      // Kills
      { from: ['NEW', 'UNASSIGNED'], event: 'TA_KILL', to: 'KILLED', action: attempt.withdraw('KILLED') },
      {
        from: ['ASSIGNED', ...WORKING],
        event: 'TA_KILL',
        to: 'KILL_CONTAINER_CLEANUP',
        action: attempt.explain,
      },
      { from: WORKING, event: 'TA_CONTAINER_CLEANED', to: 'KILLED', action: attempt.tellKilled },
      { from: 'RUNNING', event: 'TA_PREEMPTED', to: 'KILLED', action: attempt.preempt },
      {
        from: 'SUCCESS_FINISHING_CONTAINER',
        event: 'TA_KILL',
        to: ['SUCCESS_CONTAINER_CLEANUP', 'KILL_CONTAINER_CLEANUP'],
        action: attempt.killWhileFinishing,
      },
      {
        from: ['SUCCESS_CONTAINER_CLEANUP', 'SUCCEEDED'],
        event: 'TA_KILL',
        to: ['SUCCEEDED', 'KILLED'],
        action: attempt.killAfterSuccess,
      },
      { from: 'KILL_CONTAINER_CLEANUP', event: 'TA_CONTAINER_CLEANED', to: 'KILL_TASK_CLEANUP' },
      { from: 'KILL_TASK_CLEANUP', event: 'TA_CLEANUP_DONE', to: 'KILLED', action: attempt.tellKilled },

      ignore('COMMIT_PENDING', ['TA_COMMIT_PENDING']),
      ignore('SUCCESS_FINISHING_CONTAINER', FROM_TASK),
      ignore('SUCCESS_CONTAINER_CLEANUP', [...FAILURES, 'TA_TIMED_OUT', 'TA_CONTAINER_COMPLETED']),
      ignore('SUCCEEDED', [...FAILURES, 'TA_TIMED_OUT', 'TA_CONTAINER_COMPLETED', 'TA_CONTAINER_CLEANED']),
      ignore('FAIL_FINISHING_CONTAINER', [...FROM_TASK, 'TA_KILL']),
      ignore('FAIL_CONTAINER_CLEANUP', [...LATE, 'TA_TIMED_OUT']),
      ignore('FAIL_TASK_CLEANUP', [...LATE, 'TA_CONTAINER_CLEANED']),
      ignore('FAILED', AFTER_THE_END),
      ignore('KILL_CONTAINER_CLEANUP', [...LATE, 'TA_TIMED_OUT']),
      ignore('KILL_TASK_CLEANUP', [...LATE, 'TA_CONTAINER_CLEANED', 'TA_PREEMPTED']),
      ignore('KILLED', AFTER_THE_END),
      ...stay(WORKING, 'TA_UPDATE', attempt.update),
      ...stay(
        [...ACTIVE, ...FINISHING, ...STOPPING, ...TIDYING, ...ENDED],
        'TA_DIAGNOSTICS_UPDATE',
        attempt.explain,
      ),
    ],
    commands: attempt.commands,
  });
}
