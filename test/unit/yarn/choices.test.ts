import { describe, expect, test } from 'vitest';
import { start, step } from '../../../src/core/index.js';
import { MACHINES } from '../../../src/products/yarn/ids.js';
import { JOB, machines } from '../../support/yarn/machines.js';

const NOW = 1_000_000;
const app = 'application_1_0001';
const needs = { memoryMb: 1, vcores: 1, resources: 0 };
const container = { app, owner: { machine: 'm', id: 'o' }, work: { kind: 'plan' }, needs, node: 'n:1' };
const task = { app, task: { type: 'map', index: 0 }, needs, isFinal: false, timeout: null };
const BASE = {
  app: {
    name: '',
    type: '',
    user: '',
    queue: '',
    tags: [],
    spec: { kind: 'command', command: '' },
    needs,
    sealed: '',
    maxAttempts: 2,
    attempts: 1,
  },
  attempt: { app, number: 1, needs },
  rmContainer: container,
  node: { name: 'n', memoryMb: 1, vcores: 1, leaveBy: NOW * 2 },
  nmApp: { app, node: 'n:1' },
  nmContainer: container,
  job: { app, needs, rules: JOB },
  task: { ...task, maxAttempts: 4, attempts: 1, unfinished: [0] },
  taskAttempt: { ...task, number: 0 },
};

type Case = [from: string, event: string, payload: object, data: object, path: string];

/** `path` is every state that the event and those it raises lead through. */
function chooses(kind: keyof typeof BASE, cases: Case[]) {
  const machine = machines.get(MACHINES[kind])!;
  test.each(cases)('%s, %s %j with %j: %s', (from, name, payload, fields, path) => {
    const blank = start(machine, { id: kind === 'app' ? app : 'x', data: BASE[kind] }, NOW);
    if (!blank.ok) throw new Error(blank.message);
    const data = machine.dataSchema!.parse({ ...BASE[kind], ...fields });
    const result = step(machine, { ...blank.snapshot, state: from, data }, { name, data: payload }, NOW);
    if (!result.ok) throw new Error(result.message);
    const states = result.effects.flatMap((effect) => (effect.kind === 'record' ? [effect.change.to] : []));
    expect(states.join(' ') || from).toBe(path);
  });
}

describe('an application', () =>
  chooses('app', [
    ['NEW', 'RECOVER', {}, {}, 'SUBMITTED'],
    ['NEW', 'RECOVER', { attempts: 1 }, {}, 'ACCEPTED'],
    ['NEW', 'RECOVER', { attempts: 1, state: 'KILLED' }, {}, 'KILLED'],
    ['RUNNING', 'ATTEMPT_FAILED', { exitStatus: 1 }, {}, 'ACCEPTED'],
    ['RUNNING', 'ATTEMPT_FAILED', { exitStatus: 1 }, { failures: [1] }, 'FINAL_SAVING FAILED'],
    ...[-100, -101, -102, -106].map(
      (exitStatus): Case => ['RUNNING', 'ATTEMPT_FAILED', { exitStatus }, { failures: [1] }, 'ACCEPTED'],
    ),
    ['RUNNING', 'ATTEMPT_FAILED', { exitStatus: -100 }, { maxAttempts: 1 }, 'FINAL_SAVING FAILED'],
    ['RUNNING', 'ATTEMPT_FAILED', { exitStatus: 1 }, { failures: [NOW - 11], failureWindow: 10 }, 'ACCEPTED'],
    [
      'RUNNING',
      'ATTEMPT_FAILED',
      { exitStatus: 1 },
      { failures: [NOW - 9], failureWindow: 10 },
      'FINAL_SAVING FAILED',
    ],
    ['KILLING', 'ATTEMPT_FAILED', { exitStatus: 1 }, {}, 'FINAL_SAVING KILLED'],
    ['KILLING', 'ATTEMPT_FAILED', { exitStatus: 1 }, { failures: [1] }, 'FINAL_SAVING FAILED'],
    ['RUNNING', 'ATTEMPT_UNREGISTERED', {}, {}, 'FINAL_SAVING FINISHING'],
    ['SUBMITTED', 'KILL', {}, {}, 'FINAL_SAVING KILLED'],
    ['SUBMITTED', 'APP_REJECTED', {}, {}, 'FINAL_SAVING FAILED'],
  ]));

