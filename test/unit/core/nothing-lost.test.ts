import { describe, expect, test } from 'vitest';
import { buildMachine, checkMachine, done, failed, working, z } from '../../../src/index.js';
import { testMachine } from '../../../src/testing/index.js';

const machineWith = (fields: object) =>
  buildMachine({ name: 'm', initial: 'a', states: { a: { stable: true } }, transitions: [], ...fields });
const run = (action, fields = {}, data = {}) =>
  testMachine(machineWith({ commands: { go: action }, ...fields }))
    .create({ data })
    .then((instance) => instance.send('go').then(() => instance));

describe('data', () => {
  const data = z.object({ stock: z.number().min(0).default(1) });

  test.each([
    [{ stock: -4 }, /break its schema: stock/],
    [{ other: Number.NaN }, /NaN at other/],
    [{ other: { deep: [1 / 0] } }, /Infinity at other.deep.0/],
    [{ other: new Map([[1, 2]]) }, /a Map at other/],
    [{ other: [undefined] }, /undefined at other.0/],
    [{ other: new Date('never') }, /date that is not valid/],
  ])('that an action spoils is refused (%#)', async (fields, cause) => {
    await expect(run((step) => step.update(fields), { data })).rejects.toThrow(cause);
  });

  test.each([
    (step) => step.reply(Number.NaN),
    (step) => step.send({ machine: 'm', id: 'x' }, 'go', { n: Number.NaN }),
    (step) => step.runHook('work', new Set()),
  ])('in a reply, a message or an input is held to JSON too (%#)', async (action) => {
    await expect(run(action, { hooks: { work: () => done() } })).rejects.toThrow('cannot be stored as JSON');
  });

  test('is checked beside a transform, which does not run again', async () => {
    const mixed = z.object({ cents: z.string().transform(Number), stock: z.number().min(0) });
    const set = (stock) => run((step) => step.update({ stock }), { data: mixed }, { cents: '5', stock: 1 });
    expect((await set(2)).data).toEqual({ cents: 5, stock: 2 });
    await expect(set(-1)).rejects.toThrow('stock');
  });

  test('that its schema types as a Date is a fault of the definition', () => {
    const nested = z.object({ visits: z.array(z.object({ at: z.coerce.date().optional() })) });
    expect(() => machineWith({ data: nested })).toThrow('z.iso.datetime()');
    const asText = z.object({ at: z.coerce.date().transform((at) => at.toISOString()) });
    expect(machineWith({ data: asText }).name).toBe('m');
  });

  test('that a caller gives is not stripped by a schema', async () => {
    const events = { go: { data: z.object({ to: z.object({ city: z.string() }) }) } };
    const machines = testMachine(machineWith({ data, events, commands: { go() {} } }));
    await expect(machines.create({ data: { stok: 5 } })).rejects.toThrow('stok: there is no such field');
    const spawning = run((step) => step.spawn({ machine: 'm', id: 'child' }, { stok: 5 }), { data });
    await expect(spawning).rejects.toThrow('stok: there is no such field');
    const instance = await machines.create();
    await expect(instance.send('go', { data: { to: { city: 'Oslo', zip: 1 } } })).rejects.toThrow('to.zip');
  });
});

