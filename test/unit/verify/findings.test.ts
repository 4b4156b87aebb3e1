import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { checkMachine, defineMachine, done } from '../../../src/core/index.js';
import { readDefinition } from '../../../src/definitions/read-definition.js';
import { leftOpen } from '../../../src/definitions/webhooks/variables.js';
import { verify } from '../../../src/testing/index.js';

const read = (text: string) =>
  readDefinition(text, { name: (name) => name ?? 'm', variables: leftOpen }).machine;
const ORDER = readFileSync(new URL('../../../examples/order/order.yaml', import.meta.url), 'utf8');
const found = (...given: Parameters<typeof verify>) =>
  verify(...given).findings.map(({ kind, state, steps }) => [
    kind,
    state,
    ...steps.slice(1).map(({ action }) => action),
  ]);

test('the order is sound, and loses a refund if it is cancelled while the charge is on its way', () => {
  expect(verify(read(ORDER))).toMatchObject({ findings: [], isComplete: true, assumptions: [] });
  const faulty = ORDER.replace('transitions:\n', '$&  - { from: charging, event: cancel, to: cancelled }\n');
  expect(found(read(faulty.replace(', defer: [cancel]', '')))).toEqual([
    [
      'invariant',
      'cancelled',
      'order/1: a caller sends "pay"',
      'order/1: a caller sends "cancel"',
      'order/1: the superseded hook "charge" answers "charged" with {"paymentId":"sample"}',
    ],
  ]);
  // The refund waits for the charge's answer, so this variant needs no deferring.
  expect(found(read(ORDER.replace(', defer: [cancel]', '')))).toEqual([]);
});

test('a join that one order of events blocks for good', () => {
  const machine = read(`
initial: both
states:
  both:
    parallel: true
    onDone: finish
    states:
      a: { initial: a1, states: { a1: {}, a2: { terminal: true } } }
      b: { initial: b1, states: { b1: {}, b2: { terminal: true } } }
  over: { terminal: true }
events: { finish: { internal: true } }
transitions:
  - { from: a1, event: x, to: a2 }
  - { from: b1, event: y, to: b2, guard: "'a1' in active" }
  - { from: both, event: finish, to: over }`);
  expect(found(machine)).toEqual([['stuck', 'a2, b1', 'm/1: a caller sends "x"']]);
});

const timed = (first: string, second: string) =>
  read(`
initial: waiting
states:
  waiting:
    timers: { first: { ${first}, event: leave }, second: { ${second}, event: nag } }
  left: { terminal: true }
events: { leave: { internal: true }, nag: { internal: true } }
transitions:
  - { from: waiting, event: leave, to: left }
  - { from: waiting, event: nag, to: waiting, guard: "false" }`);

test('a timer is refused only where it can fire first', () => {
  expect(found(timed('after: 1h', 'after: 2h'))).toEqual([]);
  expect(found(timed('after: 2h', 'after: 1h'))).toEqual([
    ['unhandled', 'waiting', 'm/1: the timer "second" fires'],
  ]);
  expect(found(timed('at: data.due', 'after: 90d'))).toHaveLength(1);
});

test("an expression that throws only beyond a guard's constant", () => {
  const machine = read(`
initial: open
states: { open: { stable: true }, big: { stable: true, enter: { set: { who: data.boss } } }, never: { terminal: true } }
transitions:
  - { from: open, event: bid, to: big, guard: payload.amount > 500 }
  - { from: big, event: name, to: never, set: { boss: "'x'" } }`);
  expect(found(machine)).toEqual([['threw', 'open', 'm/1: a caller sends "bid" with {"amount":501}']]);
});

