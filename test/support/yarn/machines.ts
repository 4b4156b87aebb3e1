import { yarnMachines } from '../../../src/products/yarn/machines/index.js';
import { readYarnSettings } from '../../../src/products/yarn/settings.js';

export const freshMachines = () =>
  new Map(yarnMachines(readYarnSettings({})).map((machine) => [machine.name, machine]));
export const machines = freshMachines();

/** An application's starting data. */
export const APP = {
  name: 'app',
  type: 'T',
  user: 'u',
  queue: 'q',
  tags: [],
  spec: { kind: 'command', command: 'true' },
  needs: { memoryMb: 512, vcores: 1, resources: 1 },
  sealed: '',
  maxAttempts: 2,
};

export const JOB = {
  kind: 'job',
  input: ['/in'],
  output: '/out',
  mapper: 'cat',
  reducer: 'cat',
  maps: 3,
  reduces: 1,
  parallelism: 50,
  taskAttempts: 4,
  taskTimeout: null,
  mapFailuresPercent: 0,
  reduceFailuresPercent: 0,
};
