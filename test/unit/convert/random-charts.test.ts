import fc from 'fast-check';
import { expect, test } from 'vitest';
import { createActor, createMachine, SimulatedClock } from 'xstate';
import { convertChart } from '../../../src/convert/index.js';
import { toMermaid } from '../../../src/diagrams/index.js';
import { machineIn, started } from '../../support/machines/charts.js';

const EVENTS = ['x', 'y', 'z'];
const runs = { seed: 19, numRuns: Number(process.env.CHARTS ?? 30), endOnFailure: true };
const dice = fc.array(fc.noBias(fc.nat(1_000_000)), { minLength: 211, maxLength: 211 }).map((numbers) => {
  let used = 0;
  return (sides: number) => numbers[used++ % numbers.length] % sides;
});

test('a drawing converts to a machine with the same drawing', () => {
  const marks = ['', ' b', ', c', ': "d"', ' --> e', ' #35;', ' é漢', ' {f}', ' %% g', ' / h', '<br>'];
  fc.assert(
    fc.property(dice, (roll) => {
      const [sources, targets, transitions]: [string[], string[], object[]] = [['*'], [], []];
      function grow(depth: number, parallel: boolean): object {
        const states: Record<string, object> = {};
        for (let left = 1 + roll(3); left > 0; left--) {
          const name = `n${targets.length}${marks[roll(marks.length)]}`;
          const kind = depth > 2 ? 0 : roll(6);
          targets.push(name);
          if (kind === 5 && !parallel && Object.keys(states).length > 0) {
            states[name] = { terminal: true };
            continue;
          }
          sources.push(name);
          const timers = roll(4) === 0 ? { t: { every: '90s', event: `tick ${name}` } } : undefined;
          if (timers) transitions.push({ from: name, event: timers.t.event, to: name });
          states[name] = { timers, ...((kind === 3 || kind === 4) && grow(depth + 1, kind === 4)) };
        }
        const initial = parallel ? undefined : Object.keys(states)[0];
        if (depth > 0 && !parallel && roll(3) === 0) {
          targets.push(`h${targets.length}`);
          states[targets.at(-1)!] = {
            history: roll(2) ? 'deep' : 'shallow',
            initial: roll(2) ? initial : undefined,
          };
        }
        return { states, initial, parallel };
      }
      const { parallel: _, ...tree }: any = grow(0, false);
      for (const from of sources)
        for (const event of EVENTS.filter(() => roll(2))) {
          const row = { from, event: event + marks[roll(marks.length)] };
          if (roll(3) === 0)
            transitions.push({ ...row, to: targets[roll(targets.length)], guard: 'data.n in [1, 2]' });
          transitions.push({ ...row, to: targets[roll(targets.length)] });
        }
      const drawing = toMermaid(machineIn(JSON.stringify({ ...tree, transitions })));
      const { yaml, gaps } = convertChart(drawing);
      expect(gaps.map(({ message }) => message)).toEqual([expect.stringContaining('does not hold hooks')]);
      // The order of arrows, and of the labels on one, is free.
      const parts = (text: string) =>
        text
          .split('\n')
          .map((line) => line.split(/: |, /).sort().join())
          .sort();
      expect(parts(toMermaid(machineIn(yaml.replace(/^todo:.*\n/m, ''))))).toEqual(parts(drawing));
    }),
    runs,
  );
});

test('an XState chart whose names repeat runs as it does in XState, delays included', async () => {
  await fc.assert(
    fc.asyncProperty(dice, async (roll) => {
      const paths: string[] = [];
      const all: any[] = [];
      function grow(path: string[]): object {
        const state: any = {};
        if (path.length === 0 || (path.length < 3 && roll(2))) {
          state.initial = 'a';
          state.states = Object.fromEntries(['a', 'b'].map((key) => [key, grow([...path, key])]));
        }
        if (path.length > 0) paths.push(`#m.${path.join('.')}`);
        if (path.length > 0) all.push(state);
        return state;
      }
      const config = { id: 'm', ...grow([]) };
      const row = () => ({ target: roll(8) ? paths[roll(paths.length)] : undefined, reenter: roll(4) === 0 });
      for (const state of all) {
        state.on = Object.fromEntries(EVENTS.filter(() => roll(2)).map((event) => [event, row()]));
        if (!state.states && roll(3) === 0) state.after = { 2500: row() };
      }
      const { yaml, gaps } = convertChart(JSON.stringify(config));
      expect(gaps).toEqual([]);
      const { machines, instance } = await started(yaml);
      const clock = new SimulatedClock();
      const theirs = createActor(createMachine(config as any), { clock }).start();
      const pathOf = (value: any): string =>
        typeof value === 'string'
          ? value
          : Object.entries(value)
              .map(([key, inner]) => `${key}.${pathOf(inner)}`)
              .join();
      for (let left = 20; left > 0; left--) {
        const type = EVENTS[roll(3)];
        theirs.send({ type });
        await instance.send(type).catch(({ code }) => expect(code).toMatch(/^(not-allowed|unknown-event)$/));
        for (const ms of [500, 500]) {
          clock.increment(ms);
          await machines.advance(ms);
        }
        const path = pathOf(theirs.getSnapshot().value);
        expect(instance.active).toEqual([path]);
      }
    }),
    runs,
  );
});
