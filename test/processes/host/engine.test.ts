import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { type SmallApp, startSmallApp } from '../../support/host/small-app.js';
import { eventually } from '../../support/service.js';

const DAY = 86_400_000;
const upTo = (count: number) => Array.from({ length: count }, (_, index) => index);

let app: SmallApp;
beforeAll(async () => {
  app = await startSmallApp();
});
afterAll(() => app.stop());

async function ownApp() {
  const own = await startSmallApp();
  onTestFinished(own.stop);
  return own;
}

const finished = (id: string, on = app) =>
  eventually(async () => {
    const status = await on.call('status', id);
    expect(status.runtimeStatus).not.toBe('Running');
    return status;
  });

const holds = (key: string, items: unknown, on = app) =>
  eventually(async () => expect(await on.state(key)).toEqual(items));

describe('entities', () => {
  test('handle each signal once and in order, across batches', async () => {
    await app.call('signal', 'm~ordered', 'hold', { until: 'ordered' });
    for (const item of upTo(80)) await app.call('signal', 'm~ordered', 'add', { item });
    await app.call('open', 'ordered');
    await holds('m~ordered', upTo(80));
  });

  test('signal each other, and do not exist before a state or after destruction', async () => {
    await app.call('signal', 'sender', 'forward', { to: 'receiver', item: 'a\0 é 💥' });
    await holds('receiver', ['a\0 é 💥']);
    expect((await app.call('read', 'sender')).entityExists).toBe(false);
    await app.call('signal', 'receiver', 'remove', {});
    await eventually(async () => expect((await app.call('read', 'receiver')).entityExists).toBe(false));
  });

  test('refuse signals once too many wait, for that entity alone, and lose none that they took', async () => {
    await app.call('signal', 'flooded', 'hold', { until: 'flood' });
    const outcomes = [];
    for (const _ of upTo(11)) {
      outcomes.push(
        ...(await Promise.allSettled(
          upTo(100).map((item) => app.call('signal', 'flooded', 'add', { item })),
        )),
      );
    }
    await expect(app.call('signal', 'flooded', 'add', {})).rejects.toThrow(/StoreUnavailableError: Too many/);
    await app.call('signal', 'calm', 'add', { item: 1 });
    await holds('calm', [1]);
    await app.call('open', 'flood');
    const taken = outcomes.filter(({ status }) => status === 'fulfilled').length;
    await eventually(async () => expect(await app.state('flooded')).toHaveLength(taken));
  });

  test('that signal each other forever starve neither requests, timers nor other entities', async () => {
    const own = await ownApp();
    await own.call('signal', 'a', 'bounce', { to: 'b' });
    await own.call('signal', 'leader', 'crowd', { size: 1000 });
    await eventually(async () => expect(await own.state('c999')).toBeGreaterThan(0));
    // A client's signal does not wait for the whole crowd to have a turn.
    await own.call('note', 'overtaker');
    await eventually(async () => expect(await own.state('overtaker')).toBeLessThan(300));
    await own.call('start', [{ sleep: 10 }, { work: { name: 'w' } }, { add: 'bystander', item: 1 }]);
    await holds('bystander', [1], own);
    const bounces = await own.state('b');
    await eventually(async () => expect(await own.state('b')).toBeGreaterThan(bounces ?? 0));
    expect(await own.process().end('SIGTERM')).toBe(0);
  });

  test('consume an operation that throws, and the log says so', async () => {
    await app.call('signal', 'thrower', 'throw', {});
    await app.call('signal', 'thrower', 'add', { item: 1 });
    await holds('thrower', [1]);
    await eventually(() => expect(app.logs()).toContain('An operation of @list@thrower threw'));
  });

  test('whose function cannot run are tried again later, and hold up nothing', async () => {
    await app.call('signal', 'careless', 'misaddress', {});
    await eventually(() =>
      expect(app.logs().match(/The entity @nobody@x failed/g)?.length).toBeGreaterThan(1),
    );
    await app.call('signal', 'careless', 'add', { item: 1 });
    await holds('careless', [1]);
  });
});

