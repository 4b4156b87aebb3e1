import { quote } from '../base/text.js';
import { indexIn } from './children.js';
import { finishEvent } from './commit.js';
import type { ChildReport } from './definition.js';
import { transact } from './dispatch.js';
import { Draft } from './draft.js';
import { DEFAULT_FAILURE_EVENT, type Machine } from './machine.js';
import { keep } from './problems.js';
import type {
  Accepted,
  Address,
  ChildEnd,
  ChildGroup,
  MachineEvent,
  Snapshot,
  StepResult,
} from './snapshot.js';

export function groupOf({ children }: Pick<Snapshot, 'children'>, child: Address): ChildGroup | undefined {
  return children?.find((group) => indexIn(group, child) !== undefined);
}

/**
 * Tells an instance that one of its chart's children has ended. If no row takes that, it is a problem.
 * `failure` is why the step could not be stored, when a caller has tried that already.
 */
export function settleChild(
  machine: Machine,
  snapshot: Snapshot,
  child: ChildEnd,
  now: number,
  failure?: string,
): Accepted {
  const result = failure === undefined ? hearOfEnd(machine, snapshot, child, now) : undefined;
  if (result?.ok) return result;
  const cause = `${describeEnd(child)}, and that could not be applied: ${result?.message ?? failure}`;
  return keep(machine, snapshot, endEvent(child), { kind: 'child', cause, since: now, child }, now);
}

export function hearOfEnd(machine: Machine, snapshot: Snapshot, child: ChildEnd, now: number): StepResult {
  return transact(new Draft(machine, snapshot, endEvent(child), now), (draft) => {
    const group = groupOf(snapshot, child);
    const { onEach, onFailure = DEFAULT_FAILURE_EVENT } = (group && draft.node(group.state).children) ?? {};
    draft.note(describeEnd(child) + (group ? '' : ', after its state was left'));
    if (group) countAsEnded(draft, group, child, child.failed ? onFailure : onEach);
    finishEvent(draft, snapshot.state);
  });
}

/** Raises `event`, and after the last child also `onDone`, unless the state has been left by then. */
export function countAsEnded(draft: Draft, group: ChildGroup, child: ChildEnd, event?: string): void {
  const index = indexIn(group, child) as number;
  const running = group.running.filter((each) => each !== index);
  draft.children = draft.children.flatMap((each) =>
    each !== group ? each : running.length > 0 ? { ...group, running } : [],
  );
  const data: ChildReport = { ...child, index, running: running.length };
  const about = { data, origin: group.state, isAboutChild: true };
  const error = child.failed ? describeEnd(child) : undefined;
  if (event !== undefined) draft.enqueue({ ...about, name: event, error });
  const onDone = draft.node(group.state).children?.onDone;
  if (running.length === 0 && onDone !== undefined) draft.enqueue({ ...about, name: onDone });
}

function endEvent({ machine, id }: Address): MachineEvent {
  return { name: 'child-ended', by: `${machine}/${id}` };
}

function describeEnd({ machine, id, state, failed, error }: ChildEnd): string {
  const how =
    state === null ? (error ?? 'was deleted') : `${failed ? 'failed' : 'finished'} in ${quote(state)}`;
  return `The child ${machine}/${id} ${how}`;
}
