import { once } from 'node:events';
import { statSync } from 'node:fs';
import { connect, type Socket } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { expect, onTestFinished, test } from 'vitest';
import { MAX_PAGE_BYTES, MAX_WAITING_REQUESTS } from '../../src/base/limits.js';
import { createClient } from '../../src/client/index.js';
import { instanceOn, order } from '../support/core/orders.js';
import { serviceForTest } from '../support/host/service.js';
import { startEndpoints } from '../support/machines/endpoint.js';
import { all, idsUpTo } from '../support/machines/samples.js';
import { eventually } from '../support/service.js';

const ORDERS = '/api/machines/order/instances';

async function shop(definition: object = order('http://127.0.0.1:1')) {
  const service = await serviceForTest({
    env: { STATEHOUSE_LOG_LEVEL: 'error', STATEHOUSE_VERDICT_WAIT: '200s' },
  });
  await service.put('/api/machines/order', definition);
  return service;
}

function request(url: string, path: string): Socket {
  const socket = connect(Number(new URL(url).port), '127.0.0.1').on('error', () => {});
  onTestFinished(() => void socket.destroy());
  socket.write(`GET ${path} HTTP/1.1\r\nHost: localhost\r\n\r\n`);
  return socket;
}

const limit = pLimit(40);
const each = <Result>(count: number, work: (id: string) => Promise<Result>) =>
  Promise.all(idsUpTo(count).map((id) => limit(work, id)));

test('300 events to an instance of 100 KB store less than 2 MB', async () => {
  const service = await shop();
  const x = instanceOn(service, 'order', 'x');
  await x.create({ large: 'x'.repeat(100_000) });
  for (let n = 0; n < 300; n++) expect((await x.send('amend')).body.data.large).toHaveLength(100_000);
  await service.process().end('SIGTERM');
  expect(statSync(join(service.data, 'statehouse.db')).size).toBeLessThan(2_000_000);
});

test('long polls keep no write out, and their places are free once they hang up', async () => {
  const service = await shop();
  const x = instanceOn(service, 'order', 'x');
  await x.create();
  const poll = `${x.path}?wait=paid&timeout=`;
  const sockets = Array.from({ length: MAX_WAITING_REQUESTS + 20 }, () => request(service.url, `${poll}200`));
  await eventually(async () => expect((await service.get(`${poll}0`)).status).toBe(429));
  expect([(await x.send('amend')).status, (await service.get('/health')).status]).toEqual([200, 200]);
  for (const socket of sockets) socket.destroy();
  await eventually(async () => expect((await service.get(`${poll}0`)).status).toBe(200));
});

test('pages are bounded in bytes, and so are the answers that nobody reads', async () => {
  const service = await shop();
  const data = { large: 'x'.repeat(250_000) };
  await each(90, (id) => service.post(ORDERS, { id, data }));
  expect((await service.get(`${ORDERS}?limit=1000`)).text.length).toBeLessThan(MAX_PAGE_BYTES + 300_000);
  expect(await all(createClient({ url: service.url }).machine('order').list())).toHaveLength(90);

  await each(90, () => service.post('/v1/chassis', { extra: data }));
  const { chassis, next } = (await service.get('/v1/chassis?sort_dir=desc')).body;
  const rest = (await service.get(next.replace(service.url, ''))).body.chassis;
  expect([chassis.length < 90, new Set([...chassis, ...rest].map(({ uuid }) => uuid)).size]).toEqual([
    true,
    90,
  ]);

  const [oldest, ...others] = Array.from({ length: 40 }, () => request(service.url, '/v1/chassis/detail'));
  await Promise.all([oldest, ...others].map((socket) => once(socket, 'readable')));
  // A connection that has had its whole answer is kept alive.
  await once(oldest.resume(), 'close');
  expect((await service.get(ORDERS)).status).toBe(200);
});

test('with 3,000 deadlines overdue after a restart, no late event wins', async () => {
  const definition = order('http://127.0.0.1:1');
  definition.states.placed.timeout.after = '45s';
  const service = await shop(definition);
  const created = await each(3000, (id) => service.post(ORDERS, { id }));
  await service.kill();
  await sleep(Math.max(...created.map(({ body }) => Date.parse(body.deadline))) - Date.now());
  await service.restart();
  const late = await Promise.all(
    idsUpTo(3000)
      .slice(-50)
      .map((id) => instanceOn(service, 'order', id).send('pay')),
  );
  expect(new Set(late.map(({ body }) => `${body.status} ${body.state}`))).toEqual(new Set(['409 expired']));
});

test('2,500 hanging calls to one endpoint leave room for the others', async () => {
  const [slow, quick] = [await startEndpoints(), await startEndpoints()];
  onTestFinished(() => [slow, quick].forEach(({ close }) => void close()));
  const hanging = slow.add(() => new Promise(() => {}));
  const service = await shop(order(hanging.url, quick.add().url));
  await each(2500, (id) =>
    instanceOn(service, 'order', id)
      .create()
      .then(() => instanceOn(service, 'order', id).send('pay')),
  );
  const other = instanceOn(service, 'order', 'other');
  await other.create().then(() => other.send('cancel'));
  // The hanging calls have four minutes.
  await other.until(({ state }) => expect(state).toBe('refunded'));
  expect(hanging.calls).toHaveLength(1000);
});
