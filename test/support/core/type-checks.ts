// Compiled, never run. Each expected error that does not occur fails the compilation.
import { z } from 'zod';
import { defineMachine, done, type Snapshot, type StateOf, step } from '../../../src/index.js';

const inferred = defineMachine({
  name: 'inferred',
  initial: 'idle',
  states: { idle: {}, busy: { timeout: { after: '1m', event: 'fail' } } },
  transitions: [
    { from: 'idle', event: 'go', to: 'busy' },
    { from: 'busy', event: ['fail', 'stop'], to: 'idle' },
  ],
  commands: { beat: (s) => s.renewTimeout() },
});
declare const snapshot: Snapshot<'idle' | 'busy', Record<string, unknown>>;
step(inferred, snapshot, 'beat', 0);
// @ts-expect-error: no such event
step(inferred, snapshot, 'goo', 0);

defineMachine({
  name: 'declared',
  // @ts-expect-error: no such state
  initial: 'idel',
  data: z.object({ count: z.number().default(0) }),
  events: { add: { data: z.object({ amount: z.number() }) }, stop: {} },
  states: {
    idle: {},
    // @ts-expect-error: no such event
    busy: { timeout: { after: '1m', event: 'stopp' } },
  },
  transitions: [
    {
      from: 'idle',
      event: 'add',
      to: 'busy',
      action: (s) => s.update({ count: s.data.count + s.payload.amount }),
    },
    // @ts-expect-error: no such target
    { from: 'busy', event: 'stop', to: 'idel' },
    // @ts-expect-error: the payload has no such field
    { from: 'busy', event: 'add', to: 'busy', guard: (s) => s.payload.amuont > 0 },
    // @ts-expect-error: the data has another type
    { from: 'idle', event: 'stop', to: 'idle', action: (s) => s.update({ count: 'many' }) },
  ],
  // @ts-expect-error: no such event
  hooks: { good: () => done('stop'), bad: () => done('stopp') },
});

defineMachine({
  name: 'undeclared-event',
  initial: 'idle',
  events: { go: {} },
  states: { idle: {} },
  // @ts-expect-error: no such event
  transitions: [{ from: 'idle', event: 'goo', to: 'idle' }],
});

const nested = defineMachine({
  name: 'nested',
  initial: 'outer',
  data: { tries: 0 },
  states: {
    outer: {
      parallel: true,
      onDone: 'finish',
      states: {
        left: {
          initial: 'inner',
          states: {
            inner: {
              initial: 'deepest',
              states: { deepest: { enter: (s) => s.update({ tries: s.data.tries + 1 }) } },
            },
          },
        },
        // @ts-expect-error: no such state
        right: { initial: 'othr', states: { other: { timers: { tick: { every: '1m', event: 'go' } } } } },
        // @ts-expect-error: no such event
        third: { defer: ['goo'] },
      },
    },
    over: { terminal: true },
  },
  transitions: [
    { from: 'deepest', event: 'go', to: 'other', set: { tries: (s) => s.data.tries + 1 } },
    { from: '*', event: 'finish', to: 'over', guard: (s) => s.isIn('inner') },
    { from: 'other', to: 'over', guard: (s) => s.data.tries > 1 },
    // @ts-expect-error: no such target
    { from: 'outer', event: 'go', to: 'deepst' },
    // @ts-expect-error: no such target
    { from: 'third', event: 'go', toAll: ['deepest', 'othr'] },
    // @ts-expect-error: no such field
    { from: 'inner', event: 'go', set: { trys: 1 } },
    // @ts-expect-error: no such event
    { from: 'left', event: 'go', raise: 'finsh' },
  ],
});
declare const inside: Snapshot<StateOf<typeof nested>, { tries: number }>;
step(nested, inside, 'finish', 0);
// @ts-expect-error: no such event, though one row has none
step(nested, inside, 'finsh', 0);

defineMachine({
  name: 'accepting',
  initial: 'idle',
  states: { idle: {} },
  events: { add: { accepts: { amount: 'number' } } },
  transitions: [
    { from: 'idle', event: 'add', to: 'idle', guard: (s) => (s.payload.amount ?? 0) > 1 },
    { from: 'idle', to: 'idle', guard: () => false },
    // @ts-expect-error: the payload has no such field
    { from: 'idle', event: 'add', to: 'idle', guard: (s) => s.payload.amuont === 1 },
  ],
});
