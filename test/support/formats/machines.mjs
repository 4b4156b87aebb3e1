import { defineMachine } from '../../../dist/src/index.js';

/** Keeps the lines that it is sent, in order, and can pass lines on to another diary. */
export const diary = defineMachine({
  name: 'diary',
  initial: 'open',
  states: { open: { timeout: { after: '1d', event: 'close' } }, closed: { stable: true } },
  transitions: [{ from: 'open', event: 'close', to: 'closed' }],
  commands: {
    write: (step) => step.update({ lines: [...(step.data.lines ?? []), step.payload.line] }),
    pass(step) {
      for (const line of step.payload.lines)
        step.send({ machine: 'diary', id: step.payload.to }, 'write', { line });
    },
  },
});
