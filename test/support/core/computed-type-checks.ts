// Compiled, never run. Each expected error that does not occur fails the compilation.
import { defineMachine, fromNames, type TransitionOf, z } from '../../../src/index.js';

const STATES = ['idle', 'busy'] as const;
const data = z.object({ count: z.number() });
const events = {
  ...fromNames(['add', 'take'], () => ({ data: z.object({ amount: z.number() }) })),
  rename: { data: z.object({ name: z.string() }) },
};
type Row = TransitionOf<z.output<typeof data>, (typeof STATES)[number], typeof events>;

const rows: Row[] = [
  { from: 'idle', event: 'add', to: 'busy', action: (s) => s.update({ count: s.payload.amount }) },
  { from: 'busy', event: 'rename', to: 'busy', guard: (s) => s.payload.name !== '' },
  // @ts-expect-error: the payload is another event's
  { from: 'busy', event: 'take', to: 'idle', guard: (s) => s.payload.name !== '' },
  // @ts-expect-error: no such event
  { from: 'busy', event: 'ad', to: 'idle' },
];
const computed = { name: 'computed', data, events, states: fromNames(STATES, () => ({})) };

defineMachine({ ...computed, initial: 'idle', transitions: rows });

defineMachine({
  ...computed,
  // @ts-expect-error: no such state
  initial: 'idel',
  transitions: [{ from: 'idle', event: 'take', to: 'idle', guard: (s) => s.payload.amount > 0 }, ...rows],
});

defineMachine({
  ...computed,
  initial: 'idle',
  transitions: (['add', 'take'] as const).map((event) => ({ from: 'idle', event, to: 'busy' }) as const),
});

declare const rowsWithAnotherState: TransitionOf<z.output<typeof data>, 'idle' | 'gone', typeof events>[];
// @ts-expect-error: no such state
defineMachine({ ...computed, initial: 'idle', transitions: rowsWithAnotherState });