test("an action that throws for one of a schema's values, and a hook's answer with no row", () => {
  const machine = defineMachine({
    name: 'm',
    initial: 'idle',
    states: { idle: { stable: true }, busy: { hook: 'work' } },
    events: {
      go: { data: z.object({ size: z.enum(['s', 'l']) }) },
      ok: { internal: true },
      odd: { internal: true },
    },
    transitions: [
      {
        from: 'idle',
        event: 'go',
        to: 'busy',
        action: (step) => void (step.payload.size === 'l' && JSON.parse('')),
      },
      { from: 'busy', event: 'ok', to: 'idle' },
      { from: 'idle', event: 'odd', to: 'idle' },
    ],
    hooks: { work: (hook) => (hook.attempt > 1 ? done('odd') : done('ok')) },
  });
  expect(found(machine)).toEqual([
    ['threw', 'idle', 'm/1: a caller sends "go" with {"size":"l"}'],
    ['unhandled', 'busy', 'm/1: a caller sends "go" with {"size":"s"}', 'm/1: the hook "work" answers "odd"'],
  ]);
});

test('a reply that crosses a timeout, and messages that keep their order', () => {
  const internal = { internal: true };
  const client = defineMachine({
    name: 'client',
    initial: 'asking',
    onCreate(step) {
      step.spawn({ machine: 'server', id: 's' });
      for (const event of ['open', 'ask']) step.send({ machine: 'server', id: 's' }, event);
    },
    states: { asking: { timeout: { after: '1m', event: 'quit' } }, over: { stable: true } },
    events: { reply: internal, quit: internal },
    transitions: [{ from: 'asking', event: ['reply', 'quit'], to: 'over' }],
  });
  const server = defineMachine({
    name: 'server',
    initial: 'closed',
    states: { closed: {}, ready: { stable: true } },
    events: { open: internal, ask: internal },
    transitions: [
      { from: 'closed', event: 'open', to: 'ready' },
      { from: 'ready', event: 'ask', to: 'ready', action: (step) => step.send(step.parent!, 'reply') },
    ],
  });
  const findings = found([client, server], { examples: { server: { start: [] } } });
  expect(findings).toEqual([
    expect.arrayContaining(['unhandled', 'over', 'client/1: the timeout of "asking" fires']),
  ]);
  expect(findings[0]!.at(-1)).toBe('client/1 gets "reply" from server/s');
});

test("a child's failure that its parent has no row for", () => {
  const parent = read(`
name: parent
initial: running
states: { running: { children: { machine: child, each: data.items, data: {}, onDone: end } }, over: { terminal: true } }
events: { end: { internal: true } }
transitions: [{ from: running, event: end, to: over }]`);
  const child = read(`
name: child
initial: busy
states: { busy: {}, fine: { terminal: true }, broken: { terminal: true, failed: true } }
transitions: [{ from: busy, event: win, to: fine }, { from: busy, event: lose, to: broken }]`);
  expect(() => verify(parent)).toThrow('Give that machine too');
  expect(verify([parent, child]).findings[0]).toMatchObject({ kind: 'unhandled', machine: 'parent' });
});

test('a search that is cut off, or that skips an event, is no proof', () => {
  const counter = read(`
initial: counting
data: { n: 0 }
states: { counting: {}, over: { terminal: true } }
transitions:
  - { from: counting, event: add, to: counting, set: { n: data.n + 1 } }
  - { from: counting, event: stop, to: over, guard: data.n > 1000 }`);
  expect(verify(counter, { situations: 50 })).toMatchObject({
    findings: [],
    isComplete: false,
    cutOff: 'situations',
  });
  const picky = defineMachine({
    name: 'm',
    initial: 'a',
    states: { a: { stable: true } },
    events: { go: { data: z.object({ code: z.string().regex(/^X\d+$/) }) } },
    transitions: [{ from: 'a', event: 'go', to: 'a' }],
  });
  expect(verify(picky)).toMatchObject({ isComplete: false, untried: ['"go" of m'] });
  expect(verify(picky, { examples: { m: { events: { go: [{ code: 'x' }] } } } }).isComplete).toBe(false);
  expect(verify(picky, { examples: { m: { events: { go: [{ code: 'X1' }] } } } }).isComplete).toBe(true);
  expect(() => verify(picky, { examples: { m: { events: { Go: [] } } } })).toThrow('did you mean "go"');
});

