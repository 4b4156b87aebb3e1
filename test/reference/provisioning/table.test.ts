import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { buildMachine, rowsOf, start, step } from '../../../src/core/index.js';
import { machine } from '../../support/provisioning/machine.js';

const read = (name: string) =>
  JSON.parse(readFileSync(new URL(`../../../../shared/ironic/${name}`, import.meta.url), 'utf8'));
const reference = read('provision-machine.json');
const states = [...machine.states.values()];

test('the states are those of the reference', () => {
  const line = ({ name, stable, target, terminal }: any) => JSON.stringify([name, stable, target, terminal]);
  expect(states.map(line).sort()).toEqual(reference.states.map(line).sort());
  expect(states).toHaveLength(30);
});

test('the transitions are those of the reference', () => {
  const line = ({ from, event, to }: any) => `${from} | ${event} | ${to}`;
  expect(rowsOf(machine).map(line).sort()).toEqual(reference.transitions.map(line).sort());
  expect(rowsOf(machine)).toHaveLength(93);
});

test('the five timeouts are those of the reference', () => {
  const ours = states.flatMap(({ name, timeout }) => (timeout ? [[name, timeout.event, timeout.after]] : []));
  const theirs = reference.timeouts.map((each: any) => [
    each.state,
    each.event,
    each.defaultSeconds.master * 1000,
  ]);
  expect(ours.sort()).toEqual(theirs.sort());
});

test('every verb becomes the event that it does in Ironic, and no other event is open to callers', () => {
  const options = { rescue_password: 'p', clean_steps: [{ interface: 'deploy', step: 'hold' }] };
  for (const [target, event] of Object.entries<string>(reference.verbs)) {
    const { from } = reference.transitions.find(
      (row: any) => row.event === event && row.from.match(/^[a-z]+$|failed|hold/),
    );
    const begun = start(
      machine,
      { state: event === 'abort' ? 'service failed' : from, data: { driver: 'fake-hardware' } },
      0,
    );
    const data = { target, ...options, service_steps: options.clean_steps };
    const result = begun.ok ? step(machine, begun.snapshot, { name: 'provision', data }, 1) : begun;
    expect(result.ok && result.effects[0], target).toMatchObject({ change: { event } });
  }
  expect(new Set(states.flatMap(({ allowed }) => allowed))).toEqual(new Set(Object.values(reference.verbs)));
});

test('the 115 target-tracking vectors pass', () => {
  // The vectors are of the table alone, one move at a time, so the actions that lead on are left out.
  const table = buildMachine({
    name: 'table',
    initial: machine.initial,
    states: Object.fromEntries(
      states.map(({ name, stable, target }) => [name, { stable, target: target ?? undefined }]),
    ),
    transitions: rowsOf(machine).map(({ from, event, to }) => ({ from, event, to })),
  });
  const { vectors } = reference.targetTracking;
  expect(vectors).toHaveLength(115);
  for (const vector of vectors) {
    const { from, initialTarget, event, targetOverride } = vector;
    const begun: any = start(table, { state: from, target: initialTarget }, 0);
    const moved: any = step(table, begun.snapshot, { name: event, target: targetOverride ?? undefined }, 1);
    const { state: to, target: fsmTarget } = moved.snapshot;
    expect({ ...vector, targetAfterInitialize: begun.snapshot.target, to, fsmTarget }).toEqual(vector);
  }
});
