import { expect, onTestFinished, test } from 'vitest';
import { startSmallApp } from '../support/host/small-app.js';
import { eventually } from '../support/service.js';

test('entities refuse signals once too many entities wait, until the line has shortened', async () => {
  const own = await startSmallApp();
  onTestFinished(own.stop);
  const taken = await own.call('flood', 23_000, 'hold', { until: 'ebb' });
  expect(taken).toBeGreaterThanOrEqual(20_000);
  expect(taken).toBeLessThan(22_000);
  await expect(own.call('signal', 'late', 'add', { item: 1 })).rejects.toThrow(/Too many/);
  await own.call('open', 'ebb');
  await eventually(() => own.call('signal', 'late', 'add', { item: 2 }));
  await eventually(async () => expect(await own.state('late')).toEqual([2]));
});
