import { fileURLToPath } from 'node:url';
import { describe, expect, test } from 'vitest';
import { useService } from '../../support/machines/bench.js';
import { all, idsUpTo, ticket } from '../../support/machines/samples.js';
import { eventually } from '../../support/service.js';

const bench = useService({
  machines: fileURLToPath(new URL('../../support/machines/vault.mjs', import.meta.url)),
});

const shipping = (url: string, hook = {}) => ({
  initial: 'booking',
  states: { booking: { hook: 'book' }, booked: { terminal: true } },
  transitions: [{ from: 'booking', event: 'ok', to: 'booked' }],
  hooks: {
    book: {
      url,
      method: 'POST',
      body: { id: 'id' },
      save: { slip: 'answer.slip' },
      onSuccess: 'ok',
      ...hook,
    },
  },
});
const metric = async (series: string) =>
  (await bench.service.get('/metrics')).text
    .split('\n')
    .find((line) => line.startsWith(`statehouse_${series}`))
    ?.split(' ')
    .at(-1);
const tally = (results) =>
  results
    .map(({ outcome }) => outcome)
    .sort()
    .join(' ');

test('problems show from the first failure, are counted and alerted on, and are retried together', async () => {
  let isUp = false;
  const carrier = bench.endpoints.add(({ body }) =>
    isUp || body.id === 't0' ? { body: { slip: 7 } } : { status: 429, body: 'busy' },
  );
  const parcels = await bench.define(
    shipping(carrier.url, { retry: { attempts: 4, delay: '1h', maxDelay: '1h' } }),
  );
  await Promise.all(idsUpTo(4).map((id) => parcels.create({ id })));
  await eventually(async () =>
    expect(await parcels.counts()).toEqual({
      counts: { booking: 3, booked: 1 },
      total: 4,
      problems: { counts: { booking: 3 }, total: 3 },
    }),
  );
  expect((await parcels.get('t1')).problem).toMatchObject({
    cause: expect.stringContaining('429'),
    attemptsLeft: 3,
    nextTry: expect.any(String),
  });
  expect(await metric(`problems{machine="${parcels.name}"}`)).toBe('3');
  for (const filter of [{}, { state: 'booking' }, { longerThan: '1ms' }])
    expect(await parcels.count({ ...filter, problem: true })).toEqual({ count: 3, complete: true });

  isUp = true;
  expect(tally(await parcels.retryAll({ dryRun: true }))).toBe('accepted accepted accepted');
  expect(carrier.calls).toHaveLength(4);
  expect(tally(await parcels.retryAll({ instances: ['t0', 't1', 'absent'] }))).toBe(
    'accepted refused skipped',
  );
  await parcels.waitFor('t1', 'booked');
  expect(tally(await parcels.retryAll())).toBe('accepted accepted');
  await eventually(async () =>
    expect(await parcels.counts()).toEqual({ counts: { booking: 0, booked: 4 }, total: 4 }),
  );
  expect(await metric(`problems{machine="${parcels.name}"}`)).toBe('0');
  expect((await all(parcels.history('t1'))).at(-1)?.details).toEqual({
    answer: { slip: 7 },
    changes: [{ field: 'slip', to: 7 }],
  });
});

test('paused hooks make no call, also after a restart, and all run once they are resumed', async () => {
  const carrier = bench.endpoints.add(() => ({ body: { slip: 1 } }));
  const parcels = await bench.define(shipping(carrier.url, { retry: { attempts: 1 } }));
  const pause = await parcels.pause('The carrier moves');
  expect(await parcels.pause('Again')).toEqual(pause);
  await Promise.all(idsUpTo(3).map((id) => parcels.create({ id })));
  await eventually(async () =>
    expect(await all(parcels.list())).toMatchObject(
      Array(3).fill({ hook: { paused: true, attempt: 1 }, problem: null }),
    ),
  );
  await bench.service.restart();
  expect((await bench.client.machines()).find(({ name }) => name === parcels.name)?.paused).toEqual(pause);
  expect(await metric(`hooks_paused{machine="${parcels.name}"}`)).toBe('1');
  // Each looks again by itself, at ever longer intervals.
  await eventually(async () => {
    for (const { hook } of await all(parcels.list()))
      expect(Date.parse(hook!.notBefore)).toBeGreaterThan(Date.now() + 5000);
  });
  expect(carrier.calls).toEqual([]);

  expect(tally(await parcels.resume())).toBe('accepted accepted accepted');
  for (const { hook } of await all(parcels.list()))
    expect(Date.parse(hook?.notBefore ?? '2000')).toBeLessThan(Date.now() + 1000);
  await Promise.all(idsUpTo(3).map((id) => parcels.waitFor(id, 'booked')));
  expect([carrier.calls.length, await parcels.resume()]).toEqual([3, []]);
});

