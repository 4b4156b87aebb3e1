import { defineMachine, type Machine } from '../../../index.js';
import { MACHINES } from '../ids.js';
import type { YarnSettings } from '../settings.js';
import * as attempt from './rm-app-attempt-actions.js';
import { ignore, ofApplication, stay } from './shared.js';

const UNFINISHED = [
  'NEW',
  'SUBMITTED',
  'SCHEDULED',
  'ALLOCATED_SAVING',
  'LAUNCHED_UNMANAGED_SAVING',
  'ALLOCATED',
  'LAUNCHED',
  'RUNNING',
] as const;
const LATE = ['LAUNCHED', 'UNREGISTERED', 'CONTAINER_ALLOCATED', 'KILL', 'FAIL'] as const;

export function rmAppAttempt({ masterLiveness }: YarnSettings): Machine {
  // A job's master is an instance in this service, which cannot go silent.
  const override = ({ job }: attempt.AttemptData): null | undefined => (job ? null : undefined);
  const watched = { timeout: { after: masterLiveness, event: 'EXPIRE', override } } as const;
  const ended = { stable: true, enter: attempt.finish };
  return defineMachine({
    name: MACHINES.attempt,
    description: 'One try at running an application',
    ...ofApplication,
    data: attempt.attemptData,
    events: attempt.attemptEvents,
    initial: 'NEW',
    onCreate: (step) => step.raise('START'),
    states: {
      NEW: {},
      SUBMITTED: { react: 'ATTEMPT_ADDED' },
      SCHEDULED: {},
      ALLOCATED_SAVING: { react: 'ATTEMPT_NEW_SAVED' },
      ALLOCATED: {},
      LAUNCHED_UNMANAGED_SAVING: { react: 'ATTEMPT_NEW_SAVED' },
      LAUNCHED: watched,
      RUNNING: watched,
      FINAL_SAVING: { react: attempt.whenSaved },
      FINISHING: watched,
      FINISHED: ended,
      FAILED: ended,
      KILLED: ended,
    },
    transitions: [
      { from: 'NEW', event: 'START', to: 'SUBMITTED' },
      {
        from: 'NEW',
        event: 'RECOVER',
        to: ['FINISHED', 'KILLED', 'FAILED', 'LAUNCHED'],
        action: attempt.recover,
      },
      {
        from: 'SUBMITTED',
        event: 'ATTEMPT_ADDED',
        to: ['LAUNCHED_UNMANAGED_SAVING', 'SCHEDULED'],
        action: attempt.schedule,
      },
      {
        from: 'SCHEDULED',
        event: 'CONTAINER_ALLOCATED',
        to: ['ALLOCATED_SAVING', 'SCHEDULED'],
        action: attempt.masterAllocated,
      },
      { from: 'ALLOCATED_SAVING', event: 'ATTEMPT_NEW_SAVED', to: 'ALLOCATED' },
      {
        from: 'LAUNCHED_UNMANAGED_SAVING',
        event: 'ATTEMPT_NEW_SAVED',
        to: 'LAUNCHED',
        action: attempt.launchJob,
      },
      { from: 'ALLOCATED', event: 'LAUNCHED', to: 'LAUNCHED', action: attempt.launched },
      { from: ['ALLOCATED', 'LAUNCHED'], event: 'REGISTERED', to: 'RUNNING', action: attempt.registered },
      { from: 'RUNNING', event: 'STATUS_UPDATE', to: 'RUNNING', action: attempt.renewLiveness },
      { from: 'RUNNING', event: 'UNREGISTERED', to: 'FINAL_SAVING', action: attempt.unregistered },

      { from: UNFINISHED, event: 'KILL', to: 'FINAL_SAVING', action: attempt.saveKilled },
      { from: UNFINISHED, event: 'FAIL', to: 'FINAL_SAVING', action: attempt.saveFailed },
      {
        from: ['NEW', 'SUBMITTED', 'LAUNCHED_UNMANAGED_SAVING'],
        event: 'REGISTERED',
        to: 'FINAL_SAVING',
        action: attempt.saveUnexpected,
      },
      { from: 'ALLOCATED', event: 'LAUNCH_FAILED', to: 'FINAL_SAVING', action: attempt.saveFailed },
      { from: ['LAUNCHED', 'RUNNING'], event: 'EXPIRE', to: 'FINAL_SAVING', action: attempt.saveExpired },
      {
        from: ['SCHEDULED', 'ALLOCATED_SAVING', 'ALLOCATED'],
        event: 'CONTAINER_FINISHED',
        to: 'FINAL_SAVING',
        action: attempt.saveFailed,
      },
      {
        from: 'LAUNCHED',
        event: 'CONTAINER_FINISHED',
        to: ['LAUNCHED', 'FINAL_SAVING'],
        action: attempt.containerFinished,
      },
      {
        from: 'RUNNING',
        event: 'CONTAINER_FINISHED',
        to: ['RUNNING', 'FINAL_SAVING'],
        action: attempt.containerFinished,
      },

      {
        from: 'FINAL_SAVING',
        event: 'CONTAINER_FINISHED',
        to: 'FINAL_SAVING',
        action: attempt.containerFinishedWhileSaving,
      },
      { from: 'FINAL_SAVING', event: 'EXPIRE', to: 'FINAL_SAVING', action: attempt.masterEndedWhileSaving },
      {
        from: 'FINAL_SAVING',
        event: 'UNREGISTERED',
        to: 'FINAL_SAVING',
        action: attempt.jobStoppedWhileSaving,
      },
      {
        from: 'FINAL_SAVING',
        event: 'ATTEMPT_UPDATE_SAVED',
        to: ['FINISHING', 'FAILED', 'KILLED', 'FINISHED'],
        action: attempt.finalStateSaved,
      },
      {
        from: 'FINISHING',
        event: 'CONTAINER_FINISHED',
        to: ['FINISHING', 'FINISHED'],
        action: attempt.finishingContainerFinished,
      },
      { from: 'FINISHING', event: 'EXPIRE', to: 'FINISHED' },

      ignore('RUNNING', ['LAUNCHED', 'REGISTERED', 'CONTAINER_ALLOCATED']),
      ignore('FINAL_SAVING', [
        'ATTEMPT_ADDED',
        'CONTAINER_ALLOCATED',
        'ATTEMPT_NEW_SAVED',
        'LAUNCHED',
        'LAUNCH_FAILED',
        'STATUS_UPDATE',
        'KILL',
        'FAIL',
      ]),
      ignore('FINISHING', [...LATE, 'STATUS_UPDATE']),
      ignore('FINISHED', [...LATE, 'EXPIRE']),
      ignore('FAILED', [...LATE, 'EXPIRE', 'LAUNCH_FAILED', 'REGISTERED', 'STATUS_UPDATE']),
      ignore('KILLED', [...LATE, 'EXPIRE', 'LAUNCH_FAILED', 'REGISTERED', 'STATUS_UPDATE', 'ATTEMPT_ADDED']),
      ...stay(['FINISHED', 'FAILED', 'KILLED'], 'CONTAINER_FINISHED'),
    ],
    commands: attempt.commands,
  });
}