describe('an application attempt', () =>
  chooses('attempt', [
    ['NEW', 'RECOVER', { state: 'FAILED', appState: 'KILLED' }, {}, 'FAILED'],
    ['NEW', 'RECOVER', { appState: 'KILLED' }, {}, 'KILLED'],
    ['NEW', 'RECOVER', {}, {}, 'LAUNCHED'],
    ['SUBMITTED', 'ATTEMPT_ADDED', {}, {}, 'SCHEDULED'],
    ['SUBMITTED', 'ATTEMPT_ADDED', {}, { job: JOB }, 'LAUNCHED_UNMANAGED_SAVING LAUNCHED'],
    ['SCHEDULED', 'CONTAINER_ALLOCATED', {}, {}, 'SCHEDULED'],
    ['SCHEDULED', 'CONTAINER_ALLOCATED', { node: 'n:1' }, {}, 'ALLOCATED_SAVING ALLOCATED'],
    ['RUNNING', 'CONTAINER_FINISHED', { isMaster: false }, {}, 'RUNNING'],
    ['RUNNING', 'CONTAINER_FINISHED', {}, {}, 'FINAL_SAVING FAILED'],
    ['RUNNING', 'UNREGISTERED', {}, { master: 'alive' }, 'FINAL_SAVING FINISHING'],
    ['RUNNING', 'UNREGISTERED', {}, { master: 'alive', job: JOB }, 'FINAL_SAVING FINISHED'],
    [
      'RUNNING',
      'CONTAINER_ENDED',
      { exitStatus: 0 },
      { master: 'alive' },
      'FINAL_SAVING FINAL_SAVING FINISHED',
    ],
    ['RUNNING', 'KILL', {}, { master: 'alive' }, 'FINAL_SAVING'],
    ['FINAL_SAVING', 'CONTAINER_ENDED', {}, { master: 'alive', target: 'KILLED' }, 'FINAL_SAVING KILLED'],
    ['FINISHING', 'CONTAINER_FINISHED', { isMaster: false }, {}, 'FINISHING'],
    ['FINISHING', 'CONTAINER_FINISHED', {}, {}, 'FINISHED'],
  ]));

describe("the ResourceManager's container", () =>
  chooses('rmContainer', [
    ['NEW', 'RECOVER', {}, {}, 'RUNNING'],
    ['NEW', 'RECOVER', { complete: true }, {}, 'COMPLETED'],
  ]));

describe('a node', () =>
  chooses('node', [
    ['NEW', 'STARTED', {}, {}, 'RUNNING'],
    ['NEW', 'STARTED', {}, { trouble: 'full' }, 'UNHEALTHY'],
    ['RUNNING', 'STATUS_UPDATE', { trouble: 'full' }, {}, 'UNHEALTHY'],
    ['UNHEALTHY', 'STATUS_UPDATE', {}, { trouble: 'full' }, 'RUNNING'],
    ['DECOMMISSIONING', 'STATUS_UPDATE', { trouble: 'full' }, { apps: [app] }, 'DECOMMISSIONING'],
    ['DECOMMISSIONING', 'STATUS_UPDATE', {}, {}, 'DECOMMISSIONED'],
    ['DECOMMISSIONING', 'RECONNECTED', {}, { apps: [app] }, 'DECOMMISSIONING'],
    ['DECOMMISSIONING', 'RECONNECTED', {}, {}, 'DECOMMISSIONED'],
    ['RUNNING', 'GRACEFUL_DECOMMISSION', {}, {}, 'DECOMMISSIONING DECOMMISSIONED'],
    ['DECOMMISSIONING', 'DEADLINE', {}, {}, 'LOST'],
    ['DECOMMISSIONING', 'DEADLINE', {}, { leaveBy: NOW }, 'DECOMMISSIONED'],
  ]));

