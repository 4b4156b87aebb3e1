import { describe, expect, test, vi } from 'vitest';
import { defineMachine, done, retry, working, z } from '../../../src/index.js';
import { loadMachine, testMachine } from '../../../src/testing/index.js';
import { compile } from '../../support/machines/compiler.js';

const watcher = vi.fn();

const job = defineMachine({
  name: 'job',
  data: z.object({ name: z.string().optional(), token: z.string().optional() }),
  secrets: ['token'],
  unique: ({ name }) => ({ name }),
  watchers: [watcher],
  initial: 'running',
  states: {
    running: { hook: 'work', timeout: { after: '1h', event: 'fail' } },
    done: {
      terminal: true,
      enter: (step) => step.send(step.parent ?? { machine: 'audit', id: 'log' }, 'finished'),
    },
    failed: { terminal: true },
  },
  events: { finish: { internal: true }, fail: {} },
  transitions: [
    { from: 'running', event: 'finish', to: 'done' },
    { from: 'running', event: 'fail', to: 'failed' },
  ],
  hooks: { work: (hook) => (hook.openSecret(hook.data.token!) === 'right' ? done('finish') : done('fail')) },
});

describe('testMachine', () => {
  test('runs polls and the timeout in order, each at its own time', async () => {
    const jobs = testMachine(job, {
      now: 0,
      hooks: { work: ({ memo = 0 }) => working('25m', { memo: Number(memo) + 1 }) },
    });
    const instance = await jobs.create();
    await jobs.advance(3_599_999);
    expect(instance.state).toBe('running');
    await jobs.advance('1d');
    expect(jobs.calls.map(({ at, memo }) => [at / 60_000, memo])).toEqual([
      [0, undefined],
      [25, 1],
      [50, 2],
    ]);
    expect(instance.history.at(-1)).toMatchObject({ to: 'failed', by: 'timer', at: 3_600_000 });
    expect(watcher).toHaveBeenLastCalledWith(instance.history.at(-1), { machine: 'job', id: instance.id });
  });

  test('retries a hook that throws, but lets a failed expectation through', async () => {
    const jobs = testMachine(job, { hooks: { work: () => Promise.reject(new Error('down')) } });
    const instance = await jobs.create();
    await jobs.advance('1m');
    expect(instance.history.at(-1)!.error).toBe('down (tried 5 times)');
    const strict = testMachine(job, {
      hooks: { work: ({ attempt }) => expect(attempt).toBe(2) ?? retry('') },
    });
    await expect(strict.create()).rejects.toThrow(/expected 1 to be 2/);
  });

  test('leaves a hook without a fake to be answered, and refuses what the service would', async () => {
    const jobs = testMachine(job);
    const instance = await jobs.create({ id: 'one', data: { name: 'a' } });
    expect([instance.hook, jobs.calls]).toEqual(['work', []]);
    await expect(instance.send('finish')).rejects.toMatchObject({
      code: 'internal-event',
      allowed: ['fail'],
    });
    await expect(jobs.create({ id: 'one' })).rejects.toMatchObject({ code: 'exists' });
    await expect(jobs.create({ data: { name: 'a' } })).rejects.toMatchObject({ code: 'not-unique' });
    await instance.answerHook(done('finish'));
    expect(jobs.sent).toMatchObject([{ to: { machine: 'audit' }, event: 'finished' }]);
    await instance.delete();
    expect([instance.deleted, jobs.instances]).toEqual([true, []]);
    expect(() => testMachine(job, { hooks: { wrok: 'real' } })).toThrow(/not a hook/);
  });

  test('runs machines that message each other, with real hooks and sealed secrets', async () => {
    const batch = defineMachine({
      name: 'batch',
      secrets: ['token'],
      initial: 'waiting',
      states: {
        waiting: { enter: (step) => step.spawn({ machine: 'job', id: 'child' }, step.data) },
        over: {},
      },
      transitions: [{ from: 'waiting', event: 'finished', to: 'over' }],
    });
    const batches = testMachine(batch);
    const jobs = batches.with(job, { hooks: { work: 'real' } });
    expect((await batches.create({ data: { token: 'right' } })).state).toBe('over');
    expect(jobs.get('child').data.token).toMatch(/^sealed:/);
  });

  test("seals a spawn's secrets on arrival, as the service does", async () => {
    const parent = defineMachine({
      name: 'parent',
      initial: 'a',
      states: { a: { enter: (step) => step.spawn({ machine: 'job', id: 'child' }, { token: 'plain' }) } },
      transitions: [],
    });
    const jobs = testMachine(job);
    await jobs.with(parent).create();
    expect(jobs.get('child').data.token).toMatch(/^sealed:/);
  });

  test('runs a YAML machine with none of its variables set, and migrates it', async () => {
    const approvals = testMachine(await loadMachine('examples/approval/approval.yaml'), {
      hooks: { screen: () => done('escalate') },
    });
    const expense = await approvals.create();
    const next = defineMachine({
      name: 'approval',
      version: 2,
      initial: 'pending',
      states: { pending: { timeout: { after: '9d', event: 'lapse' } }, lapsed: { terminal: true } },
      transitions: [{ from: 'pending', event: 'lapse', to: 'lapsed' }],
    });
    await expect(expense.migrate(next)).rejects.toThrow(/strand/);
    const moved = await expense.migrate(next, { waiting: 'pending' });
    await approvals.advance('20s');
    expect(moved.state).toBe('lapsed');
  });

  test('migrates between two machines that are both version 1, as those from files are', async () => {
    const approvals = testMachine(await loadMachine('examples/approval/approval.yaml'));
    const moved = await (await approvals.create()).migrate(
      await loadMachine('examples/approval/approval.yaml'),
    );
    expect(moved.history.at(-1)).toMatchObject({ event: 'migrate', note: 'From version 1 to 2' });
  });

  test('holds replies, messages and answers to the limits of the service', async () => {
    const big = 'x'.repeat(300_000);
    const machine = defineMachine({
      name: 'limits',
      initial: 'a',
      states: { a: { hook: 'work' } },
      transitions: [],
      commands: {
        reply: (step) => step.reply(big),
        send: (step) => step.send({ machine: 'other', id: 'not an id' }, 'hello'),
      },
      hooks: { work: () => done() },
    });
    const instance = await testMachine(machine).create();
    await expect(instance.send('reply')).rejects.toMatchObject({ name: 'RefusedError', code: 'too-large' });
    await expect(instance.send('send')).rejects.toMatchObject({ code: 'action-failed' });
    await instance.answerHook(working('1s', { memo: big }));
    expect(instance.history.at(-1)!.error).toMatch(/over the limit/);
  });

  test('tells a deleted instance from a later one with its id, and frees its unique values', async () => {
    const jobs = testMachine(job);
    const first = await jobs.create({ id: 'one', data: { name: 'a' } });
    await first.delete();
    await jobs.create({ data: { name: 'a' } });
    const second = await jobs.create({ id: 'one' });
    await expect(first.send('fail')).rejects.toMatchObject({ code: 'not-found' });
    expect([first, second].map(({ history }) => history.map(({ event }) => event))).toEqual([
      ['create', 'delete'],
      ['create'],
    ]);
    expect([first.data, second.state]).toEqual([{ name: 'a' }, 'running']);
  });
});

test('the client, the test helper and webhooks catch mistakes at compile time', () => {
  expect(compile('test/support/machines/type-checks.ts')).toEqual({ stdout: '', status: 0 });
});
