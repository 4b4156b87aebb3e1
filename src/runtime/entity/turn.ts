import { withinTime } from '../../base/time-limit.js';
import type { Runtime } from '../runtime.js';
import type { EntityState } from './state.js';

/** One operation at work on an entity. `state` is changed in place and stored when the operation ends. */
export interface Turn {
  readonly runtime: Runtime;
  readonly key: string;
  readonly state: EntityState;
  readonly now: number;
}

/** A function that times out consumes its whole batch, so nothing in the entity may wait for long. */
const IO_LIMIT_MS = 15_000;

export function promptly<T>(what: string, work: Promise<T>): Promise<T> {
  return withinTime(IO_LIMIT_MS, what, work);
}
