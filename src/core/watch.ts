import type { Machine } from './machine.js';
import type { Change } from './snapshot.js';

/** Tells the machine's watchers of changes that are stored. One that throws or rejects stops no other. */
export function announce(
  machine: Machine,
  id: string,
  changes: readonly Change[],
  onError: (error: unknown) => void,
): void {
  for (const watcher of machine.options.watchers ?? []) {
    for (const change of changes) {
      try {
        const result: unknown = watcher(change, { machine: machine.name, id });
        if (result instanceof Promise) result.catch(onError);
      } catch (error) {
        onError(error);
      }
    }
  }
}
