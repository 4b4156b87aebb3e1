import { quote } from '../base/text.js';
import { transact } from './dispatch.js';
import { Draft, Refused } from './draft.js';
import type { Machine, StateNode } from './machine.js';
import type { Snapshot, StepResult } from './snapshot.js';
import { takeRows } from './transition.js';
import { contains, withAncestors } from './tree.js';

/**
 * An operator's move, as if the table had a row to that state: what is left is exited, and the state is entered,
 * even if it is active. Other regions go on as they are.
 */
export function move(
  machine: Machine,
  snapshot: Snapshot,
  { to, reason, by }: { readonly to: string; readonly reason: string; readonly by?: string },
  now: number,
): StepResult {
  return transact(new Draft(machine, snapshot, { name: 'move', by }, now), (draft) => {
    const target = machine.states.get(to);
    if (!target)
      throw new Refused(
        'invalid',
        `${quote(to)} is not a state of version ${machine.version} of ${machine.name}.`,
      );
    const { leaves } = draft.configuration;
    const domain =
      withAncestors(leaves).findLast((node) => node !== target && !node.parallel && contains(node, target)) ??
      machine.root;
    const row = { from: domain.name, event: 'move', to: [to], isFork: false };
    const leaf = leaves.find((each) => contains(domain, each)) as StateNode;
    draft.note(reason);
    takeRows(draft, [
      { row, source: domain, leaf, targets: [target], domain, options: undefined, route: undefined },
    ]);
  });
}