describe("a node's application", () =>
  chooses('nmApp', [
    ['RUNNING', 'FINISH_APPLICATION', {}, {}, 'APPLICATION_RESOURCES_CLEANINGUP'],
    ['RUNNING', 'FINISH_APPLICATION', {}, { containers: ['a'] }, 'FINISHING_CONTAINERS_WAIT'],
    [
      'FINISHING_CONTAINERS_WAIT',
      'APPLICATION_CONTAINER_FINISHED',
      { container: 'a' },
      { containers: ['a', 'b'] },
      'FINISHING_CONTAINERS_WAIT',
    ],
    [
      'FINISHING_CONTAINERS_WAIT',
      'APPLICATION_CONTAINER_FINISHED',
      { container: 'a' },
      { containers: ['a'] },
      'APPLICATION_RESOURCES_CLEANINGUP',
    ],
  ]));

describe("a node's container", () => {
  const failure = 'CONTAINER_EXITED_WITH_FAILURE';
  chooses('nmContainer', [
    ['NEW', 'INIT_CONTAINER', {}, {}, 'SCHEDULED'],
    ['NEW', 'INIT_CONTAINER', { resources: ['a'] }, {}, 'LOCALIZING'],
    ['NEW', 'INIT_CONTAINER', { resources: ['a'], recovered: 'queued' }, {}, 'SCHEDULED'],
    ['NEW', 'INIT_CONTAINER', { recovered: 'completed' }, {}, 'DONE'],
    ['NEW', 'INIT_CONTAINER', { malformed: 'why' }, {}, 'LOCALIZATION_FAILED DONE'],
    ['LOCALIZING', 'RESOURCE_LOCALIZED', { resource: 'a' }, { pending: ['a', 'b'] }, 'LOCALIZING'],
    ['LOCALIZING', 'RESOURCE_LOCALIZED', { resource: 'a' }, { pending: ['a'] }, 'SCHEDULED'],
    ['RUNNING', failure, { exitStatus: 1 }, {}, 'EXITED_WITH_FAILURE DONE'],
    ['RUNNING', failure, { exitStatus: 1 }, { retry: { remaining: 1 } }, 'RELAUNCHING'],
    ['RUNNING', failure, { exitStatus: 1 }, { retry: { remaining: 0 } }, 'EXITED_WITH_FAILURE DONE'],
    ['RUNNING', failure, { exitStatus: 137 }, { retry: { remaining: 1 } }, 'EXITED_WITH_FAILURE DONE'],
    [
      'RUNNING',
      failure,
      { exitStatus: 1 },
      { retry: { remaining: 1, exitCodes: [2] } },
      'EXITED_WITH_FAILURE DONE',
    ],
    ['RUNNING', failure, { exitStatus: 1 }, { upgraded: true }, 'SCHEDULED'],
    ['RUNNING', 'REINITIALIZE_CONTAINER', { resources: ['a'] }, {}, 'REINITIALIZING'],
    ['RUNNING', 'ROLLBACK_REINIT', {}, {}, 'REINITIALIZING_AWAITING_KILL'],
    ['RUNNING', 'REINITIALIZE_CONTAINER', { error: 'why' }, {}, 'RUNNING'],
    [
      'REINITIALIZING',
      'RESOURCE_LOCALIZED',
      { resource: 'a' },
      { pending: ['a'] },
      'REINITIALIZING_AWAITING_KILL',
    ],
  ]);
});

