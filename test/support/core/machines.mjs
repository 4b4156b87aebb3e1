import { defineMachine, done } from '../../../dist/src/index.js';

const call = async (url, body) => (await fetch(url, { method: 'POST', body: JSON.stringify(body) })).json();

/** Its hook asks the test what to answer, and makes one fenced write before it does. */
export const puppet = defineMachine({
  name: 'puppet',
  initial: 'idle',
  secrets: ['password'],
  unique: ({ name }) => ({ name }),
  events: {
    go: {},
    stop: {},
    rename: {},
    beat: {},
    scribble: {},
    rekey: { secrets: ['password'] },
    finish: { internal: true },
    fail: { internal: true },
  },
  states: {
    idle: { stable: true },
    busy: { hook: 'ask', timeout: { after: '1h', event: 'fail', override: ({ timeout }) => timeout } },
    broken: {},
  },
  transitions: [
    { from: ['idle', 'broken'], event: 'go', to: 'busy', action: (step) => step.update(step.payload) },
    { from: 'busy', event: ['finish', 'stop'], to: 'idle' },
    { from: 'busy', event: 'fail', to: 'broken' },
  ],
  commands: {
    rename: (step) => step.update(step.payload),
    rekey: (step) => step.update(step.payload),
    beat: (step) => step.setDeadline(step.deadline + step.payload.ms),
    scribble: (step) => {
      step.data.scribbled = true;
      throw new Error('out of ink');
    },
  },
  hooks: {
    ask: {
      retry: { attempts: 3, delay: '50ms' },
      timeout: '4m',
      async run({ id, data, memo, attempt, runId, assertCurrent, openSecret }) {
        if (!data.url) return done();
        const password = data.password && openSecret(data.password);
        const answer = await call(`${data.url}/ask`, { id, memo, attempt, runId, password });
        try {
          await assertCurrent();
          await call(`${data.url}/write`, { id });
        } finally {
          await call(`${data.url}/end`, { id });
        }
        if (answer.throw) throw new Error(answer.throw);
        return answer;
      },
    },
  },
});

/** Spawns children and sends each a run of numbers. */
export const talker = defineMachine({
  name: 'talker',
  initial: 'on',
  states: { on: {}, off: {} },
  transitions: [{ from: 'off', event: 'wake', to: 'on' }],
  commands: {
    tell: (step) => {
      for (const id of step.payload.ids) {
        step.spawn({ machine: 'talker', id });
        for (const n of step.payload.numbers)
          step.send({ machine: 'talker', id }, step.payload.event ?? 'hear', n);
      }
    },
    confide: (step) => {
      step.spawn({ machine: 'puppet', id: `${step.id}-spawned` }, { password: 'made up' });
      step.spawn({ machine: 'puppet', id: `${step.id}-told` });
      step.send({ machine: 'puppet', id: `${step.id}-told` }, 'rekey', { password: 'made up' });
    },
    hear: (step) => step.update({ heard: [...(step.data.heard ?? []), step.payload] }),
  },
});