describe('orchestrations', () => {
  test('run timers, activities and signals in order, each once', async () => {
    const id = await app.call('start', [
      { add: 'steps', item: 'first' },
      { sleep: 200 },
      { work: { name: 'object', result: { a: 1 } } },
      { add: 'steps', item: 'second' },
      { work: { name: 'failing', fail: 'no route to BMC' } },
      { work: { name: 'text', result: 'text' } },
      { work: { name: 'nothing' } },
      { add: 'steps', item: 'third' },
    ]);
    const status = await finished(id);
    expect(status.output).toEqual([{ a: 1 }, expect.stringContaining('no route to BMC'), 'text', null]);
    expect(Date.parse(status.lastUpdatedTime) - Date.parse(status.createdTime)).toBeGreaterThanOrEqual(200);
    await holds('steps', ['first', 'second', 'third']);
    expect((await app.call('seen')).activities).toMatchObject({ object: 1, failing: 1, text: 1, nothing: 1 });
  });

  test('fire a near timer that is set after a far one', async () => {
    const far = await app.call('start', [{ sleep: 5 * DAY }]);
    await finished(await app.call('start', [{ sleep: 20 }]));
    expect((await app.call('status', far)).runtimeStatus).toBe('Running');
  });

  test('refuse an id that is running, and overwrite one that has finished', async () => {
    const script = (item: number) => [
      { add: 'fixed', item },
      { work: { name: 'fixed', until: 'fixed', result: item } },
    ];
    await app.call('start', script(1), 'fixed');
    await expect(app.call('start', script(2), 'fixed')).rejects.toThrow('409');
    await app.call('open', 'fixed');
    await finished('fixed');
    await app.call('start', script(3), 'fixed');
    expect((await finished('fixed')).output).toEqual([3]);
    await holds('fixed', [1, 3]);
  });

  test('fail with their error, or with the name of what the host does not support', async () => {
    const thrown = await finished(await app.call('start', [{ sleep: 1 }, { throw: 'broken' }]));
    expect(thrown).toMatchObject({ runtimeStatus: 'Failed', output: 'broken' });
    const waiting = await finished(await app.call('start', [{ event: 'approval' }]));
    expect(waiting).toMatchObject({
      runtimeStatus: 'Failed',
      output: expect.stringContaining('waitForExternalEvent'),
    });
    await expect(app.call('suspend', 'x')).rejects.toThrow(/does not support .*suspend/);
    await expect(app.call('status', 'unknown')).rejects.toThrow('404');
  });

  test('are not delayed by hundreds of activities that hang', async () => {
    await Promise.all(upTo(400).map(() => app.call('start', [{ work: { name: 'hung', until: 'hung' } }])));
    expect(
      (await finished(await app.call('start', [{ work: { name: 'quick', result: 1 } }]))).output,
    ).toEqual([1]);
    expect((await app.call('seen')).activities.hung).toBe(400);
    await app.call('open', 'hung');
  });
});

test('a timer trigger never overlaps itself', async () => {
  await finished(await app.call('start', [{ sleep: 2200 }]));
  expect(await app.call('seen')).toMatchObject({ ticks: 1, overlaps: 0 });
  await app.call('open', 'tick');
  await eventually(async () => expect((await app.call('seen')).ticks).toBeGreaterThan(1));
});

test('signals, timers and running activities survive kill -9', async () => {
  const own = await ownApp();
  await own.call('signal', 'held', 'hold', { until: 'restart' });
  await own.call('signal', 'held', 'add', { item: 'signal' });
  await own.call('start', [{ work: { name: 'w', until: 'restart' } }, { add: 'worked', item: 'activity' }]);
  await eventually(async () => expect((await own.call('seen')).activities.w).toBe(1));
  await own.call('start', [{ sleep: 500 }, { add: 'timed', item: 'timer' }]);
  await own.kill();
  await own.restart();
  await own.call('open', 'restart');
  await holds('held', ['signal'], own);
  await holds('worked', ['activity'], own);
  await holds('timed', ['timer'], own);
});

test('lists page by page, and purges as Microsoft’s engine does', async () => {
  const own = await ownApp();
  async function everyPage(path: string) {
    const items = [];
    for (let token = null; ; ) {
      const page = await own.call('page', path, token);
      expect(page.items.length).toBeLessThanOrEqual(2);
      items.push(...page.items);
      token = page.token;
      if (!token) return items;
    }
  }
  const ids = async (statuses: string[]) =>
    (await own.call('statuses', statuses)).map((each) => each.instanceId);

  for (const item of upTo(5)) await own.call('start', [{ add: `k${item}`, item }], `done${item}`);
  await own.call('start', [{ sleep: DAY }], 'running');
  await own.call('start', [{ throw: 'x' }], 'failed');
  await holds('k4', [4], own);

  const entities = await everyPage('entities/list?top=2&fetchState=true');
  expect(entities.map(({ entityId, state }) => [entityId.key, state])).toEqual(
    upTo(5).map((n) => [`k${n}`, [n]]),
  );
  const later = new Date(Date.parse(entities[4].lastOperationTime) + 1).toISOString();
  expect(await everyPage(`entities/list?top=2&lastOperationTimeFrom=${later}`)).toEqual([]);
  await own.call('signal', 'k1', 'add', { item: 9 });
  await holds('k1', [1, 9], own);
  expect(await everyPage(`entities/list?top=2&lastOperationTimeFrom=${later}`)).toMatchObject([
    { entityId: { key: 'k1' } },
  ]);
  expect(await everyPage('entities/other?top=2')).toEqual([]);
  expect(await everyPage('instances?top=2&runtimeStatus=Completed,Failed')).toHaveLength(6);
  expect(await ids(['Failed'])).toEqual(['failed']);

  expect(await own.call('purge', ['Completed', 'Running'])).toEqual({ instancesDeleted: 5 });
  expect(await ids([])).toEqual(['running', 'failed', ...upTo(5).map((n) => `@list@k${n}`)]);
  expect(await own.call('purge', ['Running'])).toEqual({ instancesDeleted: 7 });
  expect(await ids([])).toEqual([]);
});
