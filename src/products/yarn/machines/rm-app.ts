import { defineMachine, type Machine } from '../../../index.js';
import { MACHINES } from '../ids.js';
import type { YarnSettings } from '../settings.js';
import * as app from './rm-app-actions.js';
import { APPS_ROUTE, ignore, stay, takeNews } from './shared.js';

export function rmApp({ retention }: YarnSettings): Machine {
  const ended = { stable: true, enter: app.finish, timeout: { after: retention, event: 'PURGE' } } as const;
  return defineMachine({
    name: MACHINES.app,
    description: 'An application, from submission to its end, as the ResourceManager sees it',
    managedBy: APPS_ROUTE,
    deleteCommand: 'PURGE',
    data: app.appData,
    labels: ({ name, finalStatus }) => ({ name, finalStatus }),
    secrets: ['sealed'],
    present: ({ sealed: _, ...shown }) => shown,
    events: app.appEvents,
    initial: 'NEW',
    onCreate: (step) => step.raise('START'),
    // The step itself is stored before anything is sent, so there is no other store to wait for.
    states: {
      NEW: {},
      NEW_SAVING: { react: 'APP_NEW_SAVED' },
      SUBMITTED: {},
      ACCEPTED: {},
      RUNNING: {},
      KILLING: {},
      FINAL_SAVING: { react: 'APP_UPDATE_SAVED' },
      FINISHING: {},
      FINISHED: ended,
      FAILED: ended,
      KILLED: ended,
    },
    transitions: [
      { from: 'NEW', event: 'START', to: 'NEW_SAVING' },
      {
        from: 'NEW',
        event: 'RECOVER',
        to: ['SUBMITTED', 'ACCEPTED', 'FINISHED', 'FAILED', 'KILLED', 'FINAL_SAVING'],
        action: app.recover,
      },
      { from: 'NEW', event: 'KILL', to: 'KILLED', action: app.saveKilled },
      { from: 'NEW_SAVING', event: 'APP_NEW_SAVED', to: 'SUBMITTED', action: app.addToScheduler },
      { from: 'NEW_SAVING', event: 'APP_SAVE_FAILED', to: 'FAILED', action: app.saveRejected },
      {
        from: ['NEW', 'NEW_SAVING', 'SUBMITTED'],
        event: 'APP_REJECTED',
        to: 'FINAL_SAVING',
        action: app.saveRejected,
      },
      { from: ['NEW_SAVING', 'SUBMITTED'], event: 'KILL', to: 'FINAL_SAVING', action: app.saveKilled },
      { from: 'SUBMITTED', event: 'APP_ACCEPTED', to: 'ACCEPTED', action: app.startAttempt },

      { from: 'ACCEPTED', event: 'ATTEMPT_LAUNCHED', to: 'ACCEPTED', action: app.attemptLaunched },
      { from: 'ACCEPTED', event: 'ATTEMPT_REGISTERED', to: 'RUNNING' },
      { from: 'ACCEPTED', event: 'ATTEMPT_FINISHED', to: 'FINAL_SAVING', action: app.saveFinished },
      {
        from: ['ACCEPTED', 'RUNNING'],
        event: 'ATTEMPT_FAILED',
        to: ['ACCEPTED', 'FINAL_SAVING'],
        action: app.attemptFailed,
      },
      {
        from: ['RUNNING', 'KILLING'],
        event: 'ATTEMPT_UNREGISTERED',
        to: 'FINAL_SAVING',
        action: app.saveUnregistered,
      },
      { from: ['RUNNING', 'KILLING', 'FINISHING'], event: 'ATTEMPT_FINISHED', to: 'FINISHED' },

      { from: ['ACCEPTED', 'RUNNING'], event: 'KILL', to: 'KILLING', action: app.killAttempt },
      {
        from: ['ACCEPTED', 'KILLING'],
        event: 'ATTEMPT_KILLED',
        to: 'FINAL_SAVING',
        action: app.saveAttemptKilled,
      },
      { from: 'KILLING', event: 'ATTEMPT_FAILED', to: 'FINAL_SAVING', action: app.attemptFailed },

      {
        from: 'FINAL_SAVING',
        event: 'ATTEMPT_FINISHED',
        to: 'FINAL_SAVING',
        action: app.attemptFinishedWhileSaving,
      },
      {
        from: 'FINAL_SAVING',
        event: 'APP_UPDATE_SAVED',
        to: ['FINISHING', 'FAILED', 'KILLED', 'FINISHED'],
        action: app.finalStateSaved,
      },

      ignore('KILLING', ['NODE_UPDATE', 'KILL', 'ATTEMPT_REGISTERED', 'APP_UPDATE_SAVED']),
      ignore('FINAL_SAVING', ['NODE_UPDATE', 'KILL', 'APP_NEW_SAVED']),
      ignore('FINISHING', ['NODE_UPDATE', 'KILL']),
      ignore('FINISHED', ['NODE_UPDATE', 'KILL', 'ATTEMPT_UNREGISTERED', 'ATTEMPT_FINISHED']),
      ignore('FAILED', ['NODE_UPDATE', 'KILL']),
      ignore('KILLED', [
        'NODE_UPDATE',
        'KILL',
        'START',
        'APP_ACCEPTED',
        'APP_REJECTED',
        'ATTEMPT_FINISHED',
        'ATTEMPT_FAILED',
      ]),

      ...stay(['NEW', 'NEW_SAVING', 'SUBMITTED', 'ACCEPTED', 'RUNNING'], 'NODE_UPDATE', app.nodeLost),
      ...stay(
        ['ACCEPTED', 'RUNNING', 'KILLING', 'FINAL_SAVING', 'FINISHING', 'FINISHED', 'FAILED', 'KILLED'],
        'APP_RUNNING_ON_NODE',
        app.runningOnNode,
      ),
    ],
    commands: { PURGE: app.purgeApp, NEWS: takeNews({ ATTEMPT_LAUNCHED: ['KILLING'] }) },
  });
}
