import { defineMachine } from '../../../dist/src/index.js';

/** Two of them pass a counter back and forth until it reaches `until`, so a message is always on its way. */
export const player = defineMachine({
  name: 'player',
  initial: 'playing',
  states: { playing: { stable: true } },
  transitions: [],
  commands: {
    ball(step) {
      const { count, to } = step.payload;
      step.update({ hits: (step.data.hits ?? 0) + 1, last: count });
      if (!step.data.isOver)
        step.send({ machine: 'player', id: to }, 'ball', { count: count + 1, to: step.id });
    },
    stop: (step) => step.update({ isOver: true }),
  },
});

export const safe = defineMachine({
  name: 'safe',
  initial: 'shut',
  secrets: ['code'],
  unique: ({ name }) => ({ name }),
  states: { shut: { stable: true, defer: ['later'] }, open: {} },
  transitions: [
    { from: 'shut', event: 'open', to: 'open' },
    { from: 'open', event: 'later', to: 'open' },
  ],
  commands: { add: (step) => step.update(step.payload) },
});
