import { createActor, createMachine } from 'xstate';
import type { MachineDefinition } from '../src/index.js';
import { percentile, times } from './support/load.js';

const ROUNDS = 7;
const ROUND_MS = 700;

/** One machine in both notations, and events that lead it round in a circle. */
interface Case {
  readonly ours: Omit<MachineDefinition, 'name'>;
  readonly theirs: Parameters<typeof createMachine>[0];
  readonly events: readonly string[];
}

const CASES: Record<string, Case> = {
  flat: {
    events: ['start', 'fail', 'start', 'finish'],
    ours: {
      initial: 'idle',
      states: { idle: {}, busy: {}, failed: {} },
      transitions: [
        { from: ['idle', 'failed'], event: 'start', to: 'busy' },
        { from: 'busy', event: 'fail', to: 'failed' },
        { from: 'busy', event: 'finish', to: 'idle' },
      ],
    },
    theirs: {
      initial: 'idle',
      states: {
        idle: { on: { start: 'busy' } },
        busy: { on: { fail: 'failed', finish: 'idle' } },
        failed: { on: { start: 'busy' } },
      },
    },
  },
  'nested, parallel': {
    events: ['start', 'pick', 'invoice', 'pack', 'start', 'pick', 'cancel'],
    ours: {
      initial: 'idle',
      states: {
        idle: {},
        working: {
          parallel: true,
          onDone: 'finish',
          states: {
            packing: { initial: 'picking', states: { picking: {}, boxing: {}, packed: { terminal: true } } },
            billing: { initial: 'invoicing', states: { invoicing: {}, invoiced: { terminal: true } } },
          },
        },
      },
      transitions: [
        { from: 'idle', event: 'start', to: 'working' },
        { from: 'picking', event: 'pick', to: 'boxing' },
        { from: 'boxing', event: 'pack', to: 'packed' },
        { from: 'invoicing', event: 'invoice', to: 'invoiced' },
        { from: 'working', event: ['finish', 'cancel'], to: 'idle' },
      ],
    },
    theirs: {
      initial: 'idle',
      states: {
        idle: { on: { start: 'working' } },
        working: {
          type: 'parallel',
          onDone: 'idle',
          on: { cancel: 'idle' },
          states: {
            packing: {
              initial: 'picking',
              states: {
                picking: { on: { pick: 'boxing' } },
                boxing: { on: { pack: 'packed' } },
                packed: { type: 'final' },
              },
            },
            billing: {
              initial: 'invoicing',
              states: { invoicing: { on: { invoice: 'invoiced' } }, invoiced: { type: 'final' } },
            },
          },
        },
      },
    },
  },
};

/** Events a second, over one round. */
function measure(events: readonly string[], send: (event: string) => void): number {
  const began = performance.now();
  let count = 0;
  for (; performance.now() - began < ROUND_MS; count += 250 * events.length) {
    for (let i = 0; i < 250; i++) for (const event of events) send(event);
  }
  return (count * 1000) / (performance.now() - began);
}

export async function run(): Promise<void> {
  // The built library, as users get it.
  const { buildMachine, start, step }: typeof import('../src/index.js') = await import(
    new URL('../dist/src/index.js', import.meta.url).href
  );
  for (const [shape, { ours, theirs, events }] of Object.entries(CASES)) {
    const machine = buildMachine({ name: 'bench', ...ours });
    let result = start(machine, {}, 0);
    const actor = createActor(createMachine(theirs)).start();
    // The sides take turns, since the machine's speed drifts.
    const rounds = Array.from({ length: ROUNDS }, () => [
      measure(events, (name) => {
        if (!result.ok) throw new Error(result.message);
        result = step(machine, result.snapshot, { name }, 0);
      }),
      measure(events, (type) => actor.send({ type })),
    ]);
    const [ourRate, theirRate] = [0, 1].map((side) =>
      percentile(
        rounds.map((round) => round[side]),
        0.5,
      ),
    );
    console.table({
      'Statehouse step()': { 'a second': Math.round(ourRate) },
      'XState send()': { 'a second': Math.round(theirRate) },
    });
    console.log(`${shape}: ${times(ourRate / theirRate)} XState's rate`);
  }
}
