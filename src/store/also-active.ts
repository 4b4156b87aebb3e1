import type { InstanceRow } from './store.js';

// An instance with nested states is in more than its row's `state`. Each other active state is a label.

const PREFIX = '$in:';

export function alsoActiveLabel(state: string): string {
  return PREFIX + state;
}

export function alsoActiveIn(labels: InstanceRow['labels']): string[] {
  return Object.keys(labels).flatMap((name) => (name.startsWith(PREFIX) ? name.slice(PREFIX.length) : []));
}

export function isInState({ state, labels }: Pick<InstanceRow, 'state' | 'labels'>, wanted: string): boolean {
  return state === wanted || Object.hasOwn(labels, alsoActiveLabel(wanted));
}

/** Those states are counted as if they were another machine's. No real machine's name has a slash. */
export function alsoActiveCounter(machine: string): string {
  return `${machine}/also`;
}
