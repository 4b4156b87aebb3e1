import { expect, test } from 'vitest';
import { expire, start } from '../../../src/index.js';
import { faultsIn, machineIn, started } from '../../support/machines/charts.js';

const HOUR = 3_600_000;
const START = Date.UTC(2030, 0, 1);

const YAML = `
initial: placed
data: { nudges: 0, muted: false, step: 1 }
states:
  placed:
    timers:
      remind: { every: 1h, event: nudge }
      due: { at: data.due, event: expire }
  expired: { terminal: true }
events: { edit: { accepts: [due, muted, step] } }
transitions:
  - { from: placed, event: nudge, guard: "!data.muted", set: { nudges: data.nudges + data.step } }
  - { from: placed, event: edit, to: placed }
  - { from: placed, event: expire, to: expired }`;

test('timers run side by side, and the deadline is the earliest', async () => {
  const { instance, machines } = await started(YAML, { due: '2030-01-01T03:30:00Z' });
  expect([instance.deadline, instance.timers.map(({ name }) => name)]).toEqual([
    START + HOUR,
    ['remind', 'due'],
  ]);
  await machines.advance('1d');
  expect(instance.history.slice(1).map(({ at, by, error }) => [(at - START) / HOUR, by, error])).toEqual([
    [1, 'timer:remind', undefined],
    [2, 'timer:remind', undefined],
    [3, 'timer:remind', undefined],
    [3.5, 'timer:due', undefined],
  ]);
  expect([instance.deadline, instance.timers]).toEqual([null, []]);
});

test('a repeating timer neither drifts when it fires late, nor fires a backlog', () => {
  const machine = machineIn(YAML);
  const { snapshot }: any = start(machine, { data: { due: null } }, 0);
  const late = expire(machine, snapshot, HOUR + 5000)!;
  expect(late.snapshot.deadline).toBe(2 * HOUR);
  const afterOutage = expire(machine, late.snapshot, 50.5 * HOUR)!;
  expect(afterOutage.snapshot).toMatchObject({ deadline: 51 * HOUR, data: { nudges: 2 } });
  expect(afterOutage.effects).toContainEqual({ kind: 'timer', at: 51 * HOUR });
  expect(expire(machine, afterOutage.snapshot, 50.5 * HOUR)).toBeUndefined();
});

test('a guard skips a turn of a repeating timer', async () => {
  const { instance, machines } = await started(YAML, { due: null, muted: true });
  await machines.advance('150m');
  await instance.send('edit', { data: { muted: false } });
  await machines.advance('1h');
  expect([instance.problem, instance.data]).toMatchObject([null, { nudges: 1 }]);
});

test('"at" follows the data, and refuses a time that it cannot read', async () => {
  const { instance, machines } = await started(YAML, { due: '2030-01-02', muted: true });
  await instance.send('edit', { data: { due: '2030-01-05' } });
  for (const due of ['03/01/2030', '2030-01-03T10:00', 1_893_456_000])
    await expect(instance.send('edit', { data: { due } })).rejects.toThrow(
      /"data.due" failed: it has to give a time/,
    );
  await expect(machines.create({ data: {} })).rejects.toThrow(/"data.due" failed: No such key/);
  await machines.advance('3d');
  expect(instance.state).toBe('placed');
  await instance.send('edit', { data: { due: '2029-01-01' } });
  expect(instance.state).toBe('expired');
});

test('"at" counts from the entry, and fires once for each time', async () => {
  const { instance, machines } = await started(
    `
initial: a
data: { rings: 0 }
states: { a: { timers: { bell: { at: now + duration(data.wait), event: ring } } } }
events: { edit: { accepts: [wait] } }
transitions: [{ from: a, event: ring, set: { rings: data.rings + 1 } }, { from: a, event: edit, to: a }]`,
    { wait: '2h' },
  );
  await machines.advance('1h');
  await instance.send('edit', { data: { colour: 'red' } });
  await machines.advance('2h');
  await instance.send('edit', { data: { wait: '4h' } });
  await machines.advance('1d');
  expect(
    instance.history.filter(({ event }) => event === 'ring').map(({ at }) => (at - START) / HOUR),
  ).toEqual([2, 4]);
});

test('a timer that fails is a problem, and holds up no other', async () => {
  const { instance, machines } = await started(YAML, { due: '2030-01-02', step: 'one' });
  const other = await machines.create({ data: { due: null, step: 'one' } });
  await machines.advance('2h');
  expect(instance.problem).toMatchObject({
    kind: 'timeout',
    cause: expect.stringMatching(/timer "remind".*data.nudges \+ data.step/),
  });
  await other.send('edit', { data: { step: 1 } });
  await other.retry();
  expect([other.problem, other.data, other.deadline]).toMatchObject([null, { nudges: 1 }, START + 3 * HOUR]);
  await instance.dismiss();
  expect([instance.problem, instance.deadline]).toEqual([null, START + 3 * HOUR]);
  await machines.advance('22h');
  expect([instance.state, instance.problem]).toEqual(['expired', null]);
});

test("a parent's timer outlives its substates, a delayed raise its state, and a deferred turn is kept once", async () => {
  const { instance, machines } = await started(`
initial: outer
states:
  outer:
    initial: a
    timeout: { after: 10h, event: stop }
    timers: { tick: { every: 1h, event: tick } }
    states: { a: { exit: { raise: { event: later, after: 20h } } }, b: { defer: tick } }
  stopped:
  woken:
transitions:
  - { from: a, event: go, to: b }
  - { from: "*", event: tick }
  - { from: outer, event: stop, to: stopped }
  - { from: stopped, event: later, to: woken }`);
  await instance.send('go');
  await machines.advance('9h');
  expect(instance.deferred).toEqual(['tick']);
  await machines.advance('1h');
  expect(instance.state).toBe('stopped');
  await machines.advance('10h');
  expect(instance.state).toBe('woken');
});

test('a timer that cannot work is a fault', () => {
  const timers =
    '{ a: { event: go }, b: { every: 1ms, event: go }, timeout: { after: 1s, event: go }, d: { at: "true", event: og } }';
  expect(
    faultsIn(
      `initial: s\nstates: { s: { timers: ${timers} } }\ntransitions: [{ from: s, event: go, to: s }]`,
    ),
  ).toEqual(
    [
      /exactly one of/,
      /at least 100ms/,
      /own "timeout"/,
      /has to give a timestamp/,
      /no transition for "og"/,
    ].map((fault) => expect.stringMatching(fault)),
  );
});
