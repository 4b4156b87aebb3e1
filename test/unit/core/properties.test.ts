import fc from 'fast-check';
import { expect, test } from 'vitest';
import {
  buildMachine,
  describeMachine,
  formatDuration,
  parseDuration,
  start,
  step,
} from '../../../src/index.js';
import { accepted, changesOf } from '../../support/core/accepted.js';

const runs = { seed: 20_261_225, numRuns: 200 };
const STATES = ['a', 'b', 'constructor', '状态'];
const EVENTS = ['x', 'y', 'valueOf'];
const state = fc.constantFrom(...STATES);
const event = fc.constantFrom(...EVENTS);
const tables = fc.uniqueArray(fc.record({ from: state, event, to: state }), {
  selector: (row) => `${row.from} ${row.event}`,
  maxLength: 12,
});
const machineOf = (transitions) =>
  buildMachine({
    name: 'random',
    initial: 'a',
    states: Object.fromEntries(STATES.map((name) => [name, {}])),
    transitions,
  });

test('step follows the table, numbers history without gaps and never changes its input', () => {
  fc.assert(
    fc.property(tables, fc.array(event, { maxLength: 30 }), (rows, events) => {
      const machine = machineOf(
        rows.map((row) => ({ ...row, action: (s) => s.update({ last: row.event }) })),
      );
      let { snapshot } = accepted(start(machine, {}, 0));
      for (const [now, name] of events.entries()) {
        const before = JSON.stringify(snapshot);
        const row = rows.find((candidate) => candidate.from === snapshot.state && candidate.event === name);
        const result = step(machine, snapshot, name, now);
        expect(JSON.stringify(snapshot)).toBe(before);
        expect(result).toEqual(step(machine, JSON.parse(before), name, now));
        expect(result.ok).toBe(row !== undefined);
        if (!result.ok) continue;
        expect(changesOf(result)).toMatchObject([
          { version: snapshot.version + 1, from: snapshot.state, to: row.to },
        ]);
        expect(result.snapshot.visit).toBe(snapshot.visit + (row.to === row.from ? 0 : 1));
        snapshot = result.snapshot;
      }
    }),
    runs,
  );
});

test('a description builds the same machine again', () => {
  fc.assert(
    fc.property(tables, (rows) => {
      const description = describeMachine(machineOf(rows));
      expect(description.transitions).toHaveLength(rows.length);
      expect(describeMachine(buildMachine(description))).toEqual(description);
    }),
    runs,
  );
});

test('a formatted duration reads back the same', () => {
  fc.assert(
    fc.property(fc.nat(), (ms) => {
      expect(parseDuration(formatDuration(ms))).toBe(ms);
    }),
    runs,
  );
});