test('a move needs a reason, which the history keeps, and is not for the machine of a product', async () => {
  const tickets = await bench.define(ticket);
  const { etag } = await tickets.create({ id: 'one' });
  await expect(tickets.move('one', 'waiting', { reason: ' ' })).rejects.toThrow('must say why');
  expect(await tickets.move('one', 'Waiting', { reason: 'Asked by phone' })).toMatchObject({
    state: 'waiting',
    deadline: expect.any(String),
  });
  await expect(tickets.move('one', 'closed', { reason: 'Late', ifMatch: etag })).rejects.toMatchObject({
    status: 412,
  });
  expect((await all(tickets.history('one'))).at(-1)).toMatchObject({
    event: 'move',
    from: 'open',
    note: 'Asked by phone',
    by: 'local',
  });
  const { uuid } = (await bench.service.post('/v1/nodes', { driver: 'fake-hardware' })).body;
  await expect(
    bench.client.machine('ironic-node').move(uuid, 'active', { reason: 'No' }),
  ).rejects.toMatchObject({ code: 'managed' });
});

test('a selection with ETags skips what has changed, or was made again, since the dry run', async () => {
  const tickets = await bench.define(ticket);
  await Promise.all(idsUpTo(3).map((id) => tickets.create({ id })));
  const instances = await tickets.deleteAll({ state: 'open', dryRun: true });
  await tickets.send('t0', 'ask');
  await tickets.delete('t1');
  await tickets.create({ id: 't1' });
  expect(tally(await tickets.deleteAll({ instances }))).toBe('accepted skipped skipped');
  expect((await all(tickets.list())).map(({ id }) => id)).toEqual(['t0', 't1']);
  await expect(tickets.deleteAll({})).rejects.toThrow('all=true');
  await expect(tickets.deleteAll({ state: 'open', instances: ['t0'] })).rejects.toThrow('not both');
  expect(await tickets.deleteAll({ instances: [] })).toEqual([]);
  expect((await tickets.counts()).total).toBe(2);
});

test('children are deleted only if asked, to any depth, and are not cancelled first', async () => {
  const undo = bench.endpoints.add();
  const level = (machine?: string) => ({
    initial: 'working',
    states: {
      working: machine ? { children: { machine, each: '[1, 2]', cancel: 'stop', onDone: 'finish' } } : {},
      undoing: { hook: 'undo' },
      over: { terminal: true },
    },
    transitions: [
      { from: 'working', event: 'stop', to: 'undoing' },
      { from: '*', event: 'finish', to: 'over' },
    ],
    hooks: { undo: { url: undo.url, method: 'POST' } },
  });
  const leaves = await bench.define(level());
  const branches = await bench.define(level(leaves.name));
  const roots = await bench.define(level(branches.name));
  const totals = () =>
    Promise.all([roots, branches, leaves].map(async (each) => (await each.counts()).total));
  await Promise.all(['a', 'b'].map((id) => roots.create({ id })));
  await eventually(async () => expect(await totals()).toEqual([2, 4, 8]));

  expect(await roots.deleteAll({ instances: ['a'], children: true, dryRun: true })).toMatchObject([
    { descendants: 6 },
  ]);
  const options = { children: true, idempotencyKey: 'once' };
  expect(await roots.delete('a', options)).toMatchObject({ descendants: 6 });
  await eventually(async () => expect(await totals()).toEqual([1, 2, 4]));
  expect([(await roots.delete('a', options)).id, undo.calls]).toEqual(['a', []]);
  await roots.delete('b');
  await eventually(() => expect(undo.calls).toHaveLength(6));
  expect(await totals()).toEqual([0, 2, 4]);
});

test('a child that refuses its deletion keeps the whole family', async () => {
  const parents = await bench.define({
    initial: 'a',
    states: { a: { children: { machine: 'locker', data: { pin: "'1234'" }, onDone: 'go' } }, b: {} },
    transitions: [{ from: 'a', event: 'go', to: 'b' }],
  });
  await parents.create({ id: 'one' });
  await eventually(async () =>
    expect((await bench.client.machine('locker').count({ parent: `${parents.name}/one` })).count).toBe(1),
  );
  await expect(parents.delete('one', { children: true })).rejects.toThrow('It is locked');
  expect((await parents.counts()).total).toBe(1);
});

