import type { Fault } from '../base/faults.js';
import { isPlainObject } from '../core/shape.js';

/** A fault for each `todo` that `statehouse convert` has left on a machine, a state or a row. */
export function todoFaults(file: unknown): Fault[] {
  if (!isPlainObject(file)) return [];
  const rows: unknown[] = Array.isArray(file.transitions) ? file.transitions : [];
  return [...inState(file, []), ...rows.flatMap((row, index) => ownTodos(row, ['transitions', index]))];
}

function inState(state: unknown, path: Fault['path']): Fault[] {
  const inside = isPlainObject(state) && isPlainObject(state.states) ? Object.entries(state.states) : [];
  return [
    ...ownTodos(state, path),
    ...inside.flatMap(([name, inner]) => inState(inner, [...path, 'states', name])),
  ];
}

function ownTodos(part: unknown, path: Fault['path']): Fault[] {
  if (!isPlainObject(part) || part.todo === undefined) return [];
  const todos: unknown[] = [part.todo].flat();
  return todos.map((todo) => ({
    path: [...path, 'todo'],
    message: `fill this in, and then delete the "todo"${typeof todo === 'string' ? `: ${todo}` : ''}`,
  }));
}
