import type { Fault } from '../base/faults.js';
import { quote } from '../base/text.js';
import type { MachineDefinition, OneOrMany } from './definition.js';
import { MAX_ROWS } from './limits.js';
import type { Row } from './machine.js';

/** Rows by state, then by event. */
export type Table = Map<string, Map<string, Row>>;

export function listOf(names: OneOrMany<string>): readonly string[] {
  return typeof names === 'string' ? [names] : names;
}

/** Expands the lists of states and events into single rows, adding what is wrong with them to `faults`. */
export function buildTable(definition: MachineDefinition, faults: Fault[]): Table {
  const table: Table = new Map(Object.keys(definition.states).map((name) => [name, new Map()]));
  const size = definition.transitions.reduce(
    (sum, t) => sum + listOf(t.from).length * listOf(t.event).length * Math.max(listOf(t.to).length, 1),
    0,
  );
  if (size > MAX_ROWS) {
    faults.push({
      path: ['transitions'],
      message: `${size} rows, counting each target, are more than the limit of ${MAX_ROWS}`,
    });
    return table;
  }

  for (const [index, transition] of definition.transitions.entries()) {
    const report = (field: string, message: string): void => {
      faults.push({ path: ['transitions', index, field], message });
    };
    for (const field of ['from', 'event', 'to'] as const) {
      const names = listOf(transition[field]);
      if (names.length === 0) report(field, 'needs at least one name');
      if (field === 'event') continue;
      for (const name of names) if (!table.has(name)) report(field, `${quote(name)} is not a state`);
    }

    const { guard, action, hook } = transition;
    const to = Object.freeze([...new Set(listOf(transition.to))]);
    for (const from of new Set(listOf(transition.from))) {
      const rows = table.get(from);
      if (!rows) continue;
      if (definition.states[from]?.terminal)
        report('from', `${quote(from)} is terminal, so nothing may leave it`);
      for (const event of new Set(listOf(transition.event))) {
        if (rows.has(event) && !transition.replace) {
          report(
            'event',
            `${quote(from)} already has a row for ${quote(event)}; set "replace" to override it`,
          );
        }
        rows.set(event, Object.freeze({ from, event, to, guard, action, hook }));
      }
    }
  }
  return table;
}
