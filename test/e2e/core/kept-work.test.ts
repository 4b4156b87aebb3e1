import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { describe, expect, test } from 'vitest';
import { instanceOn, order } from '../../support/core/orders.js';
import { useService } from '../../support/machines/bench.js';
import { idsUpTo } from '../../support/machines/samples.js';
import { eventually } from '../../support/service.js';

const bench = useService({
  machines: fileURLToPath(new URL('../../support/core/shop.mjs', import.meta.url)),
});

async function made(machine: string, id: string, data?: object) {
  const instance = instanceOn(bench.service, machine, id);
  expect((await instance.create(data)).status).toBe(201);
  return instance;
}

describe.concurrent('a message that does not take effect', () => {
  test.each([
    ['refused', { data: { refuse: true } }, 'Not today'],
    ['unknown', { machine: 'misspelt' }, 'no machine "misspelt"'],
  ])('is a problem of the parent whose spawn was %s', async (id, fields, cause) => {
    const parent = await made('sender', id);
    await parent.send('spawn', { ids: [id], ...fields });
    await parent.until(({ problem }) =>
      expect(problem).toMatchObject({ kind: 'message', cause: expect.stringContaining(cause) }),
    );
    expect((await parent.post('dismiss')).body.problem).toBeNull();
    expect((await parent.history()).slice(2).map(({ event }) => event)).toEqual(['undelivered', 'dismiss']);
  });

  test("is a problem if the child's id is another parent's, or a finished child's", async () => {
    const [first, second] = [await made('sender', 'first'), await made('sender', 'second')];
    const child = instanceOn(bench.service, 'inbox', 'shared');
    await first.send('spawn', { ids: ['shared', 'shared'] });
    await first.send('tell', { id: 'shared' });
    await child.until(({ data }) => expect(data.heard).toBe(1));
    await second.send('spawn', { ids: ['shared'] });
    await second.until(({ problem }) => expect(problem.cause).toContain('not by a child of this instance'));

    await child.send('close');
    await first.send('spawn', { ids: ['shared'] });
    await first.until(({ problem }) =>
      expect(problem).toMatchObject({ cause: expect.stringContaining('has ended'), others: 0 }),
    );
  });

  test('is sent again by `retry`', async () => {
    const sender = await made('sender', 'early');
    await sender.send('tell', { id: 'late' });
    await sender.until(({ problem }) => expect(problem.cause).toContain('no instance "late"'));
    const late = await made('inbox', 'late');
    expect((await sender.post('retry')).body.problem).toBeNull();
    await late.until(({ data }) => expect(data).toEqual({ heard: 1 }));
  });

  test('does not wedge a receiver whose sealNested throws', async () => {
    const [sender, receiver] = [await made('sender', 'wedger'), await made('inbox', 'wedged')];
    await sender.send('tell', { id: 'wedged', event: 'nested' });
    await sender.until(({ problem }) => expect(problem.cause).toContain('sealNested'));
    expect((await receiver.send('nested', {})).status).toBe(422);
    expect((await receiver.send('close')).body.state).toBe('closed');
  });

  test("never reaches a parent's successor, which has none of its children", async () => {
    const parent = await made('sender', 'reborn');
    await parent.send('spawn', { machine: 'sender', ids: ['orphan'] });
    const orphan = instanceOn(bench.service, 'sender', 'orphan');
    await orphan.until(({ id }) => expect(id).toBe('orphan'));
    await bench.service.delete(parent.path);
    await parent.create();
    for (const path of [`${parent.path}/children`, '/api/machines/sender/instances?parent=sender/reborn'])
      expect((await bench.service.get(path)).body.items).toEqual([]);
    expect(
      (await bench.service.get('/dashboard/api/machines/sender/instances/reborn/family?among=sender')).body,
    ).toEqual([]);
    await orphan.send('report');
    await orphan.until(({ problem }) => expect(problem.cause).toContain('another has the id'));
    expect((await parent.show()).data).toEqual({});
  });
});

