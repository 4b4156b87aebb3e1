import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { startEmulator } from '../../../src/products/ironic/redfish/emulator/index.js';
import { cliAt, KEY, linesOf, MACHINES, startFront, succeeds, wholeFeed } from '../../support/backup/site.js';
import { CLI } from '../../support/host/process.js';
import { folderForTest, serviceForTest } from '../../support/host/service.js';
import { type Endpoints, SECRET, startEndpoints } from '../../support/machines/endpoint.js';
import { caller, idsUpTo, ticket } from '../../support/machines/samples.js';
import { eventually } from '../../support/service.js';
import { launch } from '../../support/yarn/cluster.js';

const of = (machine: string, rest = '') => `/api/machines/${machine}/instances${rest}`;
const start = (env = {}) =>
  serviceForTest({ machines: MACHINES, env: { STATEHOUSE_ENCRYPTION_KEY: KEY, ...env } });
const newFile = () => join(folderForTest(), 'site.jsonl.gz');
type Service = Awaited<ReturnType<typeof start>>;

let endpoints: Endpoints;
beforeAll(async () => {
  endpoints = await startEndpoints();
});
afterAll(() => endpoints.close());

async function withTickets(count: number) {
  const service = await start();
  await service.put('/api/machines/ticket', ticket);
  for (let first = 0; first < count; first += 100)
    await Promise.all(
      idsUpTo(count)
        .slice(first, first + 100)
        .map((id) => service.post(of('ticket'), { id })),
    );
  return service;
}

async function copyOf(original: Service, ...flags: string[]) {
  const file = newFile();
  await succeeds(original.url, 'export', file, ...flags);
  const copy = await start();
  await succeeds(copy.url, 'restore', file);
  return copy;
}

/** Runs a command, and stops it with a signal just as it makes a request that `isNext` picks. */
async function stoppedAt(
  service: Service,
  args: string[],
  signal: NodeJS.Signals,
  isNext: (url: string, body: string) => boolean,
) {
  const front = await startFront(service.url);
  onTestFinished(front.close);
  const { child, ended } = launch(process.execPath, [CLI, ...args], { STATEHOUSE_URL: front.url });
  front.before = async (url, body) => {
    if (child.killed || !isNext(url, body)) return;
    child.kill(signal);
    if (signal === 'SIGKILL') await ended;
  };
  return ended;
}

const isStep = (step: string) => (_: string, body: string) =>
  Buffer.from(JSON.parse(body || '{}').cursor ?? '', 'base64url').includes(`"step":"${step}"`);

