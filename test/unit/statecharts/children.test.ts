import { expect, test } from 'vitest';
import { buildMachine } from '../../../src/index.js';
import { testMachine } from '../../../src/testing/index.js';
import { machineIn } from '../../support/machines/charts.js';

const PARCEL = `
name: parcel
initial: moving
states: { moving: , held: , delivered: { terminal: true }, lost: { terminal: true, failed: true }, recalled: { terminal: true } }
transitions:
  - { from: moving, event: deliver, to: delivered }
  - { from: moving, event: lose, to: lost }
  - { from: moving, event: hold, to: held }
  - { from: moving, event: recall, to: recalled }`;

const order = (onFailure = '') => `
name: order
initial: shipping
data: { signed: [] }
states:
  shipping:
    children: { machine: parcel, each: data.boxes, data: { box: item, number: index + 1 }, onEach: one, onDone: all, cancel: recall }
  shipped: { terminal: true }
  stopped:
transitions:
  - { from: shipping, event: one, set: { signed: "data.signed + [payload.data.by]" } }
  - { from: shipping, event: all, to: shipped }
  - { from: shipping, event: cancel, to: stopped }
  ${onFailure && `- { from: shipping, event: fail, ${onFailure} }`}`;

async function shipping(yaml: string, boxes = ['a', 'b', 'c'], child = machineIn(PARCEL)) {
  const orders = testMachine(machineIn(yaml));
  const parcels = orders.with(child);
  const parent = await orders.create({ id: 'o1', data: { boxes } });
  return { orders, parcels, parent, children: parcels.instances };
}

test('a state starts a child for each item, and hears of each and of the last', async () => {
  const { parent, children } = await shipping(order());
  expect(children.map(({ data }) => data)).toEqual([
    { box: 'a', number: 1 },
    { box: 'b', number: 2 },
    { box: 'c', number: 3 },
  ]);
  for (const [index, child] of children.toReversed().entries()) {
    expect(parent.state).toBe('shipping');
    await child.send('deliver', { data: { by: index } });
  }
  expect([parent.state, parent.data]).toEqual(['shipped', { boxes: ['a', 'b', 'c'], signed: [0, 1, 2] }]);
  await children[0].delete();
  expect(parent.history.at(-1)?.event).toBe('all');
});

test('an empty list is done at once, and a long one is refused', async () => {
  expect((await shipping(order(), [])).parent.state).toBe('shipped');
  await expect(shipping(order(), Array(1001).fill('a'))).rejects.toThrow('1001 children, over the limit');
});

test('leaving the state cancels those that run, and one that refuses is a problem', async () => {
  const { parent, children } = await shipping(order());
  await children[0].send('deliver', { data: { by: 'kim' } });
  await children[1].send('hold');
  await parent.send('cancel');
  expect(children.map(({ state }) => state)).toEqual(['delivered', 'held', 'recalled']);
  expect(parent.snapshot.problems).toMatchObject([
    { kind: 'message', cause: expect.stringContaining(children[1].id) },
  ]);
});

test('deleting the parent cancels them too, and its id can be used again', async () => {
  const { orders, parcels, parent, children } = await shipping(order(), ['a']);
  await parent.delete();
  expect(children[0].state).toBe('recalled');
  await orders.advance('1ms');
  expect((await orders.create({ id: 'o1', data: { boxes: ['a'] } })).problem).toBeNull();
  expect(parcels.instances).toHaveLength(2);
});

test("a failure that starts the state afresh is not followed by the old children's onDone", async () => {
  const { parent, parcels, children } = await shipping(order('to: shipping, reenter: true'), ['a']);
  await children[0].send('lose');
  expect([parent.state, parcels.instances.map(({ state }) => state)]).toEqual([
    'shipping',
    ['lost', 'moving'],
  ]);
  await parcels.instances[1].delete();
  expect(parent.history.at(-1)).toMatchObject({
    event: 'fail',
    error: expect.stringContaining('was deleted'),
  });
});

test('a failure that no row takes is a problem, until it is given up', async () => {
  const { parent, children } = await shipping(order(), ['a', 'b']);
  await children[0].send('lose');
  await children[1].send('deliver', { data: { by: 'kim' } });
  await parent.retry();
  expect([parent.state, parent.problem]).toMatchObject([
    'shipping',
    { kind: 'child', cause: expect.stringContaining('failed in "lost"') },
  ]);
  await parent.dismiss();
  expect([parent.state, parent.problem]).toEqual(['shipped', null]);
});

test('a child that cannot be created has failed', async () => {
  const managed = buildMachine({
    name: 'parcel',
    initial: 'a',
    states: { a: {} },
    transitions: [],
    managedBy: '/parcels',
  });
  expect((await shipping(order(), ['a'], managed)).parent.problem?.cause).toContain(
    'created through /parcels',
  );
  const { parent } = await shipping(order('to: stopped'), ['a', 'b'], managed);
  expect([parent.state, parent.problem]).toEqual(['stopped', null]);
});

test('a machine that starts itself comes to an end', async () => {
  const machines = testMachine(
    machineIn('name: loop\ninitial: a\nstates: { a: { children: { machine: loop } } }\ntransitions: []'),
  );
  await machines.create();
  expect(machines.instances).toHaveLength(11);
  expect(machines.instances.at(-1)?.problem?.cause).toContain('10 generations');
});

test('a migration does not lose running children', async () => {
  const { parent, children } = await shipping(order(), ['a']);
  await expect(parent.migrate(machineIn(order().replace(/children: .*/, 'stable: true')))).rejects.toThrow(
    'are running',
  );
  const moved = await parent.migrate(machineIn(order().replaceAll('shipping', 'sending')), {
    shipping: 'sending',
  });
  await children[0].send('deliver', { data: { by: 'kim' } });
  expect(moved.state).toBe('shipped');
});
