import { describe, expect, test } from 'vitest';
import { defineMachine, done, start, step } from '../../../src/index.js';
import { testMachine } from '../../../src/testing/index.js';
import { faultsIn, machineIn, started, warningsIn } from '../../support/machines/charts.js';

const HOOK = 'hooks: { work: { url: "https://example.com", method: POST } }';
const events = ({ history }) => history.map(({ event }) => event);

describe('guarded rows', () => {
  const yaml = `
initial: open
states:
  open: { initial: placed, states: { placed: } }
  review:
  charging:
  refused:
events: { pay: { accepts: { amount: number } } }
transitions:
  - { from: placed, event: pay, to: review, guard: data.amount > 1000 }
  - { from: placed, event: pay, to: charging, guard: data.amount > 0 }
  - { from: open, event: pay, to: refused, guard: data.amount < 0 }`;

  test.each([
    [5000, 'review'],
    [5, 'charging'],
    [-1, 'refused'],
  ])('are tried in order, and then the parent: %d', async (amount, state) => {
    const { instance } = await started(yaml, { amount });
    await instance.send('pay');
    expect(instance.state).toBe(state);
  });

  test('see an accepted field, so that it cannot slip past them', async () => {
    const { instance } = await started(yaml, { amount: 5 });
    await instance.send('pay', { data: { amount: 5000 } });
    expect(instance.state).toBe('review');
  });

  test('refuse by name when none passes, and keep nothing of the event', async () => {
    const { instance } = await started(yaml, { amount: 5 });
    await expect(instance.send('pay', { data: { amount: 0, note: 'x' } })).rejects.toMatchObject({
      code: 'guard',
      message: expect.stringContaining('data.amount > 1000'),
    });
    await expect(instance.send('pay', { data: { amount: '9' } })).rejects.toThrow('amount: must be a number');
    expect(instance.data).toEqual({ amount: 5 });
  });
});

describe("a caller's fields", () => {
  const yaml = `
initial: a
data: { total: 0 }
states: { a: }
events: { bid: { accepts: [best] } }
transitions:
  - { from: a, event: add, set: { total: data.total + payload.amount, last: data.total } }
  - { from: a, event: bid, to: a, guard: payload.best > data.best }
  - { from: a, event: check, to: a, guard: payload.limit <= data.limit || has(data.vip) }
  - { from: a, event: note, to: a }`;

  test('may not be among those that the machine names', async () => {
    const { instance } = await started(yaml);
    for (const data of [{ vip: true }, { last: 1 }, { total: 1 }])
      await expect(instance.send('note', { data })).rejects.toThrow(/accepts/);
    await instance.send('note', { data: { total: 0, colour: 'red' } });
    expect(instance.data).toEqual({ total: 0, colour: 'red' });
  });

  test('are only arguments where the row reads them', async () => {
    const { instance } = await started(yaml, { limit: 10, best: 3 });
    await instance.send('add', { data: { amount: 5 } });
    await instance.send('add', { data: { amount: 2 } });
    await instance.send('check', { data: { limit: 4 } });
    await instance.send('bid', { data: { best: 4 } });
    await expect(instance.send('bid', { data: { best: 4 } })).rejects.toMatchObject({ code: 'guard' });
    expect(instance.data).toEqual({ total: 7, last: 5, limit: 10, best: 4 });
  });
});

test('a row from "*" loses to a deeper one, is not repeated by its own target, and leaves no ended instance', async () => {
  const { instance, machines } = await started(`
initial: a
states: { a: , b: , refunding: { hook: work }, over: { terminal: true } }
transitions:
  - { from: "*", event: cancel, to: refunding }
  - { from: a, event: cancel, to: b }
  - { from: refunding, event: done, to: over }
${HOOK}`);
  await instance.send('cancel');
  expect(instance.state).toBe('b');
  await instance.send('cancel');
  const { hook } = instance.snapshot;
  await instance.send('cancel');
  expect(instance.snapshot.hook).toEqual(hook);
  await instance.answerHook(done('done'));
  expect(machines.calls).toHaveLength(1);
  await expect(instance.send('cancel')).rejects.toThrow('allows no events');
});

