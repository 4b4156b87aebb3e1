import { defineMachine } from 'statehouse';

/** It hides one field with `present`, and makes a secret of another. */
export default defineMachine({
  name: 'vault',
  data: { label: '', score: 0, pin: null },
  secrets: ['pin'],
  present: ({ score: _, ...shown }) => shown,
  initial: 'open',
  states: { open: {} },
  transitions: [
    {
      from: 'open',
      event: 'rate',
      to: 'open',
      action: (step) => step.update({ label: step.payload.label, score: step.payload.points }),
    },
  ],
});

export const locker = defineMachine({
  name: 'locker',
  data: { pin: null },
  secrets: ['pin'],
  initial: 'open',
  states: { open: {} },
  transitions: [
    {
      from: 'open',
      event: 'lock',
      to: 'open',
      action: (step) => step.update({ pin: step.payload.typed.code }),
    },
  ],
  onDelete: (step) => step.data.pin === null || step.refuse('It is locked.'),
});