describe('a migration', () => {
  const first = async () => testMachine(machineWith({})).create({ data: { name: 'Kim Lee', note: 'x' } });
  const second = (fields) => machineWith({ version: 2, ...fields });

  test('erases a field only when told to', async () => {
    const [instance, next] = [await first(), second({ data: z.object({ name: z.string() }) })];
    await expect(instance.migrate(next)).rejects.toThrow('would erase "note"');
    expect((await instance.migrate(next, {}, { drop: ['note'] })).data).toEqual({ name: 'Kim Lee' });
  });

  test('does not let a schema rewrite a value, but lets `convert`', async () => {
    const instance = await first();
    const data = z.looseObject({ name: z.string().transform((name) => `Dr ${name}`) });
    await expect(instance.migrate(second({ data }))).rejects.toThrow('would change "name"');
    const convert = ({ name }) => ({ names: name.split(' ') });
    const next = second({ data: z.object({ names: z.array(z.string()) }), convert });
    await expect(instance.migrate(next)).rejects.toThrow('would erase "note"');
    const moved = await instance.migrate(next, {}, { drop: ['note'] });
    expect([moved.data, moved.history.at(-1)!.note]).toEqual([
      { names: ['Kim', 'Lee'] },
      expect.stringContaining('erased note'),
    ]);
  });

  test("gives a failed hook that was renamed to the state's new one", async () => {
    const withHook = (name: string, version: number) =>
      machineWith({ version, states: { a: { hook: name } }, hooks: { [name]: () => done() } });
    const instance = await testMachine(withHook('charge', 1)).create();
    await instance.answerHook(failed('declined'));
    await (await instance.migrate(withHook('capture', 2))).retry();
    expect(instance.hook).toBe('capture');
  });

  test('seals a field that has become a secret', async () => {
    const moved = await (await first()).migrate(second({ secrets: ['note'] }));
    expect(moved.data).toEqual({ name: 'Kim Lee', note: expect.stringMatching(/^sealed:v1:/) });
  });
});

describe('an action', () => {
  const hooks = { one: () => done(), two: () => done() };

  test('starts one hook, unless it cancels the first', async () => {
    const twice = (between) => (step) => {
      step.runHook('one');
      between(step);
      step.runHook('two');
    };
    await expect(run(twice(String), { hooks })).rejects.toThrow('"two" would replace "one"');
    expect(
      (
        await run(
          twice((step) => step.cancelHook()),
          { hooks },
        )
      ).hook,
    ).toBe('two');
  });

  test('cannot set a deadline that is no time, or that nothing would fire', async () => {
    const states = { a: { timeout: { after: '1h', event: 'go' } } };
    await expect(run((step) => step.setDeadline(1.8e18), { states })).rejects.toThrow('is not a time');
    await expect(run((step) => step.setDeadline(step.now))).rejects.toThrow('has no timeout');
  });

  test('cannot run `exit` and stay', async () => {
    const machine = machineWith({
      states: { a: { exit: (step) => step.update({ left: true }) }, b: {} },
      transitions: [
        { from: 'a', event: 'go', to: ['a', 'b'], action: ({ data }) => (data.left ? 'a' : 'b') },
      ],
    });
    const instance = await testMachine(machine).create();
    await expect(instance.send('go')).rejects.toThrow('exit action');
    expect(instance.data).toEqual({});
  });
});

describe('a timeout that fails', () => {
  const expire = ({ data }) => void data.owner.length;
  const machine = machineWith({
    states: { a: { timeout: { after: '1h', event: 'expire' } }, b: { terminal: true } },
    transitions: [
      { from: 'a', event: 'expire', to: 'b', action: expire },
      { from: 'a', event: 'close', to: 'b' },
    ],
    commands: { edit: (step) => step.update(step.payload) },
  });
  async function overdue() {
    const machines = testMachine(machine);
    const instance = await machines.create();
    const { deadline } = instance;
    await machines.advance('1d');
    expect([instance.deadline, instance.history.length]).toEqual([deadline, 2]);
    expect(instance.problem).toMatchObject({
      kind: 'timeout',
      since: deadline,
      cause: expect.stringContaining('length'),
    });
    return { machines, instance };
  }

  test('stays, and fires by itself once it can', async () => {
    const { machines, instance } = await overdue();
    await instance.send('edit', { data: { owner: 'kim' } });
    await machines.advance('1h');
    expect([instance.state, instance.problem]).toEqual(['b', null]);
  });

  test('blocks no event, and ends with its state', async () => {
    const { instance } = await overdue();
    await instance.send('close');
    expect([instance.state, instance.problem]).toEqual(['b', null]);
  });
});

