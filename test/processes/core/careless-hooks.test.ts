import { expect, test } from 'vitest';
import { instanceOn } from '../../support/core/orders.js';
import { serviceForTest } from '../../support/host/service.js';

const machines = 'test/support/core/shop.mjs';

test('a hook that throws from a callback fails its attempts, and the service stays up', async () => {
  const x = instanceOn(await serviceForTest({ machines }), 'careless', 'x');
  await x.create({ mishap: 'callback' });
  await x.until(({ state }) => expect(state).toBe('failed'));
  expect((await x.history()).at(-1).error).toMatch(/not valid JSON \(tried 2 times\)/);
});

test('a hook that ends the process at every start runs out of attempts', async () => {
  const service = await serviceForTest({ machines });
  const x = instanceOn(service, 'careless', 'x');
  await x.create({ mishap: 'exit' }).catch(() => {});
  let crashes = 0;
  for (;;) {
    const shown = await service.get(`${x.path}?wait=failed&timeout=60`).catch(() => undefined);
    if (shown) break;
    expect(++crashes).toBeLessThan(10);
    await service.restart().catch(() => {});
  }
  expect([crashes, (await x.history()).at(-1).error]).toEqual([
    6,
    'The process ended during the call (tried 2 times)',
  ]);
});
