import { quote } from '../base/text.js';
import { refusal, transact } from './dispatch.js';
import { Draft, Refused } from './draft.js';
import type { Machine, StateNode } from './machine.js';
import type { Effect, Snapshot, StepResult } from './snapshot.js';
import { takeRows } from './transition.js';
import { contains, withAncestors } from './tree.js';

export interface MoveOrder {
  readonly to: string;
  readonly reason: string;
  /** Without it, a move that would start a hook or children is refused: that could charge a second time. */
  readonly runHooks?: boolean;
}

/**
 * An operator's move, as if the table had a row to that state: what is left is exited, and the state is entered,
 * even if it is active. Other regions go on as they are.
 */
export function move(
  machine: Machine,
  snapshot: Snapshot,
  { to, reason, runHooks, by }: MoveOrder & { readonly by?: string },
  now: number,
): StepResult {
  const moving = new Draft(machine, snapshot, { name: 'move', by }, now);
  const result = transact(moving, (draft) => {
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
  const started = result.ok && !runHooks ? result.effects.flatMap(workOf) : [];
  if (started.length === 0) return result;
  const message = `This move would start ${[...new Set(started)].join(' and ')}. To allow that, give --run-hooks (runHooks).`;
  return refusal(moving, { name: 'move' }, new Refused('refused', message));
}

function workOf(effect: Effect): string[] {
  if (effect.kind === 'hook') return [`the hook ${quote(effect.hook.name)}`];
  return effect.kind === 'spawn' ? [`children of ${effect.to.machine}`] : [];
}