test('a copy has all that its original had, and does nothing outside until it is resumed', async () => {
  const original = await start();
  const subscriber = endpoints.add();
  const lagging = endpoints.add();
  let isShopOpen = false;
  const shop = endpoints.add(() => (isShopOpen ? { body: { event: 'accept' } } : { status: 503 }));
  await original.put('/api/machines/ticket', ticket);
  await original.put('/api/machines/ticket', { ...ticket, labels: ['team', 'floor'] });
  await original.put(
    '/api/machines/order',
    caller(shop.url, { retry: { attempts: 100, delay: '1s', maxDelay: '1s' } }),
  );
  await original.put('/api/machines/idle', caller(shop.url));
  await original.post('/api/machines/idle/pause', { reason: 'For good' });
  for (const [name, { url }] of Object.entries({ subscriber, lagging }))
    await original.put(`/api/subscriptions/${name}`, { url, secret: SECRET, machines: ['ticket'] });
  await original.post(of('ticket'), {
    id: 'é',
    state: 'waiting',
    data: { team: 'red\u2028', n: 2 ** 53 - 1 },
  });
  await eventually(() => expect(lagging.received()).toHaveLength(1));
  await eventually(async () =>
    expect((await original.get('/api/subscriptions/lagging')).body.status.delivered).toBe(1),
  );
  await original.post('/api/subscriptions/lagging/pause');
  await original.post(of('ticket'), { id: 'gone' });
  const etagOfGone = (await original.get(of('ticket', '/gone'))).headers.get('etag');
  await original.delete(of('ticket', '/gone'));
  await original.post(of('order'), { id: 'o' });
  await original.post(of('safe'), { id: 's', data: { name: 'main', code: 'open sesame' } });
  const once = (service: Service) =>
    service.post(of('safe', '/s/events'), { event: 'add', data: { a: 1 } }, { 'idempotency-key': 'k' });
  const first = await once(original);
  // Escaped twice over, this entity is larger than any request.
  await original.post(of('safe'), { id: 'large', data: { text: '"'.repeat(120_000) } });
  await original.post(of('safe', '/large/events'), { event: 'later', data: { text: '"'.repeat(120_000) } });
  await original.post(of('safe', '/large/events'), { event: 'add', data: { more: 'é'.repeat(5000) } });
  await eventually(() => expect(subscriber.received()).toHaveLength(3));

  const file = newFile();
  await succeeds(original.url, 'export', file, '--move');
  expect(statSync(file).mode & 0o777).toBe(0o600);
  expect(linesOf(file).join()).not.toMatch(new RegExp(`open sesame|${KEY}|${SECRET}`));
  const callsBefore = shop.calls.length;
  const copy = await start();
  await succeeds(copy.url, 'restore', file);

  const shown = (service: Service) =>
    Promise.all(
      [
        '/api/machines/ticket',
        of('ticket', '?label=team=red%E2%80%A8'),
        of('ticket', '/%C3%A9'),
        of('safe'),
        of('safe', '/s/history'),
      ].map(async (path) => (await service.get(path)).text),
    );
  expect(await shown(copy)).toEqual(await shown(original));
  const feed = await wholeFeed(original.url);
  expect(await wholeFeed(copy.url)).toEqual(expect.arrayContaining(feed));
  expect((await once(copy)).text).toBe(first.text);
  expect((await copy.post(of('safe'), { id: 'other', data: { name: 'main' } })).body.code).toBe('not-unique');
  expect((await copy.post(of('ticket'), { id: 'gone' })).headers.get('etag')).not.toBe(etagOfGone);
  await eventually(async () => expect((await copy.get(of('order', '/o'))).body.hook.paused).toBe(true));
  expect([shop.calls.length, subscriber.received().length]).toEqual([callsBefore, 3]);
  expect((await copy.get('/api/subscriptions/subscriber')).body.status).toMatchObject({
    state: 'paused',
    lastError: expect.stringContaining('resume --restored'),
  });

  isShopOpen = true;
  await succeeds(copy.url, 'resume', '--restored');
  await copy.post('/api/subscriptions/lagging/resume');
  await eventually(async () => expect((await copy.get(of('order', '/o'))).body.state).toBe('yes'));
  expect(shop.calls.every(({ signed }) => signed)).toBe(true);
  for (const { received } of [subscriber, lagging])
    await eventually(() =>
      expect(received().map(({ data }) => `${data.id} ${data.event}`)).toEqual([
        'é create',
        'gone create',
        'gone delete',
        'gone create',
      ]),
    );
  expect((await copy.post('/api/machines/idle/pause', {})).body.reason).toBe('For good');
  expect((await succeeds(copy.url, 'restore', file)).stdout).toContain('already');
});

test('an export is exact while events, messages and a hook are on their way', async () => {
  const original = await start();
  let answer: () => void;
  const slow = endpoints.add(
    () => new Promise((resolve) => (answer = () => resolve({ body: { event: 'accept' } }))),
  );
  await original.put('/api/machines/order', caller(slow.url, { timeout: '4m' }));
  await original.post(of('order'), { id: 'o' });
  for (const id of ['a', 'b']) await original.post(of('player'), { id });
  await original.post(of('player', '/a/events'), { event: 'ball', data: { count: 1, to: 'b' } });
  await original.post(of('safe'), { id: 's' });
  const queued: string[] = [];
  const senders = idsUpTo(8).map(async (name) => {
    for (let turn = 0; ; turn++) {
      const field = `${name}-${turn}`;
      const { status, body } = await original.post(
        of('safe', '/s/events'),
        { event: 'add', data: { [field]: 1 } },
        { prefer: 'respond-async' },
      );
      if (status !== 202) return body.detail;
      queued.push(field);
      await original.get(of('safe', `/s/requests/${body.requestId}`));
    }
  });
  await eventually(() => expect(slow.calls).toHaveLength(1));

  const copying = copyOf(original, '--move');
  expect(await Promise.all(senders)).toEqual(Array(8).fill(expect.stringContaining('held for an export')));
  answer!();
  const copy = await copying;
  await eventually(async () =>
    expect(Object.keys((await copy.get(of('safe', '/s'))).body.data).sort()).toEqual(queued.sort()),
  );
  await eventually(async () => expect((await copy.get(of('order', '/o'))).body.state).toBe('yes'));
  expect(slow.calls).toHaveLength(1);

  const players = async (service: Service) =>
    (await service.get(of('player'))).body.items.map(({ data }: any) => data);
  const lastOf = async (service: Service) =>
    Math.max(...(await players(service)).map(({ last }: any) => last));
  const atRest = await lastOf(original);
  await eventually(async () => expect(await lastOf(copy)).toBeGreaterThan(atRest + 2));
  await copy.post(of('player', '/a/events'), { event: 'stop' });
  await eventually(async () => {
    const [a, b] = await players(copy);
    expect(a.hits + b.hits).toBe(Math.max(a.last, b.last));
  });

  await original.restart();
  expect((await original.post(of('safe'), {})).body.detail).toContain('statehouse release');
  expect(await lastOf(original)).toBe(atRest);
  expect((await original.get('/metrics')).text).toMatch(/^statehouse_held(\{\})? 1$/m);
  for (const mistake of [['release'], ['resume', '--restored'], ['export', newFile()]])
    expect(await cliAt(original.url, ...mistake)).toMatchObject({
      code: 4,
      stderr: expect.stringContaining('has moved'),
    });
  await succeeds(original.url, 'release', '--copy-stopped');
  await eventually(async () => expect(await lastOf(original)).toBeGreaterThan(atRest));
});

