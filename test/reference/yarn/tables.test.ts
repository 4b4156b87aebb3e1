import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { rowsOf } from '../../../src/core/index.js';
import { yarnMachines } from '../../../src/products/yarn/machines/index.js';
import { readYarnSettings } from '../../../src/products/yarn/settings.js';

const folder = new URL('../../../../shared/yarn/', import.meta.url);
const references = readdirSync(folder)
  .filter((file) => file.endsWith('.json'))
  .map((file) => JSON.parse(readFileSync(new URL(file, folder), 'utf8')));
const machines = yarnMachines(readYarnSettings({})).filter(({ name }) => name.startsWith('yarn-'));

const lines = (rows: { from: string; event: string; to: readonly string[] }[]) =>
  rows.map(({ from, event, to }) => `${from} ${event} ${to.toSorted().join('|')}`).sort();

test('there are ten machines with 753 rows', () => {
  expect(machines.map(({ name }) => name).sort()).toEqual(
    references.map(({ name }) => `yarn-${name}`).sort(),
  );
  expect(machines.flatMap(rowsOf)).toHaveLength(753);
});

test.each(references)('yarn-$name equals Hadoop’s table', (reference) => {
  const machine = machines.find(({ name }) => name === `yarn-${reference.name}`)!;
  expect(machine.initial).toBe(reference.initial);
  expect([...machine.states.keys()].sort()).toEqual(reference.states.toSorted());
  expect(lines(rowsOf(machine))).toEqual(lines(reference.transitions));
  expect(rowsOf(machine).filter(({ to, action }) => to.length > 1 && !action)).toEqual([]);
});