describe('the details of a row', () => {
  const notes = {
    initial: 'open',
    secrets: ['card'],
    data: { count: 0 },
    states: { open: {}, checked: {} },
    events: { edit: { accepts: '*' } },
    transitions: [
      { from: 'open', event: 'edit', to: 'open', raise: 'count' },
      { from: 'open', event: 'count', to: 'open', set: { count: 'data.count + 1' } },
    ],
  };
  const detailsOf = async (machine, id) =>
    (await all<any>(machine.history(id))).map(({ details }) => details);

  test('give each event its own data and changes, mask secrets, and stay out of the feed', async () => {
    const machine = await bench.define(notes);
    await machine.create({ id: 'one', data: { to: { city: 'Oslo', zip: 1 } } });
    await machine.send('one', 'edit', { data: { to: { city: 'Bergen', zip: 1 }, card: '4111-1111-1111' } });
    expect(await detailsOf(machine, 'one')).toEqual([
      {
        changes: expect.arrayContaining([
          { field: 'count', to: 0 },
          { field: 'to', to: { city: 'Oslo', zip: 1 } },
        ]),
      },
      {
        data: { to: { city: 'Bergen', zip: 1 }, card: '******' },
        changes: [
          { field: 'to.city', from: 'Oslo', to: 'Bergen' },
          { field: 'card', to: '******' },
        ],
      },
      { changes: [{ field: 'count', from: 0, to: 1 }] },
    ]);
    const feed = await bench.service.get(`/api/feed?cursor=oldest&machine=${machine.name}`);
    expect([feed.body.items.length, /details|Bergen/.test(feed.text)]).toEqual([3, false]);
  });

  test('keep no plain text of a field that a migration makes secret', async () => {
    const machine = await bench.define({ ...notes, secrets: undefined });
    await machine.create({ id: 'one', data: { card: '4111-1111-1111' } });
    await bench.client.define(machine.name, notes);
    await machine.migrate();
    expect(await detailsOf(machine, 'one')).toEqual([undefined, undefined]);
  });

  test('are at most 4 KB', async () => {
    const machine = await bench.define(notes);
    await machine.create({ id: 'one' });
    await machine.send('one', 'edit', {
      data: Object.fromEntries(idsUpTo(50).map((name) => [name, '长'.repeat(1000)])),
    });
    const [, details] = await detailsOf(machine, 'one');
    expect(Buffer.byteLength(JSON.stringify(details))).toBeLessThanOrEqual(4096);
    expect(details).toMatchObject({ isCut: true, data: { t0: `${'长'.repeat(200)}…` } });
    expect(details.changes[0].field).toBe('t0');
  });

  test('hide what `present` hides, and text of which an action has made a secret', async () => {
    const [vaults, lockers] = [bench.client.machine('vault'), bench.client.machine('locker')];
    await Promise.all([vaults.create({ id: 'one' }), lockers.create({ id: 'one' })]);
    await vaults.send('one', 'rate', { data: { label: 'gold', points: 731 } });
    await lockers.send('one', 'lock', { data: { typed: { code: '8642' } } });
    expect((await detailsOf(vaults, 'one'))[1]).toEqual({
      data: { label: 'gold', points: '******' },
      changes: [{ field: 'label', from: '', to: 'gold' }],
    });
    expect((await detailsOf(lockers, 'one'))[1]).toEqual({
      data: { typed: '******' },
      changes: [{ field: 'pin', from: null, to: '******' }],
    });
  });
});

test('a timer that was planned is counted as fired, and only one that fails the instance as an error', async () => {
  const timed = await bench.define({
    initial: 'a',
    states: {
      a: { timeout: { after: '10ms', event: 'next' } },
      b: { timeout: { after: '10ms', event: 'fail' } },
      c: {},
    },
    transitions: [
      { from: 'a', event: 'next', to: 'b' },
      { from: 'b', event: 'fail', to: 'c' },
    ],
  });
  await timed.waitFor((await timed.create()).id, 'c');
  const of = (name, state) => metric(`${name}{machine="${timed.name}",state="${state}"`);
  await eventually(async () =>
    expect(
      await Promise.all([of('timers_fired_total', 'a'), of('errors_total', 'a'), of('errors_total', 'b')]),
    ).toEqual(['1', undefined, '1']),
  );
});