test('a live export holds nothing, says that it is inexact, and its histories end where its instances are', async () => {
  const original = await start();
  for (const id of ['a', 'b']) await original.post(of('player'), { id });
  await original.post(of('player', '/a/events'), { event: 'ball', data: { count: 1, to: 'b' } });
  const front = await startFront(original.url);
  onTestFinished(front.close);
  const statuses = new Set<number>();
  front.before = async () => statuses.add((await original.post(of('safe'), {})).status);
  const file = newFile();
  expect((await succeeds(front.url, 'export', file, '--live')).stdout).toContain('inexact');
  expect([...statuses]).toEqual([201]);

  const copy = await start();
  expect((await succeeds(copy.url, 'restore', file)).stdout).toContain('inexact');
  for (const id of ['a', 'b']) await copy.post(of('player', `/${id}/events`), { event: 'stop' });
  await eventually(async () => {
    const feed = await wholeFeed(copy.url);
    const instances = [
      ...(await copy.get(of('player'))).body.items,
      ...(await copy.get(of('safe'))).body.items,
    ];
    expect(feed.length).toBe(instances.reduce((sum, { version }) => sum + version, 0));
    expect(feed.filter(({ event }) => event === 'stop')).toHaveLength(2);
  });
});

test('a running export keeps its file to itself, and ends if its hold is released', async () => {
  const original = await withTickets(1);
  const front = await startFront(original.url);
  onTestFinished(front.close);
  const file = newFile();
  const meanwhile: unknown[] = [];
  front.before = async (url, body) => {
    if (!isStep('records')(url, body)) return;
    meanwhile.push((await cliAt(original.url, 'export', file)).stderr);
    meanwhile.push((await cliAt(original.url, 'release')).code);
  };
  expect(await cliAt(front.url, 'export', file, '--move')).toMatchObject({
    code: 4,
    stderr: expect.stringContaining('has been released'),
  });
  expect(meanwhile).toEqual([expect.stringContaining('Another export is writing'), 0]);
  expect((await original.post(of('ticket'), {})).status).toBe(201);
  expect((await succeeds(original.url, 'export', file, '--json')).json.instances).toBe(2);
});

test("a copy that is not resumed records a server's new power state, and does not undo it", async () => {
  const emulator = await startEmulator();
  onTestFinished(() => emulator.close());
  const bmc = emulator.add();
  const env = {
    STATEHOUSE_FORCE_POWER_STATE: 'true',
    STATEHOUSE_POWER_SYNC_INTERVAL: '1s',
    STATEHOUSE_POWER_SYNC_SCHEDULE: '* * * * * *',
  };
  const latest = { 'x-openstack-ironic-api-version': 'latest' };
  const nodeAt = async (service: Service) => (await service.get('/v1/nodes/n', latest)).body;
  const original = await start();
  await original.post('/v1/nodes', { name: 'n', driver: 'redfish', driver_info: bmc.driverInfo }, latest);
  await original.put('/v1/nodes/n/states/provision', { target: 'manage' }, latest);
  await eventually(async () => expect((await nodeAt(original)).provision_state).toBe('manageable'));
  const file = newFile();
  await succeeds(original.url, 'export', file);
  bmc.setPower('On');

  const copy = await start(env);
  await succeeds(copy.url, 'restore', file);
  await eventually(async () =>
    expect(await nodeAt(copy)).toMatchObject({ power_state: 'power on', target_power_state: null }),
  );
  expect(bmc.writes).toEqual([]);
});

test('a call that fell due during a pause and an outage is in no doubt', async () => {
  const service = await start();
  const shop = endpoints.add();
  const definition: any = caller(shop.url);
  definition.states[definition.initial].timeout = { after: '5s', event: 'accept' };
  await service.put('/api/machines/order', definition);
  await service.post('/api/machines/order/pause', {});
  await service.post(of('order'), { id: 'o' });
  await eventually(async () => expect((await service.get(of('order', '/o'))).body.hook.paused).toBe(true));
  await service.kill();
  await sleep(5000);
  await service.restart();
  await eventually(async () => expect((await service.get(of('order', '/o'))).body.state).toBe('yes'));
  const copy = await copyOf(service);
  expect([(await copy.get(of('order', '/o'))).body.problem, shop.calls]).toEqual([null, []]);
});

