import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { createClient } from '../../../src/client/index.js';
import { convertChart } from '../../../src/convert/index.js';
import { started } from '../../support/machines/charts.js';
import { type Service, startService } from '../../support/service.js';

const FOLDER = '../shared/statecharts';
const charts = readdirSync(FOLDER, { recursive: true, encoding: 'utf8' }).filter((file) =>
  file.endsWith('.scxml'),
);

let service: Service;
beforeAll(async () => {
  service = await startService();
});
afterAll(() => service.stop());

function converted(chart: string) {
  const read = (file: string) => readFileSync(join(FOLDER, file), 'utf8');
  const { yaml, gaps } = convertChart(read(chart));
  expect(gaps).toEqual([]);
  return { yaml, ...JSON.parse(read(chart.replace(/scxml$/, 'json'))) };
}

/** SCXML passes over an event that no row takes, where we refuse it. */
const passOver = (error: any) => expect(error.code).toMatch(/^(not-allowed|unknown-event)$/);

test('all the charts are there', () => {
  expect(charts).toHaveLength(83);
});

test.each(charts)('%s gives the expected states', async (chart) => {
  const { yaml, initialConfiguration, events } = converted(chart);
  const { machines, instance } = await started(yaml);
  expect(instance.active.toSorted()).toEqual(initialConfiguration.toSorted());
  for (const { after = 0, event, nextConfiguration } of events) {
    await machines.advance(after);
    await instance.send(event.name).catch(passOver);
    expect(instance.active.toSorted()).toEqual(nextConfiguration.toSorted());
  }
});

test.each(charts)('%s gives them in the service too', async (chart) => {
  const { yaml, initialConfiguration, events } = converted(chart);
  const name = `chart-${charts.indexOf(chart)}`;
  expect((await service.put(`/api/machines/${name}`, yaml)).status).toBe(201);
  const machine = createClient({ url: service.url }).machine(name);
  const leaves = ({ active, state }: any) => (active ?? [state]).toSorted();
  let snapshot: any = await machine.create({ id: 'one' });
  expect(leaves(snapshot)).toEqual(initialConfiguration.toSorted());
  for (const { after, event, nextConfiguration } of events) {
    // Each pause in these scripts is for a delayed event that changes the state.
    if (after)
      await expect
        .poll(async () => leaves(await machine.get('one')), { timeout: 30_000 })
        .not.toEqual(leaves(snapshot));
    snapshot = (await machine.send('one', event.name).catch(passOver)) ?? (await machine.get('one'));
    expect(leaves(snapshot)).toEqual(nextConfiguration.toSorted());
  }
});
