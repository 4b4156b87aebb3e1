import type { Address } from '../../index.js';
import { MAX_MAPS } from './limits.js';

// Every id follows from the application's, in Hadoop's formats, so no instance has to list its children.

export const MACHINES = {
  app: 'yarn-rm-app',
  attempt: 'yarn-rm-app-attempt',
  rmContainer: 'yarn-rm-container',
  node: 'yarn-rm-node',
  nmApp: 'yarn-nm-application',
  nmContainer: 'yarn-nm-container',
  resource: 'yarn-nm-localized-resource',
  job: 'yarn-mr-job',
  task: 'yarn-mr-task',
  taskAttempt: 'yarn-mr-task-attempt',
  scheduler: 'cluster-scheduler',
} as const;

export function at(kind: keyof typeof MACHINES, id: string): Address {
  return { machine: MACHINES[kind], id };
}

export const SCHEDULER = at('scheduler', 'default');

export type TaskType = 'map' | 'reduce';

export interface TaskRef {
  readonly type: TaskType;
  readonly index: number;
}

const pad = (value: number | string, width: number): string => String(value).padStart(width, '0');
const stem = (app: string): string => app.slice('application_'.length);
const taskStem = (app: string, { type, index }: TaskRef): string =>
  `${stem(app)}_${type[0]}_${pad(index, 6)}`;

export const appId = (cluster: number | string, serial: number): string =>
  `application_${cluster}_${pad(serial, 4)}`;
export const attemptId = (app: string, number: number): string => `appattempt_${stem(app)}_${pad(number, 6)}`;
export const jobId = (app: string): string => `job_${stem(app)}`;
export const taskId = (app: string, task: TaskRef): string => `task_${taskStem(app, task)}`;
export const taskAttemptId = (app: string, task: TaskRef, attempt: number): string =>
  `attempt_${taskStem(app, task)}_${attempt}`;
export const nmAppId = (app: string, node: string): string => `${app}@${node}`;
export const resourceId = (nmApp: string, index: number, generation: number): string =>
  `${nmApp}@${index}.${generation}`;

/** The application that an application id or a job id names. */
export function parseAppId(text: string): string | undefined {
  const [, cluster, serial] = /^(?:application|job)_(\d{1,13})_(\d{1,9})$/i.exec(text.trim()) ?? [];
  return cluster === undefined ? undefined : appId(cluster, Number(serial));
}

/** One number for a task of either type. */
export const ordinalOf = ({ type, index }: TaskRef): number => (type === 'map' ? index : MAX_MAPS + index);
export const taskAt = (ordinal: number): TaskRef =>
  ordinal < MAX_MAPS ? { type: 'map', index: ordinal } : { type: 'reduce', index: ordinal - MAX_MAPS };

const CONTAINERS_PER_ROUND = 100_000;

const containerId = (app: string, appAttempt: number, serial: number): string =>
  `container_${stem(app)}_${pad(appAttempt, 2)}_${pad(serial, 6)}`;

export const masterContainerId = (app: string, appAttempt: number): string => containerId(app, appAttempt, 1);
export const choreContainerId = (app: string, round: number): string =>
  containerId(app, 1, round * CONTAINERS_PER_ROUND + 1);
export const taskContainerId = (app: string, task: TaskRef, attempt: number): string =>
  containerId(app, 1, attempt * CONTAINERS_PER_ROUND + 2 + ordinalOf(task));