describe('what is interrupted goes on', () => {
  test.each(['SIGINT', 'SIGKILL'] as const)('an export, after %s', async (signal) => {
    const original = await withTickets(1100);
    const file = newFile();
    await stoppedAt(original, ['export', file], signal, isStep('records'));
    expect(existsSync(file)).toBe(false);
    const { status } = await original.post(of('ticket'), { id: 'between' });
    expect(status).toBe(signal === 'SIGINT' ? 201 : 503);

    const other = await withTickets(1);
    expect((await cliAt(other.url, 'export', file)).stderr).toContain('another service');
    expect((await other.post(of('ticket'), {})).status).toBe(201);
    const [header] = linesOf(`${file}.partial`);
    expect((await succeeds(original.url, 'export', file, '--json')).json).toMatchObject({
      isExact: true,
      instances: status === 201 ? 1101 : 1100,
    });
    expect([linesOf(file)[0], readdirSync(join(file, '..'))]).toEqual([header, ['site.jsonl.gz']]);
    expect((await original.post(of('ticket'), {})).status).toBe(201);
  });

  test('a restore, after the command and the service were both killed', async () => {
    const original = await withTickets(500);
    const [file, another] = [newFile(), newFile()];
    for (const each of [file, another]) await succeeds(original.url, 'export', each);
    const copy = await start();
    let batches = 0;
    await stoppedAt(
      copy,
      ['restore', file],
      'SIGKILL',
      (_, body) => body.includes('"kind":"entity"') && ++batches === 2,
    );
    await copy.kill();
    await copy.restart();
    expect((await copy.post(of('ticket'), { id: 't499' })).body.detail).toContain(
      'until the restore is finished',
    );
    for (const command of [
      ['release'],
      ['resume', '--restored'],
      ['export', newFile()],
      ['restore', another],
    ])
      expect(await cliAt(copy.url, ...command)).toMatchObject({
        code: 4,
        stderr: expect.stringContaining('restore'),
      });

    await succeeds(copy.url, 'restore', file);
    expect(await wholeFeed(copy.url)).toEqual(await wholeFeed(original.url));
    expect((await copy.get(of('ticket', '?limit=1000'))).text).toBe(
      (await original.get(of('ticket', '?limit=1000'))).text,
    );
  });
});

test('a restore that cannot work is refused, and leaves the service as it was', async () => {
  const original = await withTickets(1);
  await original.post(of('safe'), { data: { code: 'open sesame' } });
  const file = newFile();
  await succeeds(original.url, 'export', file);
  expect(await cliAt(original.url, 'export', file)).toMatchObject({
    code: 4,
    stderr: expect.stringContaining('exists already'),
  });

  const definition = join(folderForTest(), 'ticket.json');
  writeFileSync(definition, JSON.stringify({ ...ticket, labels: [] }));
  const services = {
    'instances of "': original,
    'sealed with the key': await start({ STATEHOUSE_ENCRYPTION_KEY: Buffer.alloc(32, 2).toString('base64') }),
    'the service lacks: "safe"': await serviceForTest({ env: { STATEHOUSE_ENCRYPTION_KEY: KEY } }),
    'without that file': await serviceForTest({
      machines: definition,
      env: { STATEHOUSE_ENCRYPTION_KEY: KEY },
    }),
  };
  for (const [cause, service] of Object.entries(services)) {
    const before = await wholeFeed(service.url);
    expect(await cliAt(service.url, 'restore', file)).toMatchObject({
      code: 4,
      stderr: expect.stringContaining(cause),
    });
    expect([(await service.get('/api/backup')).body.hold, await wholeFeed(service.url)]).toEqual([
      null,
      before,
    ]);
  }

  const [bytes, lines] = [readFileSync(file), linesOf(file)];
  const packed = (some: string[]) => gzipSync(some.join('\r\n'));
  const empty = await start();
  for (const [cause, content] of [
    ['cut short', bytes.subarray(0, -5)],
    ['cut short', packed(lines.slice(0, -1))],
    ['cut short', ''],
    ['damaged', bytes.with(bytes.length - 6, bytes.at(-6)! ^ 1)],
    ['not in gzip', lines.join('\n')],
    ['added or removed', packed(lines.toSpliced(1, 1))],
    ['follows its end', Buffer.concat([bytes, bytes])],
    ['line 2 is not', packed(lines.with(1, '{}'))],
    ['A newer release', packed(lines.with(0, lines[0]!.replace('"format":1', '"format":2')))],
  ] as const) {
    writeFileSync(file, content);
    expect(await cliAt(empty.url, 'restore', file)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining(cause),
    });
  }
  writeFileSync(file, packed(lines));
  await succeeds(empty.url, 'restore', file);
});
