import { afterAll, beforeAll, expect, test } from 'vitest';
import { ticket } from '../../support/machines/samples.js';
import { eventually, httpClient, type Service, startService } from '../../support/service.js';

const GRANTS = ['operator', 'sender', 'sender/order', 'operator/order', 'sender/ironic-node'];
const parentOf = (machine: string) => ({
  initial: 'a',
  states: { a: { initial: 'inner', states: { inner: { children: { machine, onDone: 'go' } } } }, b: {} },
  transitions: [{ from: 'a', event: 'go', to: 'b' }],
});

let service: Service;
const as = (grant: string) =>
  httpClient(service.url, { authorization: `Bearer ${grant}`, 'x-openstack-ironic-api-version': 'latest' });

beforeAll(async () => {
  service = await startService({
    env: { STATEHOUSE_CREDENTIALS: GRANTS.map((grant) => `kim:${grant}:${grant}`).join() },
  });
  await as('operator').put('/api/machines/payroll', ticket);
  await as('operator').put('/api/machines/order', parentOf('payroll'));
  await as('sender/order').post('/api/machines/order/instances', { id: 'one' });
  await eventually(async () =>
    expect((await as('operator').get('/api/machines/payroll/counts')).body.total).toBe(1),
  );
});
afterAll(() => service.stop());

test.each([
  '/api/machines',
  '/api/feed?cursor=oldest',
  '/metrics',
  '/dashboard/api/machines',
  '/api/machines/order/instances/one/children',
  '/dashboard/api/machines/order/instances/one/family?among=payroll',
])('%s shows a limited credential nothing of another machine', async (path) => {
  expect((await as('sender').get(path)).text).toContain('payroll');
  const { status, text } = await as('sender/order').get(path);
  expect([status, /payroll|ironic|process_cpu_seconds_total \d/.test(text)]).toEqual([200, false]);
  if (!path.includes('/one/')) expect(text).toContain('"order"');
});

test('another machine is refused wherever it is named', async () => {
  const limited = as('operator/order');
  const answers = await Promise.all([
    limited.get('/api/feed?machine=order,payroll'),
    limited.get('/api/machines/*/instances'),
    limited.get('/api/machines/order%2F..%2Fpayroll/instances'),
    limited.put('/api/machines/order', parentOf('payroll')),
    limited.delete('/api/machines/order/instances/one?children=true'),
  ]);
  expect(answers.map(({ status }) => status)).toEqual([403, 403, 403, 403, 403]);
  expect((await limited.put('/api/machines/order', ticket)).status).toBe(200);
});

test('a sender cannot choose where an instance starts', async () => {
  for (const choice of [{ state: 'waiting' }, { machineVersion: 1 }])
    expect((await as('sender').post('/api/machines/payroll/instances', choice)).status).toBe(403);
});

test('a sender reaches a server only if its credential names the nodes', async () => {
  const { uuid } = (await as('operator').post('/v1/nodes', { driver: 'fake-hardware' })).body;
  for (const path of ['events?all=true&dryRun=true', `instances/${uuid}/events`]) {
    const send = async (grant) =>
      (await as(grant).post(`/api/machines/ironic-node/${path}`, { event: 'manage' })).status;
    expect([await send('sender'), await send('sender/ironic-node')]).toEqual([403, 200]);
  }
});
