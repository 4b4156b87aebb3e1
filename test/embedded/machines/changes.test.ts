import { describe, expect, test } from 'vitest';
import { useService } from '../../support/machines/bench.js';
import { SECRET } from '../../support/machines/endpoint.js';
import { all, idsUpTo, ticket } from '../../support/machines/samples.js';
import { eventually } from '../../support/service.js';

const bench = useService();

describe.concurrent('the feed', () => {
  test('gives each matching change once, whatever the page size', async () => {
    const tickets = await bench.define(ticket);
    for (const id of idsUpTo(5)) {
      await tickets.create({ id });
      for (const event of ['ask', 'note', 'close']) await tickets.send(id, event);
    }
    for (const limit of [1, 2, 3, 100]) {
      const seen: string[] = [];
      for (let page = { cursor: 'oldest', more: true }; page.more; ) {
        const { items, ...rest } = await bench.client.feed({
          machine: tickets.name,
          state: 'Waiting',
          cursor: page.cursor,
          limit,
        });
        expect(items.length).toBeLessThanOrEqual(limit);
        seen.push(...items.map(({ id, event }) => `${id} ${event}`));
        page = rest;
      }
      expect(seen).toEqual(idsUpTo(5).map((id) => `${id} ask`));
    }
  });

  test('holds a request until a change matches', async () => {
    const tickets = await bench.define(ticket);
    const { cursor } = await bench.client.feed({ cursor: 'now' });
    const held = bench.client.feed({ cursor, machine: tickets.name, id: 'two', timeout: 60 });
    await tickets.create({ id: 'one' });
    await tickets.create({ id: 'two' });
    expect((await held).items).toMatchObject([{ id: 'two', event: 'create', from: null, to: 'open' }]);
  });

  test('tells a reused id from the instance that had it', async () => {
    const tickets = await bench.define(ticket);
    await tickets.create({ id: 'one' });
    await tickets.delete('one');
    await tickets.create({ id: 'one' });
    const changes = (
      await all(bench.client.watch({ machine: tickets.name, cursor: 'oldest', follow: false }))
    ).flatMap(({ items }) => items);
    expect(changes.map(({ version }) => version)).toEqual([1, 2, 1]);
    expect(new Set(changes.map(({ changeId }) => changeId)).size).toBe(3);
  });

  test.each([
    ['cursor=nonsense', 400],
    ['machine=nobody', 404],
    ['state=nowhere', 400],
    ['limit=0', 400],
    ['after=3', 400],
  ])('refuses %s', async (query, status) =>
    expect((await bench.service.get(`/api/feed?${query}`)).status).toBe(status),
  );
});

