import fc from 'fast-check';
import { expect, test } from 'vitest';
import { defineMachine, z } from '../../../src/index.js';
import { decide, type Input } from '../../../src/runtime/entity/decide.js';
import { type EntityState, freshState, instanceOf, readState } from '../../../src/runtime/entity/state.js';

const address = { machine: 'lock', id: 'one' };
const lock = defineMachine({
  name: 'lock',
  data: z.object({ name: z.string().optional(), seen: z.array(z.number()).default([]) }),
  unique: ({ name }) => ({ name }),
  initial: 'open',
  states: { open: {}, shut: { hook: 'bolt', timeout: { after: 50, event: 'open' } } },
  events: { shut: {}, open: {}, count: { data: z.object({ n: z.number(), name: z.string() }) } },
  transitions: [
    {
      from: 'open',
      event: 'shut',
      to: 'shut',
      action: (step) => step.send({ machine: 'log', id: 'a' }, 'shut'),
    },
    { from: 'shut', event: 'open', to: 'open' },
  ],
  commands: {
    count: (step) => step.update({ name: step.payload.name, seen: [...step.data.seen, step.payload.n] }),
  },
  hooks: { bolt: () => ({ kind: 'done' }) },
});
const secrets = {
  sealFields: (data) => data,
  sealEvent: (data) => data,
  reseal: (text) => text,
  newKey: () => 'key',
};

function frozen<Value>(value: Value): Value {
  if (typeof value === 'object' && value !== null) for (const inner of Object.values(value)) frozen(inner);
  return Object.freeze(value);
}

/** The look-up numbered `failAt` fails. The answers are those of an empty store. */
function run(state: EntityState, operation: Input, now: number, failAt = -1) {
  const deciding = decide(frozen(state), frozen(operation), { key: 'lock~one', now, secrets });
  let next = deciding.next();
  for (let lookups = 0; !next.done; lookups++) {
    const answer = { machine: lock, verdicts: [false], admission: true }[next.value.kind];
    next = lookups === failAt ? deciding.throw(new Error('The store is down')) : deciding.next(answer);
  }
  return next.value;
}

const request = (n: number, intent: any): Input => ({
  op: 'request',
  address,
  id: `r${n}`,
  at: n,
  intent,
  by: 'test',
});
const turns = fc.array(
  fc.record({
    kind: fc.constantFrom('count', 'shut', 'open', 'wake', 'result', 'repeat'),
    failAt: fc.integer({ min: -3, max: 2 }),
  }),
  { maxLength: 30, size: 'max' },
);

test('a decision changes no argument and is repeatable, and failing look-ups lose, repeat and reorder nothing', () => {
  fc.assert(
    fc.property(turns, (list) => {
      let { state } = run(freshState(address, 0), request(0, { kind: 'create' }), 0);
      const counted: number[] = [];
      const count = (n: number) =>
        request(n, { kind: 'event', name: 'count', data: { n, name: `name ${n % 3}` } });
      for (const [index, { kind, failAt }] of list.entries()) {
        const [n, now] = [index + 1, index * 200];
        const { incarnation, hookStep: step } = state.instance!;
        let operation = request(n, { kind: 'event', name: kind });
        if (kind === 'wake') operation = { op: 'wake', at: now };
        if (kind === 'result')
          operation = { op: 'result', address, incarnation, step, outcome: { kind: 'done' } };
        if (kind === 'count') counted.push(n);
        if (kind === 'count' || (kind === 'repeat' && counted.length > 0)) operation = count(counted.at(-1)!);

        const decision = run(state, operation, now, failAt);
        expect(run(state, operation, now, failAt)).toEqual(decision);
        if (decision.state.parked.length > 0) expect(decision.state.setback).not.toBeNull();
        state = readState(JSON.parse(JSON.stringify(decision.state)));
      }
      // The first handles what is parked, which may start a timeout for the second.
      for (const at of [1e6, 2e6]) state = run(state, { op: 'wake', at }, at).state;
      expect(state.parked).toEqual([]);
      expect(instanceOf(state)).toMatchObject({ state: 'open', data: { seen: counted } });
    }),
    { seed: 12, numRuns: 100 },
  );
});
