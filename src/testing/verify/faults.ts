import { messageOf } from '../../base/errors.js';
import { quote } from '../../base/text.js';
import { activeStates, type InvariantView, type Machine, type Refusal } from '../../core/index.js';
import { leavesOf } from '../../core/tree.js';
import { instanceOf } from '../../runtime/entity/state.js';
import type { Instance } from '../../runtime/instance.js';
import type { Commit } from '../memory-driver.js';

export type FaultKind = 'stuck' | 'unhandled' | 'threw' | 'invariant';

export interface Fault {
  readonly kind: FaultKind;
  readonly machine: string;
  /** The active leaves, joined by commas. */
  readonly state: string;
  readonly message: string;
  readonly invariant?: string;
}

/** A problem keeps only the words of the refusal behind it. */
const THROWN = /An action for ".*?" failed|The expression ".*" failed/;
const REFUSED_ANSWER = /^The answer of the hook ".*?" was refused/;
/** An action meant to refuse, or the sender is told, and has its own say. */
const NO_FAULT = ['refused', 'not-found', 'exists'];

export const hasThrown = ({ code }: Refusal): boolean =>
  code === 'action-failed' || code === 'expression-failed';

export function faultAt(instance: Instance, kind: FaultKind, message: string): Fault {
  return { kind, machine: instance.machine, state: leavesOf(instance).join(', '), message };
}

/** What went wrong in one operation. `before` is undefined for a creation. */
export function faultIn(
  machine: Machine,
  before: Instance | undefined,
  commit: Commit,
  now: number,
): Fault | undefined {
  const after = instanceOf(commit.state);
  const cause = [
    ...commit.reports.flatMap((report) =>
      report.kind === 'dropped' && !NO_FAULT.includes(report.problem.code) ? report.problem.message : [],
    ),
    ...commit.changes.flatMap(({ error = '' }) => (REFUSED_ANSWER.test(error) ? error : [])),
    ...(after?.problems ?? []).flatMap(({ kind, cause }) => (kind === 'reported' ? [] : cause)),
  ][0];
  if (cause === undefined) return after && brokenInvariant(machine, after, now);
  const kind = THROWN.test(cause) ? 'threw' : 'unhandled';
  const place = after ?? before;
  return place
    ? faultAt(place, kind, cause)
    : { kind, machine: machine.name, state: machine.initial, message: cause };
}

function brokenInvariant(machine: Machine, instance: Instance, now: number): Fault | undefined {
  const { id, state, data } = instance;
  function isIn(name: string): boolean {
    if (!machine.states.has(name)) throw new Error(`${quote(name)} is not a state`);
    return activeStates(machine, instance).includes(name);
  }
  const view: InvariantView = { id, state, data: data as object, now, active: leavesOf(instance), isIn };
  for (const [name, holds] of Object.entries(machine.options.invariants ?? {})) {
    try {
      if (!holds(view))
        return {
          ...faultAt(instance, 'invariant', `The invariant ${quote(name)} does not hold.`),
          invariant: name,
        };
    } catch (error) {
      return faultAt(instance, 'threw', `The invariant ${quote(name)} threw: ${messageOf(error)}`);
    }
  }
  return undefined;
}
