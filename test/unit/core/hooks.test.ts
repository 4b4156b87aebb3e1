import { expect, test } from 'vitest';
import { defineMachine, done, failed, retry, settleHook, start, step, working } from '../../../src/index.js';
import { accepted, changesOf } from '../../support/core/accepted.js';

const machine = defineMachine({
  name: 'chore',
  initial: 'busy',
  states: { busy: { hook: 'work' }, idle: {}, broken: {} },
  transitions: [
    { from: 'busy', event: ['finish', 'stop'], to: 'idle' },
    { from: 'busy', event: 'fail', to: 'broken' },
    { from: 'idle', event: 'again', to: 'busy' },
  ],
  commands: {
    progress: (s) => s.update({ progress: s.payload }),
    extra: (s) => s.runHook('work', 7, { after: '5s' }),
  },
  hooks: { work: { run: () => done(), retry: { attempts: 3, delay: '10s', maxDelay: '15s' } } },
});
const busy = accepted(start(machine, { id: 'x' }, 0)).snapshot;
const answer = (snapshot, outcome, now = 0) =>
  accepted(settleHook(machine, snapshot, snapshot.hookStep, outcome, now));

test('done ends the hook and applies its event', () => {
  const result = answer(busy, done('finish'));
  expect(result.snapshot).toMatchObject({ state: 'idle', hook: null });
  expect(changesOf(result)).toMatchObject([{ by: 'hook:work' }]);
});

test('working keeps the memo and the run, takes a new step, and reports progress', () => {
  const { snapshot, effects } = answer(
    busy,
    working('2s', { memo: 'half', event: 'progress', data: 50 }),
    100,
  );
  expect(snapshot).toMatchObject({
    hookStep: 2,
    hook: { run: 1, memo: 'half', notBefore: 2100 },
    data: { progress: 50 },
  });
  expect(effects.filter(({ kind }) => kind === 'hook')).toMatchObject([{ step: 2 }]);
  expect(settleHook(machine, snapshot, 1, done('finish'), 0)).toBeUndefined();
});

test('working with an event that leaves the state ends the hook', () => {
  const { snapshot, effects } = answer(busy, working(0, { event: 'stop' }));
  expect(snapshot.hook).toBe(null);
  expect(effects.map(({ kind }) => kind)).toEqual(['record']);
});

test('retries back off up to the cap, and then fail with the cause', () => {
  const second = answer(busy, retry('no route')).snapshot;
  const third = answer(second, retry('no route')).snapshot;
  expect(second.hook.notBefore).toSatisfy((ms) => ms >= 7500 && ms <= 10_000);
  expect(third.hook.notBefore).toSatisfy((ms) => ms > 10_000 && ms <= 15_000);
  expect(changesOf(answer(third, retry('no route')))).toMatchObject([
    { to: 'broken', error: 'no route (tried 3 times)' },
  ]);
  expect(answer(busy, retry('busy', '3s')).snapshot.hook.notBefore).toBe(3000);
});

test('an answer from an earlier visit is stale in a later one', () => {
  const idle = accepted(step(machine, busy, 'stop', 0)).snapshot;
  const again = accepted(step(machine, idle, 'again', 0)).snapshot;
  expect(settleHook(machine, idle, busy.hookStep, failed('late'), 0)).toBeUndefined();
  expect(settleHook(machine, again, busy.hookStep, failed('late'), 0)).toBeUndefined();
});

test('an answer that the machine refuses fails the hook', () => {
  expect(changesOf(answer(busy, done('again')))).toMatchObject([
    { to: 'broken', error: expect.stringContaining('"again" is not allowed') },
  ]);
});

test('a failure with no event to send is recorded', () => {
  const extra = accepted(step(machine, { ...busy, state: 'idle', hook: null }, 'extra', 0)).snapshot;
  expect(extra.hook).toMatchObject({ input: 7, notBefore: 5000 });
  const result = answer(extra, failed('no luck'));
  expect(result.snapshot).toMatchObject({ state: 'idle', hook: null });
  expect(changesOf(result)).toMatchObject([{ event: 'hook-failed', error: 'no luck' }]);
});
