import { defineMachine, type Machine } from '../../../index.js';
import { MACHINES } from '../ids.js';
import type { YarnSettings } from '../settings.js';
import * as container from './nm-container-actions.js';
import { BEFORE_LAUNCH, ENDING, WITH_PROCESS } from './nm-container-actions.js';
import { ignore, ofContainer, stay, tellParent } from './shared.js';

const PAUSE = ['PAUSING', 'PAUSED', 'RESUMING'] as const;
const UPGRADE = ['REINITIALIZING', 'REINITIALIZING_AWAITING_KILL'] as const;
const EXITS = [
  'CONTAINER_EXITED_WITH_SUCCESS',
  'CONTAINER_EXITED_WITH_FAILURE',
  'CONTAINER_KILLED_ON_REQUEST',
] as const;
const LATE = ['KILL_CONTAINER', 'PAUSE_CONTAINER'] as const;

export function nmContainer({ stopWait }: YarnSettings): Machine {
  // A worker removes a container's folder before it reports the exit.
  const cleanedUp = { react: 'CONTAINER_RESOURCES_CLEANEDUP' } as const;
  return defineMachine({
    name: MACHINES.nmContainer,
    description: 'A process on a worker, with its resources, exit code and the ends of its logs',
    ...ofContainer,
    data: container.containerData,
    events: container.containerEvents,
    initial: 'NEW',
    onCreate: (step) => container.tellNode(step, 'ADMIT'),
    states: {
      NEW: {},
      LOCALIZING: {},
      LOCALIZATION_FAILED: cleanedUp,
      SCHEDULED: { enter: container.launch },
      RUNNING: {},
      RELAUNCHING: { enter: container.launch },
      REINITIALIZING: {},
      REINITIALIZING_AWAITING_KILL: { enter: container.stopProcess },
      PAUSING: {},
      PAUSED: {},
      RESUMING: {},
      KILLING: { timeout: { after: stopWait, event: 'ABANDON' } },
      EXITED_WITH_SUCCESS: cleanedUp,
      EXITED_WITH_FAILURE: cleanedUp,
      CONTAINER_CLEANEDUP_AFTER_KILL: cleanedUp,
      // Hadoop declares this state, and no row leads to it.
      CONTAINER_RESOURCES_CLEANINGUP: {},
      DONE: { stable: true, enter: container.done },
    },
    transitions: [
      {
        from: 'NEW',
        event: 'INIT_CONTAINER',
        to: ['LOCALIZING', 'SCHEDULED', 'LOCALIZATION_FAILED', 'DONE'],
        action: container.requestResources,
      },
      {
        from: 'LOCALIZING',
        event: 'RESOURCE_LOCALIZED',
        to: ['LOCALIZING', 'SCHEDULED'],
        action: container.localized,
      },
      {
        from: 'LOCALIZING',
        event: 'RESOURCE_FAILED',
        to: 'LOCALIZATION_FAILED',
        action: container.resourceFailed,
      },
      {
        from: ['SCHEDULED', 'RELAUNCHING'],
        event: 'CONTAINER_LAUNCHED',
        to: 'RUNNING',
        action: (step) => tellParent(step, 'NEWS', { event: 'LAUNCHED' }),
      },

      // Exits
      {
        from: ['RUNNING', ...PAUSE, ...UPGRADE, 'KILLING'],
        event: 'CONTAINER_EXITED_WITH_SUCCESS',
        to: 'EXITED_WITH_SUCCESS',
        action: container.record,
      },
      {
        from: 'RUNNING',
        event: 'CONTAINER_EXITED_WITH_FAILURE',
        to: ['RELAUNCHING', 'SCHEDULED', 'EXITED_WITH_FAILURE'],
        action: container.retryFailure,
      },
      {
        from: ['SCHEDULED', 'RELAUNCHING', ...PAUSE, ...UPGRADE, 'KILLING'],
        event: 'CONTAINER_EXITED_WITH_FAILURE',
        to: 'EXITED_WITH_FAILURE',
        action: container.record,
      },
      {
        from: ['RUNNING', ...PAUSE],
        event: 'CONTAINER_KILLED_ON_REQUEST',
        to: 'EXITED_WITH_FAILURE',
        action: container.record,
      },
      {
        from: [
          'LOCALIZATION_FAILED',
          'EXITED_WITH_SUCCESS',
          'EXITED_WITH_FAILURE',
          'KILLING',
          'CONTAINER_CLEANEDUP_AFTER_KILL',
        ],
        event: 'CONTAINER_RESOURCES_CLEANEDUP',
        to: 'DONE',
      },

      // Kills
      { from: 'NEW', event: 'KILL_CONTAINER', to: 'DONE', action: container.record },
      { from: 'LOCALIZING', event: 'KILL_CONTAINER', to: 'KILLING', action: container.killUnlaunched },
      { from: WITH_PROCESS, event: 'KILL_CONTAINER', to: 'KILLING', action: container.kill },
      {
        from: 'KILLING',
        event: 'CONTAINER_KILLED_ON_REQUEST',
        to: 'CONTAINER_CLEANEDUP_AFTER_KILL',
        action: container.record,
      },

      // Upgrades
      {
        from: 'RUNNING',
        event: ['REINITIALIZE_CONTAINER', 'ROLLBACK_REINIT'],
        to: ['RUNNING', ...UPGRADE],
        action: container.reinitialize,
      },
      {
        from: 'REINITIALIZING',
        event: 'RESOURCE_LOCALIZED',
        to: UPGRADE,
        action: container.localizedForUpgrade,
      },
      { from: 'REINITIALIZING', event: 'RESOURCE_FAILED', to: 'RUNNING' },
      {
        from: 'REINITIALIZING_AWAITING_KILL',
        event: ['CONTAINER_KILLED_ON_REQUEST', 'PAUSE_CONTAINER'],
        to: 'SCHEDULED',
      },

      // Pauses
      { from: ['RUNNING', 'REINITIALIZING'], event: 'PAUSE_CONTAINER', to: 'PAUSING' },
      { from: 'RELAUNCHING', event: 'PAUSE_CONTAINER', to: 'KILLING', action: container.stopProcess },
      { from: 'PAUSING', event: 'CONTAINER_PAUSED', to: 'PAUSED' },
      { from: 'SCHEDULED', event: 'RECOVER_PAUSED_CONTAINER', to: 'PAUSED' },
      { from: 'PAUSED', event: 'RESUME_CONTAINER', to: 'RESUMING' },
      { from: 'RESUMING', event: 'CONTAINER_RESUMED', to: 'RUNNING' },

      ignore('LOCALIZATION_FAILED', [...LATE, 'RESOURCE_LOCALIZED', 'RESOURCE_FAILED']),
      ignore('RUNNING', ['RESOURCE_LOCALIZED', 'RESOURCE_FAILED']),
      ignore('PAUSED', ['PAUSE_CONTAINER']),
      ignore('KILLING', [...LATE, 'RESOURCE_LOCALIZED', 'RESOURCE_FAILED', 'CONTAINER_LAUNCHED']),
      ignore('EXITED_WITH_SUCCESS', [...LATE, 'CONTAINER_KILLED_ON_REQUEST']),
      ignore('EXITED_WITH_FAILURE', [...LATE, 'CONTAINER_KILLED_ON_REQUEST']),
      ignore('CONTAINER_CLEANEDUP_AFTER_KILL', [...LATE, ...EXITS, 'RESOURCE_FAILED']),
      ignore('DONE', [...LATE, ...EXITS, 'RESOURCE_FAILED', 'INIT_CONTAINER']),
      ...stay(PAUSE, 'RESOURCE_LOCALIZED'),
      ...stay([...BEFORE_LAUNCH, ...WITH_PROCESS, ...ENDING], 'UPDATE_CONTAINER_TOKEN'),
      ...stay(
        [...BEFORE_LAUNCH, ...WITH_PROCESS, ...ENDING],
        'UPDATE_DIAGNOSTICS_MSG',
        container.addDiagnostics,
      ),
    ],
    commands: container.commands,
  });
}
