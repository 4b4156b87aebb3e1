import { resolve } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { instanceOn } from '../../support/core/orders.js';
import { eventually, startService } from '../../support/service.js';

test("the sweep purges our finished orchestrations, reports our failed ones, and leaves those of the user's own app", async () => {
  const service = await startService({ entry: resolve('test/support/core/app-with-orchestration.mjs') });
  onTestFinished(() => service.stop());
  const finished = async () => (await service.get('/finished')).body.sort();
  await service.post('/invoice');
  await instanceOn(service, 'careless', 'x').create();
  await eventually(async () => expect(await finished()).toEqual(['hook_v2', 'invoice']));
  await service.post('/failing');
  await eventually(async () => expect((await service.get('/failed')).body).toBe(1));
  await service.restart({ STATEHOUSE_SWEEP_SCHEDULE: '* * * * * *', STATEHOUSE_PURGE_AFTER: '1s' });
  await eventually(async () => expect(await finished()).toEqual(['invoice']));
  await eventually(() => expect(service.logs()).toMatch(/has failed, and is started again.*careless~y/));
  expect((await service.get('/failed')).body).toBe(0);
});