describe("a hook's data that no event takes", () => {
  const charging = (charge: object) =>
    testMachine(
      machineWith({
        states: { a: { hook: 'charge' }, b: { stable: true } },
        transitions: [{ from: 'a', event: ['paid', 'cancel'], to: 'b' }],
        hooks: { charge: { run: () => done(), ...charge } },
      }),
    ).create();
  const onAnswer = (step) => step.update({ ...step.payload.data, late: step.payload.late });

  test('is offered to `onAnswer`', async () => {
    const instance = await charging({ onAnswer });
    await instance.answerHook(working('1m', { data: { job: 7 } }));
    expect([instance.data, instance.hook]).toEqual([{ job: 7, late: false }, 'charge']);
    await instance.send('cancel');
    await instance.answerLate(done('paid', { receipt: 'r' }));
    expect([instance.state, instance.data]).toEqual(['b', { job: 7, receipt: 'r', late: true }]);
    expect(instance.history.slice(-2)).toMatchObject([
      { event: 'cancel', superseded: 'charge' },
      { event: 'hook-answered', note: 'Answered "paid" after it was superseded, with receipt' },
    ]);
  });

  test.each([{}, { onAnswer: () => JSON.parse('?') }])(
    'is a problem if that is missing or throws (%#)',
    async (charge) => {
      const instance = await charging(charge);
      await instance.send('cancel');
      await instance.answerLate(done('paid', { receipt: 'r' }));
      expect(instance.snapshot.problems).toMatchObject([
        { kind: 'answer', answer: { data: { receipt: 'r' } } },
      ]);
    },
  );

  test('is kept when its event is refused', async () => {
    const instance = await charging({ onAnswer });
    await instance.answerHook(done('misspelt', { receipt: 'r' }));
    expect([instance.data, instance.problem?.kind]).toEqual([{ receipt: 'r', late: false }, 'hook']);
  });

  test('gets its event again on a retry, once the action can take it', async () => {
    const machine = machineWith({
      states: { a: { hook: 'charge' }, b: { stable: true } },
      transitions: [
        {
          from: 'a',
          event: 'paid',
          to: 'b',
          action: (step) => step.update({ ...step.payload, size: step.data.cart.length }),
        },
      ],
      commands: { edit: (step) => step.update(step.payload) },
      hooks: { charge: () => done() },
    });
    const instance = await testMachine(machine).create();
    await instance.answerHook(done('paid', { receipt: 'r' }));
    expect(instance.problem!.cause).toContain('An action for "paid" failed');
    await instance.send('edit', { data: { cart: [] } });
    await instance.retry();
    expect([instance.state, instance.data.receipt, instance.problem, instance.hook]).toEqual([
      'b',
      'r',
      null,
      null,
    ]);
  });

  test('and a late failure is in the history', async () => {
    const instance = await charging({});
    await instance.send('cancel');
    await instance.answerLate(failed('declined'));
    expect([instance.history.at(-1)!.error, instance.problem]).toEqual([
      expect.stringContaining('declined'),
      null,
    ]);
  });
});

test('`check` warns of a timeout that fires only once, and of a hook that a row replaces', () => {
  const codesFor = (row: object) =>
    checkMachine(
      machineWith({
        states: { a: { timeout: { after: '1h', event: 'remind' } }, b: { terminal: true, hook: 'one' } },
        transitions: [
          { from: 'a', event: 'remind', to: 'a', ...row },
          { from: 'a', event: 'go', to: 'b', hook: 'two' },
        ],
        hooks: { one: () => done(), two: () => done() },
      }),
    ).map(({ code }) => code);
  expect(codesFor({ hook: 'one' })).toEqual(['timeout-once', 'replaced-hook']);
  expect(codesFor({ action: (step) => step.renewTimeout() })).toEqual(['replaced-hook']);
});