test('eventless rows come before raised events, follow any change of the data, and cannot loop', async () => {
  const { instance } = await started(`
initial: a
data: { n: 0 }
states: { a: , full: { enter: { raise: ring } }, rung: , spinning: , again: }
transitions:
  - { from: a, event: add, set: { n: data.n + 1 }, raise: ring }
  - { from: a, to: full, guard: data.n >= 2 }
  - { from: full, event: ring, to: rung }
  - { from: rung, event: spin, to: spinning }
  - { from: spinning, to: again }
  - { from: again, to: spinning }`);
  await instance.send('add');
  await instance.send('add');
  expect(events(instance)).toEqual(['create', 'add', 'ring', 'add', 'always', 'ring', 'ring']);
  expect(instance.history.at(-1)?.note).toBe('No row took it');
  await expect(instance.send('spin')).rejects.toThrow(/more than 100 events/);
  expect(instance.state).toBe('rung');
});

describe('deferred events', () => {
  const yaml = `
initial: busy
data: { log: [] }
states: { busy: { defer: [amend, cancel] }, idle: , cancelled: }
events: { amend: { accepts: [address] } }
transitions:
  - { from: busy, event: finish, to: idle }
  - { from: idle, event: amend, guard: size(data.address) > 1, set: { log: "data.log + [data.address]" } }
  - { from: "*", event: cancel, to: cancelled }`;

  test('wait untouched, replay in order, and become a problem if refused', async () => {
    const { instance } = await started(yaml);
    for (const address of ['first', 'x', 'third']) await instance.send('amend', { data: { address } });
    await instance.send('cancel');
    expect([instance.state, instance.data, instance.deferred]).toEqual([
      'busy',
      { log: [] },
      ['amend', 'amend', 'amend', 'cancel'],
    ]);
    await instance.send('finish');
    expect([instance.state, instance.data, instance.deferred]).toEqual([
      'cancelled',
      { log: ['first', 'third'], address: 'third' },
      [],
    ]);
    expect(instance.problem).toMatchObject({
      kind: 'deferred',
      cause: expect.stringContaining('"amend" was refused'),
    });
    await instance.retry();
    expect(instance.problem?.cause).toContain('not allowed');
    await instance.dismiss();
    expect(instance.problem).toBeNull();
  });

  test('are limited in number and in size', async () => {
    const { instance, machines } = await started(yaml);
    for (let count = 0; count < 100; count++) await instance.send('cancel');
    await expect(instance.send('cancel')).rejects.toMatchObject({ code: 'too-many-deferred' });
    const other = await machines.create();
    const data = { address: 'é'.repeat(70_000) };
    await other.send('amend', { data });
    await expect(other.send('amend', { data })).rejects.toMatchObject({ code: 'too-many-deferred' });
  });

  test('that cannot be stored do not hold up the event that lets them through', async () => {
    const { instance } = await started(yaml);
    await instance.send('amend', { data: { address: 'x'.repeat(200_000) } });
    await instance.send('finish');
    expect([instance.state, instance.data]).toEqual(['idle', { log: [] }]);
    expect(instance.problem?.cause).toContain('over the limit');
  });

  test('are replayed by the pure core too', () => {
    const machine = machineIn(yaml);
    const waiting: any = step(machine, (start(machine, {}, 0) as any).snapshot, 'cancel', 1);
    expect(waiting.isDeferred).toBe(true);
    expect(step(machine, waiting.snapshot, 'finish', 2)).toMatchObject({ snapshot: { state: 'cancelled' } });
  });
});

