import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { announce, buildMachine, defineMachine, expire, remove, start, step } from '../../../src/index.js';
import { accepted, changesOf } from '../../support/core/accepted.js';

const trace = (text) => (s) => s.update({ trace: [...(s.data.trace ?? []), text] });
const begin = (machine, options = {}) => accepted(start(machine, options, 0)).snapshot;

const door = defineMachine({
  name: 'door',
  initial: 'shut',
  events: {
    open: {},
    knock: {},
    swing: { data: z.object({ pick: z.string() }) },
    close: {},
    jam: { internal: true },
    scrap: {},
    touch: {},
    hold: {},
  },
  states: {
    shut: { stable: true, enter: trace('enter shut'), exit: trace('exit shut') },
    ajar: {
      target: 'shut',
      timeout: { after: '1m', event: 'jam' },
      enter: trace('enter ajar'),
      exit: trace('exit ajar'),
    },
    stuck: { stable: true },
    gone: { terminal: true },
  },
  transitions: [
    {
      from: 'shut',
      event: 'open',
      to: 'ajar',
      guard: (s) => !s.data.locked || 'It is locked',
      action: trace('open'),
    },
    {
      from: ['shut', 'ajar'],
      event: 'swing',
      to: ['shut', 'ajar'],
      action: (s) => {
        trace('swing')(s);
        return s.payload.pick as any;
      },
    },
    { from: 'ajar', event: 'knock', to: 'ajar', action: trace('knock') },
    { from: 'ajar', event: 'close', to: ['shut', 'stuck'] },
    { from: 'ajar', event: 'jam', to: 'stuck' },
    { from: 'stuck', event: 'scrap', to: 'gone' },
  ],
  commands: {
    touch: (s) => s.update({ touched: s.now }),
    hold: (s) => {
      s.renewTimeout();
      s.quiet();
    },
  },
});
const ajar = () => begin(door, { state: 'ajar' });

describe('starting', () => {
  test('a new instance enters its initial state; a stored one runs no enter action but has its timeout', () => {
    expect(begin(door)).toMatchObject({ state: 'shut', version: 1, data: { trace: ['enter shut'] } });
    expect(ajar()).toMatchObject({ state: 'ajar', target: 'shut', deadline: 60_000 });
    expect(ajar().data).toEqual({});
  });

  test.each([
    [{ state: 'gone' }, /terminal/],
    [{ state: 'constructor' }, /not a state/],
    [{ target: 'ajar' }, /not a stable state/],
  ])('refuses %j', (options, cause) => {
    expect(start(door, options as any, 0)).toMatchObject({
      ok: false,
      message: expect.stringMatching(cause),
    });
  });
});

describe('a transition', () => {
  test('runs exit, transition and enter actions in that order, and returns its effects as data', () => {
    const result = accepted(step(door, begin(door, { state: 'shut' }), { name: 'open', by: 'ada' }, 5));
    expect(result.snapshot).toMatchObject({
      state: 'ajar',
      visit: 2,
      enteredAt: 5,
      data: { trace: ['exit shut', 'open', 'enter ajar'] },
    });
    expect(result.effects).toEqual([
      {
        kind: 'record',
        change: { version: 2, at: 5, event: 'open', from: 'shut', to: 'ajar', by: 'ada' },
        data: result.snapshot.data,
      },
      { kind: 'timer', at: 60_005 },
    ]);
  });

  test('that is not allowed names the state, the event and what is allowed', () => {
    expect(step(door, ajar(), 'open', 0)).toMatchObject({
      ok: false,
      code: 'not-allowed',
      state: 'ajar',
      event: 'open',
      allowed: ['swing', 'knock', 'close'],
    });
    expect(step(door, ajar(), 'toString' as any, 0)).toMatchObject({ code: 'unknown-event' });
  });

  test('is refused by its guard, by its schema, and when internal and sent from outside', () => {
    expect(step(door, begin(door, { data: { locked: true } }), 'open', 0)).toMatchObject({
      code: 'guard',
      message: 'It is locked',
    });
    expect(step(door, ajar(), 'swing', 0)).toMatchObject({
      code: 'invalid',
      message: expect.stringContaining('pick'),
    });
    expect(step(door, ajar(), { name: 'jam', external: true }, 0)).toMatchObject({ code: 'internal-event' });
    expect(step(door, ajar(), 'jam', 0).ok).toBe(true);
  });

  test('with several targets goes where its action or its sender picks, and nowhere undeclared', () => {
    const swing = (pick) => step(door, ajar(), { name: 'swing', data: { pick } }, 0);
    expect(accepted(swing('shut')).snapshot.data.trace).toEqual(['exit ajar', 'swing', 'enter shut']);
    expect(accepted(swing('ajar')).snapshot.data.trace).toEqual(['swing']);
    expect(swing('stuck')).toMatchObject({
      code: 'action-failed',
      message: expect.stringContaining('"stuck"'),
    });
    expect(accepted(step(door, ajar(), { name: 'close', to: 'stuck' }, 0)).snapshot.state).toBe('stuck');
    expect(step(door, ajar(), 'close', 0)).toMatchObject({
      code: 'invalid',
      message: expect.stringContaining('"shut" or "stuck"'),
    });
    expect(step(door, ajar(), { name: 'close', to: 'gone' }, 0)).toMatchObject({ code: 'invalid' });
  });

  test('clears a target that is reached, and takes an override', () => {
    expect(accepted(step(door, ajar(), { name: 'close', to: 'shut' }, 0)).snapshot.target).toBe(null);
    expect(accepted(step(door, begin(door), { name: 'open', target: 'stuck' }, 0)).snapshot.target).toBe(
      'stuck',
    );
  });
});

