import type { Counted, InstanceRow } from './store.js';

// A store counts instances by each row's `state`, and by two kinds of label that name a state:
//   also      each other state that an instance with nested states is in
//   problems  each state that an instance with a problem is in, and the empty name for the instance itself

const PREFIXES: Record<Counted, string> = { also: '$in:', problems: '$problem:' };

export function countedLabel(kind: Counted, state: string): string {
  return PREFIXES[kind] + state;
}

export function countedIn(labels: InstanceRow['labels'], kind: Counted): string[] {
  const prefix = PREFIXES[kind];
  return Object.keys(labels).flatMap((name) => (name.startsWith(prefix) ? name.slice(prefix.length) : []));
}

export function isInState({ state, labels }: Pick<InstanceRow, 'state' | 'labels'>, wanted: string): boolean {
  return state === wanted || Object.hasOwn(labels, countedLabel('also', wanted));
}

/** Those states are counted as if they were another machine's. No real machine's name has a slash. */
export function counterOf(machine: string, kind: Counted): string {
  return `${machine}/${kind}`;
}

/** Every count that these labels add to. */
export function countsOf(machine: string, labels: InstanceRow['labels']): [counter: string, state: string][] {
  return (Object.keys(PREFIXES) as Counted[]).flatMap((kind) =>
    countedIn(labels, kind).map((state): [string, string] => [counterOf(machine, kind), state]),
  );
}