test('in random flat machines, it finds a stuck state exactly where the graph has one', () => {
  let seed = 7;
  const pick = (choices: number) => {
    seed = (seed * 48_271) % 2_147_483_647;
    return seed % choices;
  };
  const verdicts = new Set<boolean>();
  for (let round = 0; round < 100; round++) {
    const edges = Array.from({ length: 9 }, () => [pick(5), pick(6)] as const);
    const reach = (from: number) => {
      const seen = new Set([from]);
      for (const state of seen) for (const [a, b] of edges) if (a === state) seen.add(b);
      return seen;
    };
    const machine = defineMachine({
      name: 'm',
      initial: 's0',
      states: { s0: {}, s1: {}, s2: {}, s3: {}, s4: {}, s5: { terminal: true } },
      transitions: edges.map(([a, b], index) => ({
        from: `s${a}`,
        event: `e${index}`,
        to: `s${b}`,
      })) as never,
    });
    const stuck = [...reach(0)].filter((state) => !reach(state).has(5)).map((state) => `s${state}`);
    const { findings, situations } = verify(machine);
    expect([situations, findings.length > 0]).toEqual([reach(0).size, stuck.length > 0]);
    for (const { state } of findings) expect(stuck).toContain(state);
    verdicts.add(stuck.length > 0);
  }
  expect(verdicts.size).toBe(2);
});

test('an amount beyond what is held, a constant that is saved, and a state that no sample reaches', () => {
  const machine = read(`
initial: paid
data: { total: 100, refunded: 0 }
states: { paid: { stable: true }, telling: { hook: tell }, told: { stable: true }, odd: { stable: true } }
events: { ok: { internal: true } }
transitions:
  - { from: paid, event: refund, to: telling, guard: payload.amount > 0, set: { refunded: payload.amount } }
  - { from: telling, event: ok, to: told }
  - { from: told, event: go, to: odd, guard: "id.startsWith('z')" }
hooks: { tell: { url: "https://a.example", method: POST, save: { isTold: true }, onSuccess: ok } }
invariants:
  told: "!('told' in active) || data.isTold"
  within the total: data.refunded <= data.total`);
  const { findings, unreached } = verify(machine);
  expect([findings.map(({ invariant }) => invariant), unreached]).toEqual([['within the total'], ['m/odd']]);
  expect(() =>
    verify(machine, { examples: { m: { answers: { tell: [{ data: { istold: 1 } }] } } } }),
  ).toThrow('did you mean "isTold"?');
});

test('a misspelt state or event does not pass for sound', () => {
  expect(() => read(ORDER.replace("'cancelled' in", "'canceled' in"))).toThrow(
    '"canceled" is not a state; did you mean "cancelled"?',
  );
  const table = {
    name: 'm',
    initial: 'a',
    states: { a: { hook: 'work' }, b: { terminal: true } },
    transitions: [{ from: 'a', event: 'ok', to: 'b' }],
  };
  const kinds = (more: object) =>
    verify(defineMachine({ ...table, ...more } as never)).findings.map(({ kind }) => kind);
  expect(kinds({ hooks: { work: () => done('okay') } })).toEqual(['unhandled']);
  expect(
    kinds({ hooks: { work: () => done('ok') }, invariants: { x: ({ isIn }: any) => !isIn('c') } }),
  ).toEqual(['threw']);
});

test('check warns of an event that a row takes before it can be deferred', () => {
  const faulty = ORDER.replace('transitions:\n', '$&  - { from: charging, event: cancel, to: cancelled }\n');
  const codes = (text: string) => checkMachine(read(text)).map(({ code }) => code);
  expect([codes(ORDER), codes(faulty)]).toEqual([[], ['never-deferred']]);
});
