import { yarnMachines } from '../../../src/products/yarn/machines/index.js';
import { readYarnSettings } from '../../../src/products/yarn/settings.js';

export const machines = new Map(yarnMachines(readYarnSettings({})).map((machine) => [machine.name, machine]));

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