describe.concurrent('a request', () => {
  test('with If-Match is refused after a quiet change, and by a later instance with the id', async () => {
    const one = await made('inbox', 'matched');
    const status = async (etag: string) => (await one.send('beat', {}, { 'If-Match': etag })).status;
    const { headers } = await one.send('beat', { n: 1 });
    expect([await status('"1"'), await status(headers.get('etag')!)]).toEqual([412, 200]);
    await bench.service.delete(one.path);
    const { etag } = (await one.create()).body;
    expect([await status('"1"'), await status(etag)]).toEqual([412, 200]);
  });

  test('that reuses a key with another secret gets 422, even if it would not wait', async () => {
    const one = await made('inbox', 'rekeyed');
    const status = async (password: string, headers = {}) =>
      (await one.send('rekey', { password }, { 'Idempotency-Key': 'k', ...headers })).status;
    expect([await status('first'), await status('first'), await status('second')]).toEqual([200, 200, 422]);
    expect(await status('second', { Prefer: 'respond-async' })).toBe(422);
  });

  test('that was never made is not queued', async () => {
    const [one, other] = [await made('inbox', 'asked'), await made('inbox', 'unasked')];
    const { requestId } = (await one.send('beat', {}, { Prefer: 'respond-async' })).body;
    const status = async (path: string, id: string) =>
      (await bench.service.get(`${path}/requests/${id}`)).status;
    expect([await status(one.path, 'made-up'), await status(other.path, requestId)]).toEqual([404, 404]);
    await eventually(async () => expect(await status(one.path, requestId)).toBe(200));
  });

  test('that is repeated gets its first answer for a large instance, and no data once that is deleted', async () => {
    const large = 'x'.repeat(100_000);
    const one = await made('inbox', 'large', { large, n: 0 });
    const send = async () => (await one.send('beat', { n: 1 }, { 'Idempotency-Key': 'k' })).body;
    const first = await send();
    await one.send('beat', { n: 2 });
    expect([first.data, await send()]).toEqual([{ large, n: 1 }, first]);
    expect((await bench.service.delete(one.path)).body.data).toEqual({ large, n: 2 });
    expect(await send()).toMatchObject({ version: first.version, data: null });
  });

  test('for a list is answered although `present` throws for one instance', async () => {
    await made('inbox', 'unshowable', { unshowable: true });
    const { items } = (await bench.service.get('/api/machines/inbox/instances')).body;
    expect(items.find(({ id }) => id === 'unshowable')).toMatchObject({
      data: null,
      problem: { kind: 'present' },
    });
  });

  test('may add fields, and change only those that its event accepts', async () => {
    const { name } = await bench.define(order(bench.endpoints.add().url));
    const one = await made(name, 'one', { amount: 5, address: { city: 'Oslo' }, note: null });
    expect((await one.send('cancel', { amount: 5000 })).body.detail).toContain('may not change "amount"');
    expect((await one.send('amend', { address: 'x', amount: '5' })).status).toBe(409);
    const fields = { amount: 5, address: { city: 'Bergen' }, note: 'n', added: 1 };
    expect((await one.send('amend', fields)).body.data).toEqual(fields);
  });

  test('to delete a machine and one to create its instance never both succeed', async () => {
    for (let round = 0; round < 10; round++) {
      const { name } = await bench.define(order(bench.endpoints.origin));
      const remove = () => bench.service.delete(`/api/machines/${name}`);
      const answers = await Promise.all([
        instanceOn(bench.service, name, 'one').create(),
        sleep(round * 2).then(remove),
      ]);
      expect(['201,409', '404,200']).toContain(answers.map(({ status }) => status).join());
    }
  });
});

test('an event that comes after its deadline loses, though the alarm is still on its way', async () => {
  const all = await Promise.all(idsUpTo(40).map((id) => made('inbox', id, { patience: 10_000 })));
  const { deadline } = await all.at(-1)!.show();
  await bench.service.kill();
  await sleep(Date.parse(deadline) + 2000 - Date.now());
  await bench.service.restart();
  const answers = await Promise.all(all.map((each) => each.send('close')));
  expect(answers.map(({ body }) => [body.status, body.state])).toEqual(all.map(() => [409, 'closed']));
});

test('work for a state that the code has lost is kept, until a migration names its successor', async () => {
  const [sender, lost] = [await made('sender', 'patient'), await made('inbox', 'lost')];
  const { deadline } = await lost.show();
  await bench.service.restart({ SHOP_RELEASE: 'renamed' });
  expect((await lost.send('beat')).body).toMatchObject({
    status: 503,
    detail: expect.stringContaining('--map'),
  });
  await sender.send('tell', { id: 'lost', count: 120, pad: 'x'.repeat(500) });
  await lost.until(({ problem }) =>
    expect(problem).toMatchObject({ kind: 'parked', cause: expect.stringContaining('no state "open"') }),
  );

  const inboxes = bench.client.machine('inbox');
  expect((await inboxes.migrate({ dryRun: true })).unmapped).toEqual(['open']);
  expect((await inboxes.migrate({ states: { open: 'listening' } })).failed).toEqual([]);
  await lost.until((shown) =>
    expect(shown).toMatchObject({ state: 'listening', data: { heard: 120 }, problem: null, deadline }),
  );
  expect((await lost.show()).data).toEqual({ heard: 120 });
});

test('a superseded call that a crash cuts off is a problem, since nobody knows its answer', async () => {
  const charge = bench.endpoints.add(() => new Promise(() => {}));
  const one = await made((await bench.define(order(charge.url, bench.endpoints.add().url))).name, 'one');
  await one.send('pay');
  await eventually(() => expect(charge.calls).toHaveLength(1));
  await one.send('cancel');
  await bench.service.kill();
  await bench.service.restart();
  await one.until((shown) =>
    expect(shown).toMatchObject({ state: 'refunded', problem: { kind: 'answer', hook: 'charge' } }),
  );
  expect([(await one.post('retry')).status, (await one.show()).problem.kind, charge.calls.length]).toEqual([
    409,
    'answer',
    1,
  ]);
});
