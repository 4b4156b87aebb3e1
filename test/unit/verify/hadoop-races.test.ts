import { expect, test } from 'vitest';
import type { Machine } from '../../../src/core/index.js';
import { type MachineExamples, verify } from '../../../src/testing/index.js';
import { APP, freshMachines, JOB, machines } from '../../support/yarn/machines.js';

// Hadoop's dispatchers deliver these events in orders that ours cannot, so each is declared as late.

const app = 'application_1_0001';
const { needs } = APP;
const exit = [{ exitStatus: 1 }];
const placed = [{ node: 'n:1' }];
const attempt = {
  start: [{ app, number: 1, needs }],
  events: { KILL: [{}], CONTAINER_PLACED: placed, CONTAINER_STARTED: [{}], CONTAINER_ENDED: exit },
};

const PEERS: Record<string, MachineExamples> = {
  'rm-app': { start: [APP], events: { KILL: [{}] } },
  'rm-app-attempt': attempt,
  'rm-container': {
    start: [{ app, owner: { machine: 'm', id: 'o' }, work: { kind: 'plan' }, needs }],
    events: { PLACED: placed, KILL: exit },
  },
  'mr-job': {
    start: [{ app, needs, rules: { ...JOB, reduces: 0 } }],
    events: { CONTAINER_ENDED: [{ exitStatus: 0, result: { maps: 0 } }] },
  },
};

function withoutRow(machine: Machine, state: string, event: string): Machine {
  const { rows } = machine.states.get(state)!;
  // A machine's own maps refuse changes.
  expect(Map.prototype.delete.call(rows, event)).toBe(true);
  return machine;
}

test.each([
  ['YARN-7663', 'rm-app', 'START', 'KILLED'],
  ['YARN-6948', 'rm-app-attempt', 'ATTEMPT_ADDED', 'FINAL_SAVING'],
  ['YARN-2416', 'rm-app-attempt', 'REGISTERED', 'ALLOCATED'],
  ['YARN-9194', 'rm-app-attempt', 'REGISTERED', 'FAILED'],
  ['YARN-9248', 'rm-container', 'ACQUIRED', 'KILLED'],
  ['MAPREDUCE-6826', 'mr-job', 'JOB_TASK_COMPLETED', 'COMMITTING'],
])('%s: %s gets %s in %s', (_, kind, event, state) => {
  const name = `yarn-${kind}`;
  const examples = { [name]: { ...PEERS[kind], late: [event] } };
  const races = (machine: Machine) =>
    verify(machine, { examples, situations: 300 }).findings.filter(
      (each) => each.kind === 'unhandled' && each.state === state && each.message.includes(`"${event}"`),
    );
  expect(races(machines.get(name)!)).toEqual([]);
  expect(races(withoutRow(freshMachines().get(name)!, state, event))).toHaveLength(1);
});