describe('a job', () => {
  const failed = { state: 'FAILED' };
  const tolerating = (percent: number) => ({ ...JOB, mapFailuresPercent: percent });
  const maps = (total: number, fields = {}) => ({
    map: { total, started: total, ...fields },
    running: [0, 1],
  });
  chooses('job', [
    ['NEW', 'JOB_INIT', {}, {}, 'NEW'],
    ['NEW', 'JOB_INIT', { maps: 0 }, {}, 'INITED'],
    ['SETUP', 'JOB_SETUP_COMPLETED', {}, {}, 'RUNNING COMMITTING'],
    ['RUNNING', 'JOB_TASK_COMPLETED', {}, maps(2), 'RUNNING'],
    ['RUNNING', 'JOB_TASK_COMPLETED', {}, { ...maps(2, { succeeded: 1 }), running: [0] }, 'COMMITTING'],
    ['RUNNING', 'JOB_TASK_COMPLETED', {}, { ...maps(2, { succeeded: 1 }), running: [1] }, 'RUNNING'],
    ['RUNNING', 'JOB_TASK_COMPLETED', failed, maps(2), 'FAIL_WAIT'],
    ['RUNNING', 'JOB_TASK_COMPLETED', failed, { ...maps(1), running: [0], hasOutput: true }, 'FAIL_ABORT'],
    ['RUNNING', 'JOB_TASK_COMPLETED', failed, { ...maps(10), rules: tolerating(10) }, 'RUNNING'],
    ['RUNNING', 'JOB_TASK_COMPLETED', failed, { ...maps(10), rules: tolerating(9) }, 'FAIL_WAIT'],
    ['FAIL_WAIT', 'JOB_TASK_COMPLETED', {}, maps(2), 'FAIL_WAIT'],
    ['KILL_WAIT', 'JOB_TASK_COMPLETED', {}, { ...maps(2), running: [0] }, 'KILL_ABORT KILLED'],
  ]);
});

describe('a task', () =>
  chooses('task', [
    ['NEW', 'T_RECOVER', { state: 'SUCCEEDED', winner: 1 }, {}, 'SUCCEEDED'],
    ['NEW', 'T_RECOVER', { state: 'SUCCEEDED' }, {}, 'RUNNING'],
    ['NEW', 'T_RECOVER', { state: 'KILLED' }, {}, 'KILLED'],
    ['RUNNING', 'T_ATTEMPT_FAILED', {}, { failures: 2 }, 'RUNNING'],
    ['RUNNING', 'T_ATTEMPT_FAILED', {}, { failures: 3 }, 'FAILED'],
    ['RUNNING', 'T_ATTEMPT_FAILED', { abandoned: true }, { failures: 3 }, 'RUNNING'],
    ['SCHEDULED', 'T_ATTEMPT_FAILED', { fastFail: true }, {}, 'FAILED'],
    ['KILL_WAIT', 'T_ATTEMPT_SUCCEEDED', {}, { unfinished: [0, 1] }, 'KILL_WAIT'],
    ['KILL_WAIT', 'T_ATTEMPT_KILLED', {}, {}, 'KILLED'],
    ['SUCCEEDED', 'T_ATTEMPT_FAILED', { attempt: 1 }, { winner: 0 }, 'SUCCEEDED'],
    ['SUCCEEDED', 'T_ATTEMPT_FAILED', {}, { winner: 0 }, 'SCHEDULED'],
    ['SUCCEEDED', 'T_ATTEMPT_FAILED', {}, { winner: 0, failures: 3 }, 'FAILED'],
    ['SUCCEEDED', 'T_ATTEMPT_KILLED', {}, { winner: 0, failures: 3 }, 'SCHEDULED'],
  ]));

describe('a task attempt', () =>
  chooses('taskAttempt', [
    ['NEW', 'TA_RECOVER', { state: 'SUCCEEDED' }, {}, 'SUCCEEDED'],
    ['NEW', 'TA_RECOVER', { state: 'SUCCEEDED', outputRecovered: false }, {}, 'KILLED'],
    ['NEW', 'TA_RECOVER', { state: 'FAILED' }, {}, 'FAILED'],
    ['NEW', 'TA_RECOVER', { state: 'RUNNING' }, {}, 'KILLED'],
    ['SUCCEEDED', 'TA_KILL', {}, {}, 'KILLED'],
    ['SUCCEEDED', 'TA_KILL', {}, { isFinal: true }, 'SUCCEEDED'],
    ['SUCCESS_FINISHING_CONTAINER', 'TA_KILL', {}, { container: 'alive' }, 'KILL_CONTAINER_CLEANUP'],
    [
      'SUCCESS_FINISHING_CONTAINER',
      'TA_KILL',
      {},
      { container: 'alive', isFinal: true },
      'SUCCESS_CONTAINER_CLEANUP',
    ],
  ]));
