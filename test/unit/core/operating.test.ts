import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { done, failed, retry } from '../../../src/index.js';
import { fitDetails } from '../../../src/runtime/fit-details.js';
import { faultsIn, started } from '../../support/machines/charts.js';

const MINUTE = 60_000;
const events = ({ history }) => history.map(({ event }) => event);

describe('a hook that keeps failing', () => {
  const yaml = (hook = '', rows = '') => `
initial: calling
states: { calling: { hook: call }, over: , broken: }
transitions: [{ from: calling, event: ok, to: over }${rows}]
hooks: { call: { url: "https://example.com", method: POST, onSuccess: ok${hook} } }`;

  test('with no attempts of its own and nowhere to fail to, is tried slowly until it works', async () => {
    let isUp = false;
    const { machines, instance } = await started(yaml(), {}, { call: () => (isUp ? done() : retry('down')) });
    await machines.advance('3h');
    const gaps = machines.calls.slice(1).map(({ at }, index) => at - machines.calls[index]!.at);
    expect(Math.max(...gaps.slice(0, 4))).toBeLessThan(MINUTE / 2);
    expect(Math.min(...gaps.slice(4))).toBeGreaterThan(MINUTE / 2);
    expect(gaps.at(-1)).toBeGreaterThan(10 * MINUTE);
    expect(Math.max(...gaps)).toBeLessThan(20 * MINUTE);
    expect(events(instance)).toEqual(['create', 'hook-failed']);
    expect(instance.problem).toMatchObject({ cause: 'down', nextTry: expect.any(Number) });
    isUp = true;
    await machines.advance('20m');
    expect([instance.state, instance.problem]).toEqual(['over', null]);
  });

  test('can be dismissed only once it is slow', async () => {
    const { machines, instance } = await started(yaml(), {}, { call: () => retry('down') });
    await expect(instance.dismiss()).rejects.toThrow('still being tried');
    await machines.advance('30s');
    await instance.dismiss();
    await machines.advance('1h');
    expect([machines.calls.length, instance.problem, instance.hook]).toEqual([5, null, null]);
  });

  test.each([
    ['has its own attempts', ', retry: { attempts: 5 }', retry('down'), 5],
    ['fails for good', '', failed('no'), 1],
  ])('waits for retry if it %s', async (_, hook, outcome, calls) => {
    const { machines, instance } = await started(yaml(hook), {}, { call: () => outcome });
    await machines.advance('3h');
    expect([machines.calls.length, instance.problem?.nextTry]).toEqual([calls, null]);
  });

  test('takes the failure event if a row has it', async () => {
    const { machines, instance } = await started(
      yaml('', ', { from: calling, event: fail, to: broken }'),
      {},
      { call: () => retry('down') },
    );
    await machines.advance('3h');
    expect([machines.calls.length, instance.state]).toEqual([5, 'broken']);
  });

  test('is not repeated for so long that the other side forgets its key', async () => {
    const call = () => ({ kind: 'retry', error: 'timed out', inDoubt: true }) as const;
    const { machines, instance } = await started(yaml(), {}, { call });
    await machines.advance('3d');
    expect(machines.calls.at(-1)!.at - machines.calls[0]!.at).toBeLessThan(13 * 60 * MINUTE);
    expect(instance.problem).toMatchObject({ kind: 'hook', nextTry: null });
  });
});

describe('a move', () => {
  const yaml = `
initial: working
data: { left: 0 }
states:
  working:
    parallel: true
    onDone: finish
    states:
      a: { initial: a1, states: { a1: { hook: call, exit: { set: { left: data.left + 1 } } }, a2: { terminal: true } } }
      b: { initial: b1, states: { b1: { timeout: { after: 1h, event: finish } }, b2: { terminal: true } } }
  over: { terminal: true }
transitions: [{ from: working, event: finish, to: over, guard: data.left > 0 }]
hooks: { call: { url: "https://example.com", method: POST, retry: { attempts: 1 } } }`;

  test('leaves other regions alone, ends the problem of the state that it leaves, and can complete a join', async () => {
    const { instance } = await started(yaml, {}, { call: () => retry('down') });
    const { deadline } = instance.snapshot;
    expect(instance.problem).not.toBeNull();
    await instance.move('a2', { reason: 'Done by hand' });
    expect(instance.snapshot).toMatchObject({ active: ['a2', 'b1'], deadline, data: { left: 1 } });
    expect(instance.problem).toBeNull();
    expect(instance.history.at(-1)).toMatchObject({ event: 'move', note: 'Done by hand' });
    await instance.move('b2', { reason: 'That too' });
    expect(instance.state).toBe('over');
  });

  test('leads out of a terminal state, and starts a hook only if it is allowed to', async () => {
    const { machines, instance } = await started(yaml, {}, { call: () => retry('down') });
    await instance.move('over', { reason: 'A mistake' });
    await expect(instance.move('b2', { reason: 'Undone' })).rejects.toThrow('would start the hook "call"');
    await instance.move('b2', { reason: 'Undone', runHooks: true });
    expect([instance.snapshot.active, machines.calls.length]).toEqual([['a1', 'b2'], 2]);
    await instance.move('a1', { reason: 'Once more', runHooks: true });
    expect([instance.snapshot.active, machines.calls.length]).toEqual([['a1', 'b2'], 3]);
    await expect(instance.move('nowhere', { reason: 'A slip' })).rejects.toThrow('"nowhere" is not a state');
  });
});

test('a retention that could never apply is a fault', () => {
  const yaml = (retention, end) =>
    `{ retention: ${retention}, initial: a, states: { a: , b: ${end} }, transitions: [{ from: a, event: go, to: b }] }`;
  expect(faultsIn(yaml('30d', '{ terminal: true }'))).toEqual([]);
  expect(faultsIn(yaml('30d', '{}'))).toEqual([expect.stringContaining('would never apply')]);
  expect(faultsIn(yaml('soon', '{ terminal: true }'))).toHaveLength(1);
});

test("any row's details are JSON of at most 4 KB, and say if they were cut", () => {
  const text = fc.oneof(fc.string({ unit: 'binary', maxLength: 3000, size: 'max' }), fc.string());
  const value = fc.oneof(text, fc.jsonValue({ maxDepth: 2 }));
  const details = fc.record({
    data: fc.oneof(value, fc.dictionary(text, value)),
    changes: fc.array(fc.record({ field: text, from: value, to: value }), { minLength: 1 }),
  });
  fc.assert(
    fc.property(details, (whole) => {
      const json = JSON.stringify(whole);
      const fitted = fitDetails(json);
      expect(Buffer.byteLength(fitted)).toBeLessThanOrEqual(4096);
      expect(JSON.parse(fitted).isCut ?? false).toBe(fitted !== json);
    }),
    { seed: 16, numRuns: 60 },
  );
});
