import { expect, test } from 'vitest';
import { useService } from '../../support/machines/bench.js';
import { all } from '../../support/machines/samples.js';
import { eventually } from '../../support/service.js';

const bench = useService();

const chart = (pick: string, invoice: string, undo = pick) => `
initial: working
states:
  working:
    parallel: true
    onDone: ship
    timers: { remind: { every: 1h, event: nudge } }
    states:
      packing: { initial: picking, states: { picking: { hook: pick, defer: amend }, packed: { terminal: true } } }
      billing: { initial: invoicing, states: { invoicing: { hook: invoice }, waiting: , billed: { terminal: true } } }
  undoing: { hook: undo }
  shipped: { terminal: true }
  undone: { terminal: true }
events: { amend: { accepts: { address: string } } }
transitions:
  - { from: picking, event: ok, to: packed }
  - { from: invoicing, event: ok, to: waiting }
  - { from: waiting, event: pay, to: billed, guard: payload.cents == 100 }
  - { from: waiting, event: pay, to: waiting }
  - { from: "*", event: [amend, nudge] }
  - { from: working, event: ship, to: shipped }
  - { from: working, event: cancel, to: undoing }
  - { from: undoing, event: ok, to: undone }
hooks:
  pick: { url: "${pick}", method: POST, save: { box: answer.id }, onSuccess: ok }
  invoice: { url: "${invoice}", method: POST, save: { bill: answer.id }, onSuccess: ok }
  undo: { url: "${undo}", body: [data.box, data.bill], onSuccess: ok }`;

/** An endpoint that answers once it is let go. */
function held(id: string) {
  let release!: () => void;
  const released = new Promise<void>((resolve) => (release = resolve));
  return { ...bench.endpoints.add(() => released.then(() => ({ body: { id } }))), release };
}

test.concurrent('regions call at once, and the API shows, filters, counts and waits for any active state', async () => {
  const [pick, invoice] = [held('b1'), held('i1')];
  const machine = await bench.define(chart(pick.url, invoice.url));
  const { cursor } = await bench.client.feed({ cursor: 'now' });
  expect(await machine.create({ id: 'o1' })).toMatchObject({
    state: 'working',
    active: ['picking', 'invoicing'],
    hooks: [
      { name: 'pick', state: 'picking' },
      { name: 'invoice', state: 'invoicing' },
    ],
    timers: [{ name: 'remind', state: 'working' }],
    allowedEvents: expect.arrayContaining(['amend', 'cancel', 'ok']),
  });
  await eventually(() => expect([pick.calls.length, invoice.calls.length]).toEqual([1, 1]));

  const path = `/api/machines/${machine.name}/instances/o1`;
  const deferred = await bench.service.post(`${path}/events`, { event: 'amend', data: { address: 'first' } });
  expect([deferred.status, deferred.body.status, deferred.body.data]).toEqual([202, 'deferred', {}]);
  expect((await machine.send('o1', 'amend', { data: { address: 'second' } })).deferred).toHaveLength(2);
  expect((await bench.service.post(`${path}/events`, { event: 'amend', data: { address: 5 } })).status).toBe(
    400,
  );

  invoice.release();
  expect((await machine.waitFor('o1', 'waiting')).active).toEqual(['picking', 'waiting']);
  expect((await machine.waitFor('o1', 'Packing')).state).toBe('working');
  for (const [state, count] of [
    ['working', 1],
    ['billing', 1],
    ['picking,waiting', 1],
    ['invoicing', 0],
  ] as const)
    expect(await all(machine.list({ state })), state).toHaveLength(count);
  expect(await machine.counts()).toMatchObject({
    total: 1,
    counts: { working: 1, packing: 1, picking: 1, waiting: 1, invoicing: 0 },
  });
  const failing = await bench.service.post(`${path}/events`, { event: 'pay' });
  expect([failing.status, failing.body.detail]).toEqual([
    422,
    expect.stringContaining('"payload.cents == 100" failed'),
  ]);
  expect(await machine.sendAll('pay', { state: 'waiting', data: { cents: 100 } })).toMatchObject([
    { outcome: 'accepted' },
  ]);

  pick.release();
  const shipped = await machine.waitFor('o1', 'shipped');
  // The join came first, so the instance ended with its deferred events unheard.
  expect(shipped).toMatchObject({
    data: { box: 'b1', bill: 'i1' },
    timers: [],
    problem: { kind: 'deferred', others: 1 },
  });
  const { items } = await bench.client.feed({ machine: machine.name, state: ['billing', 'packed'], cursor });
  expect(items.map(({ event, active }) => [event, active])).toEqual([
    ['create', ['picking', 'invoicing']],
    ['ok', ['packed', 'billed']],
  ]);
});

test.concurrent("a hook outside the regions waits for each region's superseded call", async () => {
  const [pick, invoice, undo] = [held('b1'), held('i1'), bench.endpoints.add()];
  const machine = await bench.define(chart(pick.url, invoice.url, undo.url));
  await machine.create({ id: 'o1' });
  await eventually(() => expect([pick.calls.length, invoice.calls.length]).toEqual([1, 1]));
  await machine.send('o1', 'cancel');
  pick.release();
  await eventually(async () => expect((await machine.get('o1')).data).toEqual({ box: 'b1' }));
  invoice.release();
  await machine.waitFor('o1', 'undone');
  expect(undo.received()).toEqual([['b1', 'i1']]);
});

test.concurrent('a state waits for its children', async () => {
  const child = await bench.define(`
initial: packing
states: { packing: { timers: { soon: { after: 100ms, event: pack } } }, packed: { terminal: true } }
transitions: [{ from: packing, event: pack, to: packed, set: { grams: data.item * 100 } }]`);
  const parent = await bench.define(`
initial: shipping
data: { grams: 0 }
states: { shipping: { children: { machine: ${child.name}, each: data.boxes, onEach: one, onDone: all } }, shipped: { terminal: true } }
transitions:
  - { from: shipping, event: one, set: { grams: data.grams + payload.data.grams } }
  - { from: shipping, event: all, to: shipped }`);
  expect((await parent.create({ id: 'o1', data: { boxes: [1, 2, 3] } })).children).toMatchObject([
    { count: 3, running: 3 },
  ]);
  expect((await parent.waitFor('o1', 'shipped')).data).toEqual({ boxes: [1, 2, 3], grams: 600 });
  expect(await all(child.list({ parent: `${parent.name}/o1` }))).toHaveLength(3);
});

test.concurrent('what GET gives means the same, and any change of a guard or of their order is a new version', async () => {
  const yaml = chart('https://example.com/{{ data.a }}?key=hidden&n={{ id }}', 'https://example.com');
  const machine = await bench.define(yaml);
  const shown = await machine.definition();
  expect(shown.hooks?.pick.url).toBe('https://example.com/{{ data.a }}?key=******&n={{ id }}');
  const changes = async (definition: object | string) =>
    (await bench.client.define(machine.name, definition)).changed;
  expect(await changes(shown)).toBe(false);
  expect(
    await changes({ ...shown, transitions: [...shown.transitions.slice(1), shown.transitions[0]] }),
  ).toBe(false);
  const guarded = (...limits: number[]) => ({
    ...shown,
    transitions: [
      ...shown.transitions,
      ...limits.map((limit) => ({ from: 'undoing', event: 'go', to: 'undone', guard: `data.n > ${limit}` })),
    ],
  });
  for (const limits of [
    [1, 2],
    [2, 1],
    [2, 3],
  ])
    expect(await changes(guarded(...limits))).toBe(true);
});