test("an expression that fails on a hook's event is a problem, and never the hook's failure", async () => {
  const yaml = (fee: string) => `
initial: charging
states: { charging: { hook: work }, paid: , again: }
transitions:
  - { from: charging, event: paid, to: paid, set: { seen: "true", total: data.amount + ${fee} } }
  - { from: charging, event: fail, to: again }
${HOOK}`;
  const { instance } = await started(
    yaml('data.fee'),
    { amount: 5 },
    { work: () => done('paid', { paymentId: 'p1' }) },
  );
  expect([instance.state, instance.hook, instance.data]).toEqual([
    'charging',
    null,
    { amount: 5, paymentId: 'p1' },
  ]);
  expect(instance.problem?.cause).toContain('"data.amount + data.fee" failed');
  await instance.retry();
  expect(instance.snapshot.problems).toHaveLength(1);
  const mended = await instance.migrate(machineIn(yaml('1')));
  await mended.retry();
  expect([mended.state, mended.problem, mended.data]).toMatchObject(['paid', null, { total: 6 }]);
});

test('code has the same fields, with functions for expressions', async () => {
  const machine = defineMachine({
    name: 'coded',
    initial: 'a',
    data: { tries: 0, address: '', label: '' },
    states: { a: { exit: { set: { label: 'left' } } }, b: { enter: { raise: 'next' } }, c: {}, d: {} },
    events: { go: { accepts: { address: 'string' } }, next: {} },
    transitions: [
      { from: 'a', event: 'go', to: 'd', guard: (s) => s.data.address === '' },
      { from: '*', event: 'go', to: 'b', set: { tries: (s) => s.data.tries + 1 } },
      { from: 'b', event: 'next', to: 'c' },
      { from: 'c', to: 'd', guard: (s) => s.isIn('c') && s.data.tries > 1 },
    ],
  });
  const instance = await testMachine(machine).create();
  await instance.send('go', { data: { address: 'here' } });
  expect([instance.state, instance.data]).toEqual(['c', { tries: 1, address: 'here', label: 'left' }]);
  await instance.send('go');
  expect(instance.state).toBe('d');
});

test('a row that cannot work is a fault', () => {
  expect(
    faultsIn(`initial: a
states: { a: { defer: [amnd] }, b: }
events: { go: { accepts: { n: numbr } } }
transitions:
  - { from: a, event: go, to: b }
  - { from: a, event: go, to: b, guard: "true" }
  - { from: b, event: go }
  - { from: b, to: [a, b] }
  - { from: b, event: x, to: a, raise: { event: y, after: 5 } }`).map((fault) =>
      fault.replace(/^\S+ /, '').slice(0, 36),
    ),
  ).toEqual([
    'no transition handles "amnd"',
    'must be one of string, number, integ',
    '"a" already has a row for "go"; set ',
    'is missing: give a name or a list of',
    'a row with no event has nobody to pi',
    'no transition handles "y"',
    '"5" is not a duration with a unit, s',
  ]);
});

describe('a slip in the name of a field', () => {
  const yaml = `
initial: refunding
secrets: [crad]
states: { refunding: { hook: refund }, over: { stable: true, hook: charge } }
events: { amend: { accepts: [dueDate] }, refunded: { internal: true } }
transitions: [{ from: refunding, event: refunded, to: over }, { from: "*", event: amend }, { from: over, event: again, to: refunding }]
hooks:
  charge: { url: "https://example.com", body: data.card, save: { paymentId: answer.id } }
  refund: { url: "https://example.com", method: POST, when: has(data.paymentID), onSuccess: refunded, onStatus: { 202: refunded } }`;

  test('is refused in a request', async () => {
    const { instance, machines } = await started(yaml);
    await expect(instance.send('amend', { data: { due_date: 1 } })).rejects.toThrow('did you mean "dueDate"');
    await expect(machines.create({ data: { CARD: 'x' } })).rejects.toThrow('did you mean "card"');
  });

  test('is warned of in a file, and shows in the history and in a test', async () => {
    expect(warningsIn(yaml)).toEqual([
      'similar-field secrets',
      'similar-field hooks.charge.body',
      'similar-field hooks.refund.when',
    ]);
    const { instance, machines } = await started(yaml, { paymentId: 1 }, { refund: () => done() });
    expect([machines.calls, instance.history.at(-1)?.note]).toEqual([
      [],
      'No call was made, since has(data.paymentID) is false',
    ]);
    expect(warningsIn(yaml.replace(', onSuccess: refunded', ''))).toContain(
      'no-success states.refunding.hook',
    );
  });
});
