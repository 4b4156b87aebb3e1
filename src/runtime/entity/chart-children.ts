import { Problem } from '../../base/problem.js';
import type { ChildEnd, Machine } from '../../core/index.js';
import { MAX_GENERATIONS } from '../../core/limits.js';
import { hasEnded } from '../../core/tree.js';
import type { Instance } from '../instance.js';
import type { Outgoing } from './messages.js';

// The child's side of a state's `children`.

/** A machine file is no way round what the machine API would refuse. */
export function checkChild({ name, options: { managedBy } }: Machine, generation: number): void {
  if (managedBy !== undefined)
    throw new Problem(409, 'managed', `Instances of ${name} are created through ${managedBy}.`);
  if (generation > MAX_GENERATIONS)
    throw new Problem(
      409,
      'too-deep',
      `Children may have children for ${MAX_GENERATIONS} generations, and no more.`,
    );
}

/** The message to the parent, if the child has ended and has yet to report that. */
export function endOf(machine: Machine, instance: Instance, isDeleted: boolean): Outgoing[] {
  const { id, state, parent } = instance;
  const isFinished = hasEnded(machine, instance);
  if (!parent || !(isFinished || isDeleted) || instance.generation === undefined) return [];
  const failed = !isFinished || machine.states.get(state)?.failed === true;
  const child: ChildEnd = {
    machine: machine.name,
    id,
    state: isFinished ? state : null,
    failed,
    data: shown(machine, instance),
  };
  return [{ kind: 'child-ended', to: parent, child }];
}

/** The parent sees what the API would show, and nothing if `present` fails. */
function shown({ options: { present } }: Machine, { data }: Instance): unknown {
  try {
    return present ? JSON.parse(JSON.stringify(present(data as object))) : data;
  } catch {
    return null;
  }
}