describe.concurrent('a subscription', () => {
  async function subscribed(handler?: Parameters<typeof bench.endpoints.add>[0], settings = {}) {
    const tickets = await bench.define(ticket);
    const endpoint = bench.endpoints.add(handler);
    const id = tickets.name;
    await bench.client.subscribe(id, { url: endpoint.url, secret: SECRET, machines: [id], ...settings });
    const status = async () => (await bench.client.subscription(id)).status;
    return { tickets, id, status, ...endpoint };
  }

  test('delivers signed CloudEvents', async () => {
    const { tickets, calls, received } = await subscribed(undefined, {
      headers: { 'X-Key': 'header-secret' },
    });
    await tickets.create({ id: '票-1' });
    await tickets.send('票-1', 'note');
    await tickets.send('票-1', 'ask');
    await tickets.delete('票-1');
    await eventually(() => expect(received()).toHaveLength(4));
    expect(received().map(({ type }) => type.split('.')[2])).toEqual([
      'created',
      'updated',
      'transitioned',
      'deleted',
    ]);
    expect(calls[2]).toMatchObject({
      signed: true,
      headers: { 'content-type': 'application/cloudevents+json; charset=utf-8', 'x-key': 'header-secret' },
      body: {
        specversion: '1.0',
        source: `/api/machines/${tickets.name}`,
        subject: '票-1',
        data: { from: 'open', to: 'waiting' },
      },
    });
    const everything = `${await bench.service.storedBytes()}${bench.service.logs()}${(await bench.service.get('/api/subscriptions')).text}`;
    for (const secret of ['header-secret', SECRET.slice(6)]) expect(everything).not.toContain(secret);
  });

  test('keeps each instance in order over failures and many pages, and repeats nothing that was received', async () => {
    const { tickets, id, received, status } = await subscribed((_, earlier) => ({
      status: [7, 150, 230].includes(earlier.length) ? 500 : 200,
    }));
    await bench.client.pauseSubscription(id);
    await Promise.all(
      idsUpTo(50).map(async (instance) => {
        await tickets.create({ id: instance });
        for (const event of ['ask', 'answer', 'ask', 'close']) await tickets.send(instance, event);
      }),
    );
    expect(received()).toEqual([]);
    await bench.client.resumeSubscription(id);
    await eventually(async () => expect(await status()).toMatchObject({ state: 'active', delivered: 250 }));
    for (const instance of idsUpTo(50))
      expect(received().flatMap(({ data }) => (data.id === instance ? [data.version] : []))).toEqual([
        1, 2, 3, 4, 5,
      ]);
  });

  test('that hangs delays neither events nor other subscribers', async () => {
    const { tickets, calls } = await subscribed(() => new Promise(() => {}));
    const other = bench.endpoints.add();
    await bench.client.subscribe('beside-a-hung-one', {
      url: other.url,
      secret: SECRET,
      machines: [tickets.name],
    });
    await tickets.create({ id: 'one' });
    await eventually(() => expect(calls).not.toEqual([]));
    await tickets.send('one', 'close');
    await eventually(() => expect(other.received()).toHaveLength(2));
  });

  test('is paused by 410, and goes on from there at a new address', async () => {
    const { tickets, id, status } = await subscribed(() => ({ status: 410 }));
    await tickets.create({ id: 'one' });
    await eventually(async () =>
      expect(await status()).toMatchObject({ state: 'paused', lastError: 'The subscriber answered 410' }),
    );
    const moved = bench.endpoints.add();
    await bench.client.subscribe(id, { ...(await bench.client.subscription(id)), url: moved.url });
    await bench.client.resumeSubscription(id);
    await eventually(() => expect(moved.calls).toMatchObject([{ signed: true, body: { subject: 'one' } }]));
  });

  test('can replay the past, and hears nothing of subscriptions', async () => {
    const tickets = await bench.define(ticket);
    await tickets.create({ id: 'earlier' });
    const { url, received } = bench.endpoints.add();
    await bench.client.subscribe('everything', { url, secret: SECRET, cursor: 'oldest' });
    await tickets.create({ id: 'later' });
    const own = () => received().filter(({ data }) => data.machine === tickets.name);
    await eventually(() =>
      expect(
        own()
          .map(({ subject }) => subject)
          .sort(),
      ).toEqual(['earlier', 'later']),
    );
    expect(received().filter(({ source }) => source.includes('subscription'))).toEqual([]);
    await bench.client.unsubscribe('everything');
    await expect(bench.client.subscription('everything')).rejects.toMatchObject({ status: 404 });
  });

  test('that is put several times at once is made once', async () => {
    const body = {
      url: bench.endpoints.add().url,
      secret: SECRET,
      machines: [(await bench.define(ticket)).name],
    };
    const answers = await Promise.all(
      [1, 2, 3].map(() => bench.service.put('/api/subscriptions/raced', body)),
    );
    expect(answers.map(({ status }) => status).sort()).toEqual([200, 200, 201]);
  });

  test('with bad settings is refused, and the machine API is no way round that', async () => {
    const good = { url: bench.endpoints.add().url, secret: SECRET };
    const faults = [
      { url: 'ftp://localhost' },
      { secret: 'short' },
      { secret: undefined },
      { cursor: 'x' },
      { states: ['nowhere'] },
      { headers: { Host: 'x' } },
      { headers: { A: 'a\nb' } },
      { machine: 'x' },
    ];
    for (const fault of faults)
      expect((await bench.service.put('/api/subscriptions/bad', { ...good, ...fault })).status).toBe(400);
    const { id } = await subscribed();
    const instances = '/api/machines/statehouse-subscription/instances';
    expect((await bench.service.post(instances, {})).status).toBe(409);
    expect((await bench.service.post(`${instances}/${id}/events`, { event: 'pause' })).status).toBe(409);
  });
});

test('a watch goes on over a restart', async () => {
  const tickets = await bench.define(ticket);
  let interruptions = 0;
  const pages = bench.client.watch({ machine: tickets.name, onInterruption: () => interruptions++ });
  await pages.next();
  const next = pages.next();
  await bench.service.kill();
  await eventually(() => expect(interruptions).toBe(1));
  await bench.service.restart();
  await tickets.create({ id: 'one' });
  expect((await next).value.items).toMatchObject([{ id: 'one' }]);
});
