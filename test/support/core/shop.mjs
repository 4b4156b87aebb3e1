import { defineMachine, done } from '../../../dist/src/index.js';

// SHOP_RELEASE=renamed stands for a later release of this code, under the same versions.
const OPEN = process.env.SHOP_RELEASE === 'renamed' ? 'listening' : 'open';

/** Counts numbered messages, and notes any that is out of turn. */
export const inbox = defineMachine({
  name: 'inbox',
  initial: OPEN,
  secrets: ['password'],
  states: {
    [OPEN]: { timeout: { after: '1h', event: 'close', override: ({ patience }) => patience } },
    closed: { terminal: true },
  },
  events: {
    close: {},
    hear: {},
    beat: {},
    rekey: { secrets: ['password'] },
    nested: { sealNested: (data, seal) => ({ inner: seal(data.outer.inner) }) },
  },
  transitions: [{ from: OPEN, event: 'close', to: 'closed' }],
  commands: {
    hear: (step) =>
      step.update(
        step.payload.n === (step.data.heard ?? 0) ? { heard: step.payload.n + 1 } : { outOfTurn: true },
      ),
    beat(step) {
      step.quiet();
      step.update(step.payload ?? {});
    },
    rekey: (step) => step.update(step.payload),
    nested() {},
  },
  onCreate: (step) => step.data.refuse && step.refuse('Not today.'),
  present: (data) => (data.unshowable ? data.missing.field : data),
});

export const sender = defineMachine({
  name: 'sender',
  initial: 'on',
  states: { on: { stable: true } },
  transitions: [],
  commands: {
    spawn(step) {
      const { machine = 'inbox', ids, data } = step.payload;
      for (const id of ids) step.spawn({ machine, id }, data);
    },
    tell(step) {
      const { id, event = 'hear', from = 0, count = 1, pad = '' } = step.payload;
      for (let n = from; n < from + count; n++) step.send({ machine: 'inbox', id }, event, { n, pad });
    },
    report: (step) => step.send(step.parent, 'heard'),
    heard: (step) => step.update({ heard: true }),
  },
});

const MISHAPS = {
  callback: () => new Promise(() => setTimeout(() => JSON.parse('?'))),
  exit: () => process.exit(1),
};

export const careless = defineMachine({
  name: 'careless',
  initial: 'working',
  states: { working: { hook: 'work' }, failed: { terminal: true } },
  transitions: [{ from: 'working', event: 'fail', to: 'failed' }],
  hooks: {
    work: { run: ({ data }) => MISHAPS[data.mishap]?.() ?? done(), retry: { attempts: 2, delay: '10ms' } },
  },
});
