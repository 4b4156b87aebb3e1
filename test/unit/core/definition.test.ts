import { describe, expect, test } from 'vitest';
import {
  buildMachine,
  checkMachine,
  formatDuration,
  migrate,
  parseDuration,
  start,
  step,
  z,
} from '../../../src/index.js';
import { accepted } from '../../support/core/accepted.js';
import { compile } from '../../support/machines/compiler.js';

const base = {
  name: 'm',
  initial: 'a',
  states: { a: { stable: true }, b: { terminal: true } },
  transitions: [{ from: 'a', event: 'go', to: 'b' }],
};

function faultsOf(changes) {
  try {
    buildMachine({ ...base, ...changes });
  } catch (error) {
    return error.faults.map(({ path, message }) => `${path.join('.')}: ${message}`);
  }
  return [];
}

test('a bad definition lists every fault with its place', () => {
  expect(
    faultsOf({
      initial: 'b',
      states: {
        a: { target: 'b', timeout: { after: '30', event: 'nap' }, hook: 'toString' },
        b: { terminal: true },
      },
      transitions: [...base.transitions, { from: ['a', 'b'], event: 'go', to: 'c' }],
    }),
  ).toEqual([
    'transitions.1.to: "c" is not a state',
    expect.stringMatching(/^transitions.1.event: "a" already has a row for "go"/),
    expect.stringMatching(/^transitions.1.from: "b" is terminal/),
    expect.stringMatching(/^initial: "b" is terminal/),
    'states.a.hook: "toString" is not a hook',
    'states.a.target: "b" is not stable',
    expect.stringMatching(/^states.a.timeout.after: "30" is not a duration with a unit/),
    'states.a.timeout.event: "a" has no transition for "nap"',
  ]);
});

test('what only the compiler would catch is a fault too', () => {
  expect(
    faultsOf({
      name: undefined,
      states: { a: { timeout: '30s' }, b: { termnal: true }, c: null },
      transitions: [{ from: 'a', event: 'go' }],
      hooks: { work: { timeout: '1m' } },
    }).sort(),
  ).toEqual([
    'hooks.work.run: is missing: give a function',
    'name: is missing: give a name',
    'states.a.timeout: must be an object such as { after: "30m", event: "fail" }',
    'states.b.termnal: "termnal" is not a field here; did you mean "terminal"?',
    'states.c: must be an object',
    'transitions.0.to: is missing: give a name or a list of names',
  ]);
});

test('entries that a Map or a class would hide are a fault', () => {
  class Commands {
    beat() {}
  }
  expect(faultsOf({ commands: new Commands(), hooks: new Map([['work', () => {}]]) })).toEqual([
    'commands: must be an object with each command by name',
    'hooks: must be an object with each hook by name',
  ]);
});

test('a field that only files have is a fault in code', () => {
  expect(faultsOf({ hooks: { work: { run() {}, url: 'https://example.com' } } })).toEqual([
    'hooks.work.url: "url" is not a field here; there are run, timeout, retry, onFailure, abortable, onAnswer',
  ]);
});

test('only hooks and watchers may be async, since a step does not wait', () => {
  const later = async () => {};
  expect(
    faultsOf({
      states: { ...base.states, a: { enter: later, react: later } },
      transitions: [{ ...base.transitions[0], guard: later, action: later }],
      commands: { beat: later },
      hooks: { work: later },
      watchers: [later],
    }).sort(),
  ).toEqual(
    ['commands.beat', 'states.a.enter', 'states.a.react', 'transitions.0.action', 'transitions.0.guard'].map(
      (path) => `${path}: must not be async: do I/O in a hook`,
    ),
  );
});

test("a schema that would refuse a secret once it is encrypted is a fault, not every request's", () => {
  const data = z.object({ pin: z.string().length(4), key: z.string().min(8), owner: z.string() });
  expect(faultsOf({ data, secrets: ['pin', 'key'], events: { go: { data, secrets: ['pin'] } } })).toEqual([
    expect.stringMatching(/^secrets: the schema also sees "pin" encrypted/),
    expect.stringMatching(/^events.go.secrets: the schema also sees "pin" encrypted/),
  ]);
});

test('replace overrides an earlier row', () => {
  const machine = buildMachine({
    ...base,
    transitions: [...base.transitions, { from: 'a', event: 'go', to: 'a', replace: true }],
  });
  expect(accepted(step(machine, accepted(start(machine, {}, 0)).snapshot, 'go', 0)).snapshot.state).toBe('a');
});

test('too many states or rows are refused', () => {
  const names = Array.from({ length: 501 }, (_, i) => `s${i}`);
  const states = { ...base.states, ...Object.fromEntries(names.map((name) => [name, {}])) };
  expect(faultsOf({ states, transitions: [{ from: names, event: 'go', to: names }] })).toEqual([
    expect.stringContaining('limit of 20000'),
    expect.stringContaining('limit of 500'),
  ]);
});

test('a machine is frozen', () => {
  const machine: any = buildMachine(base);
  expect(() => machine.states.set('c', {})).toThrow(TypeError);
  expect(() => machine.states.get('a').rows.get('go').to.push('a')).toThrow(TypeError);
});

test('checks warn of unreachable states, dead ends, endless waits and unreachable targets', () => {
  const machine = buildMachine({
    ...base,
    states: { a: { stable: true }, b: { target: 'a' }, c: {}, island: { terminal: true } },
    transitions: [...base.transitions, { from: 'b', event: 'go', to: 'c' }],
  });
  expect(checkMachine(machine).map(({ code, path }) => [code, path[1]])).toEqual([
    ['no-timeout', 'b'],
    ['unreachable-target', 'b'],
    ['dead-end', 'c'],
    ['unreachable', 'island'],
  ]);
});

test('durations are read as people type them', () => {
  const texts = [
    '90s',
    ' 1H 30 min ',
    '2.5s',
    '3 days',
    '250ms',
    '30',
    '',
    '-1s',
    '1 fortnight',
    '99999999d',
  ];
  expect(texts.map(parseDuration)).toEqual([
    90_000,
    5_400_000,
    2500,
    259_200_000,
    250,
    ...Array(5).fill(undefined),
  ]);
  expect(formatDuration(5_400_250)).toBe('1h30m250ms');
});

describe('migration', () => {
  const version = (number, waiting, after) =>
    buildMachine({
      ...base,
      version: number,
      initial: waiting,
      states: { [waiting]: { timeout: { after, event: 'go' } }, b: { terminal: true } },
      transitions: [{ from: waiting, event: 'go', to: 'b' }],
    });
  const [first, second] = [version(1, 'waiting', '1m'), version(2, 'pending', '1h')];
  const { snapshot } = accepted(start(first, {}, 0));

  test('renames the state and keeps the visit and the deadline', () => {
    expect(
      accepted(migrate(first, second, snapshot, { states: { waiting: 'pending' } }, 9)).snapshot,
    ).toEqual({ ...snapshot, state: 'pending', version: 2 });
  });

  test('refuses to strand an instance', () => {
    expect(migrate(first, second, snapshot, {}, 9)).toMatchObject({
      ok: false,
      message: expect.stringContaining('no state "waiting"'),
    });
  });
});

test('misspelt names fail to compile, and payloads have their types', () => {
  expect(compile('test/support/core/type-checks.ts')).toEqual({ stdout: '', status: 0 });
});

test('states, events and rows that are computed keep their types', () => {
  expect(compile('test/support/core/computed-type-checks.ts')).toEqual({ stdout: '', status: 0 });
});
