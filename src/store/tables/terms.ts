import { countedIn, countedLabel } from '../counted-labels.js';
import type { InstanceRow } from '../store.js';
import { digest, sortableNumber } from './keys.js';
import { positionKey } from './layout.js';
import type { Properties } from './payload.js';

// Tables has no secondary index, and throttles by the rows that it scans. So each state and label of an instance is
// a term, under which an empty row points at it. A term's pointers lie in the order of lists.

/** A transaction takes 100 writes, and may have to remove this many pointers and add as many. */
export const MAX_POINTERS = 40;

const ALSO = countedLabel('also', '');

const term = (...parts: string[]): string => `term.${digest(...parts)}.`;

export const stateTerm = (machine: string, state: string): string => term(machine, 'state', state);

export function labelTerm(machine: string, name: string, value: string): string {
  return name.startsWith(ALSO)
    ? stateTerm(machine, name.slice(ALSO.length))
    : term(machine, 'label', name, value);
}

/** Of the instances that have more terms than pointers. Every filtered list looks at these too. */
export const overflowTerm = (machine: string): string => term(machine, 'overflow');

/** By key. A state's pointer says since when, so that a list of overdue instances fetches only those. */
export function pointersOf(row: InstanceRow): Map<string, Properties> {
  const { machine, labels } = row;
  const position = positionKey(row);
  const entered = { entered: sortableNumber(row.enteredAt) };
  const pointers = new Map<string, Properties>();
  for (const [name, value] of Object.entries(labels))
    pointers.set(labelTerm(machine, name, value) + position, {});
  for (const state of [row.state, ...countedIn(labels, 'also')])
    pointers.set(stateTerm(machine, state) + position, entered);
  return pointers.size > MAX_POINTERS ? new Map([[overflowTerm(machine) + position, entered]]) : pointers;
}