describe('a visit', () => {
  test.each(['knock', 'touch'] as const)('goes on through %s', (event) => {
    expect(accepted(step(door, ajar(), event, 9)).snapshot).toMatchObject({
      visit: 1,
      enteredAt: 0,
      deadline: 60_000,
      version: 2,
    });
  });

  test('times out at its deadline and not before, once', () => {
    expect(expire(door, ajar(), 59_999)).toBeUndefined();
    const result = accepted(expire(door, ajar(), 60_000));
    expect(changesOf(result)).toMatchObject([
      { event: 'jam', to: 'stuck', by: 'timer', error: expect.stringContaining('after 1m in "ajar"') },
    ]);
    expect(expire(door, result.snapshot, 1e9)).toBeUndefined();
  });

  test('is renewed by a quiet command, which leaves no history', () => {
    const result = accepted(step(door, ajar(), 'hold', 50_000));
    expect(result.snapshot).toMatchObject({ deadline: 110_000, version: 1 });
    expect(result.effects).toEqual([{ kind: 'timer', at: 110_000 }]);
  });
});

describe('reactions and raised events', () => {
  const relay = defineMachine({
    name: 'relay',
    initial: 'a',
    states: { a: {}, b: { react: 'on' }, c: { react: (s) => (s.data.loop ? 'back' : undefined) } },
    transitions: [
      {
        from: 'a',
        event: 'go',
        to: 'b',
        action: (s) => s.send({ machine: 'other', id: '1' }, 'ping', { n: 1 }),
      },
      { from: 'b', event: 'on', to: 'c' },
      { from: 'c', event: 'back', to: 'b' },
    ],
    commands: { stumble: (s) => s.raise('on') },
    onDelete: (s) => void (s.state === 'c' && s.refuse('Not in c', 423)),
  });

  test('run within the step, each with its history row', () => {
    const result = accepted(step(relay, begin(relay), 'go', 0));
    expect(changesOf(result).map(({ version, to }) => [version, to])).toEqual([
      [2, 'b'],
      [3, 'c'],
    ]);
    expect(result.effects[0]).toEqual({
      kind: 'send',
      to: { machine: 'other', id: '1' },
      event: 'ping',
      data: { n: 1 },
    });
  });

  test('refuse the whole step if they never end or have no row', () => {
    expect(step(relay, begin(relay, { data: { loop: true } }), 'go', 0)).toMatchObject({
      state: 'a',
      message: expect.stringContaining('more than 100'),
    });
    expect(step(relay, begin(relay), 'stumble', 0)).toMatchObject({ code: 'not-allowed', event: 'stumble' });
  });

  test('onDelete may refuse', () => {
    expect(remove(relay, begin(relay, { state: 'c' }), 'ada', 0)).toMatchObject({ ok: false, status: 423 });
    expect(changesOf(accepted(remove(relay, begin(relay), 'ada', 0)))).toMatchObject([
      { event: 'delete', to: null },
    ]);
  });
});

test('watchers hear of changes only when they are announced, whatever another watcher throws', () => {
  const heard = [];
  const errors = [];
  const broken = () => {
    throw new Error('deaf');
  };
  const machine = defineMachine({
    name: 'watched',
    initial: 'a',
    states: { a: {}, b: {} },
    transitions: [{ from: 'a', event: 'go', to: 'b' }],
    watchers: [broken, ({ to }, { id }) => heard.push([id, to])],
  });
  const result = step(machine, begin(machine), 'go', 0);
  expect(heard).toEqual([]);
  announce(machine, 'x', changesOf(result), (error) => errors.push(error));
  expect(heard).toEqual([['x', 'b']]);
  expect(errors).toHaveLength(1);
});

test('a watcher that rejects is reported like one that throws', async () => {
  const machine = buildMachine({
    name: 'watched',
    initial: 'a',
    states: { a: {} },
    transitions: [],
    watchers: [() => Promise.reject(new Error('deaf'))],
  });
  const changes = changesOf(start(machine, {}, 0));
  expect(await new Promise((report) => announce(machine, 'x', changes, report))).toEqual(new Error('deaf'));
});

describe('slips that JavaScript allows', () => {
  const go = (row: object, state: object = {}) => {
    const transitions = [{ from: 'a', event: 'go', to: 'b', ...row }];
    const machine = buildMachine({ name: 'loose', initial: 'a', states: { a: {}, b: state }, transitions });
    return step(machine, begin(machine), 'go', 0);
  };

  test('leave only text in the history', () => {
    const action = (s) => void [s.note(7), s.noteError(new Error('down'))];
    expect(changesOf(go({ action }, { react: () => null }))).toMatchObject([{ note: '7', error: 'down' }]);
  });

  test.each([
    [{ guard: () => ({ found: true }) }, /^A guard refuses "go"/],
    [{ action: (s) => s.raise(undefined) }, /^\(undefined\) is not an event/],
    [{ action: (s) => s.send({ machine: 'm', id: 'x' }, { name: 'go' }) }, /not the name of an event/],
    [{ action: (s) => s.spawn({ id: 'x' }) }, /not the name of a machine/],
  ])('refuse the event, with the cause (%#)', (row, cause) => {
    expect(go(row)).toMatchObject({ ok: false, message: expect.stringMatching(cause) });
  });
});
