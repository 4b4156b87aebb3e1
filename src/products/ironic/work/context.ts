import { done, type HookContext, type HookOutcome } from '../../../index.js';
import { isSealed, type Services } from '../../../kit/index.js';
import type { NodeData } from '../node/data.js';
import type { WorkEvent } from '../node/event-names.js';
import type { Report } from '../node/report.js';

/** One call of the hook. */
export interface Work {
  readonly services: Services;
  readonly hook: HookContext<NodeData>;
}

export class TaskError extends Error {
  constructor(
    message: string,
    /** Whether trying again may help. */
    readonly transient = false,
  ) {
    super(message);
  }
}

export function finished(report: Report = {}): HookOutcome<WorkEvent> {
  return done('step', report);
}

/** A copy with every sealed value opened, at any depth. */
export function opened<Value>(value: Value, open: (sealed: string) => string): Value {
  return JSON.parse(JSON.stringify(value), (_, leaf) => (isSealed(leaf) ? open(leaf) : leaf));
}
