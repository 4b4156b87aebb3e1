import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { convertChart } from '../../../src/convert/index.js';
import { readDefinition } from '../../../src/definitions/read-definition.js';
import { leftOpen } from '../../../src/definitions/webhooks/variables.js';
import { testMachine } from '../../../src/testing/index.js';

const FOLDER = '../shared/statecharts';
const charts = readdirSync(FOLDER, { recursive: true, encoding: 'utf8' }).filter((file) =>
  file.endsWith('.scxml'),
);

test('all the charts are there', () => {
  expect(charts).toHaveLength(83);
});

test.each(charts)('%s gives the expected states', async (chart) => {
  const read = (file: string) => readFileSync(join(FOLDER, file), 'utf8');
  const { initialConfiguration, events } = JSON.parse(read(chart.replace(/scxml$/, 'json')));
  const { yaml: text, gaps } = convertChart(read(chart));
  expect(gaps).toEqual([]);
  const machines = testMachine(readDefinition(text, { name: () => 'chart', variables: leftOpen }).machine);
  const instance = await machines.create();
  expect(instance.active.toSorted()).toEqual(initialConfiguration.toSorted());
  for (const { after = 0, event, nextConfiguration } of events) {
    await machines.advance(after);
    // SCXML passes over an event that no row takes, where we refuse it.
    await instance
      .send(event.name)
      .catch((error) => expect(error.code).toMatch(/^(not-allowed|unknown-event)$/));
    expect(instance.active.toSorted()).toEqual(nextConfiguration.toSorted());
  }
});
