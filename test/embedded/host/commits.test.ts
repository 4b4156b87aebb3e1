import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { CLI } from '../../support/host/process.js';
import { serviceForTest } from '../../support/host/service.js';
import { range } from '../../support/store/samples.js';

const METER = fileURLToPath(new URL('../../support/host/sql-meter.mjs', import.meta.url));
const INSTANCES = '/api/machines/counter/instances';
const COUNTER = {
  initial: 'open',
  data: { count: 0 },
  states: { open: { timeout: { after: '1h', event: 'close' } }, closed: { terminal: true } },
  transitions: [
    { from: 'open', event: 'add', to: 'open', set: { count: 'data.count + 1' } },
    { from: 'open', event: 'close', to: 'closed' },
  ],
};

async function counterService() {
  const env = { STATEHOUSE_PRODUCTS: 'none' };
  const service = await serviceForTest({ command: ['--import', METER, CLI, 'serve'], env });
  await service.put('/api/machines/counter', COUNTER);
  await service.post(INSTANCES, { id: 'a', data: { text: 'x'.repeat(10_000) } });
  const add = (headers = {}) => service.post(`${INSTANCES}/a/events`, { event: 'add' }, headers);
  return { service, add };
}

test('an event takes one commit, which writes its instance twice', async () => {
  const { service, add } = await counterService();
  const { child } = service.process();
  async function costOfEvent() {
    child.send('counts');
    const [before] = await once(child, 'message');
    expect((await add()).status).toBe(200);
    child.send('counts');
    const [after] = await once(child, 'message');
    return { commits: after.commits - before.commits, bytes: after.bytes - before.bytes };
  }
  // The median, since a schedule may write meanwhile.
  const costs = [];
  for (const _ of range(9)) costs.push(await costOfEvent());
  const median = costs.sort((a, b) => a.bytes - b.bytes)[4]!;
  expect(median.commits).toBe(1);
  expect(median.bytes).toBeLessThan(25_000);
});

test('repeats that share a batch with their originals take effect once', async () => {
  const { service, add } = await counterService();
  const answers = await Promise.all(range(90).map((turn) => add({ 'idempotency-key': `k${turn % 15}` })));
  expect(new Set(answers.map(({ status }) => status))).toEqual(new Set([200]));
  expect((await service.get(`${INSTANCES}/a`)).body.data.count).toBe(15);
});
