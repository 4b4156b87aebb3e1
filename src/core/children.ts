import { hashOf } from '../base/hash.js';
import { quote } from '../base/text.js';
import type { ChildrenDefinition } from './definition.js';
import type { Draft } from './draft.js';
import { MAX_CHILDREN, MAX_CHILDREN_CHARACTERS } from './limits.js';
import type { StateNode } from './machine.js';
import type { Address, ChildGroup, KeptProblem } from './snapshot.js';
import { fill } from './template.js';

// Starts and cancels a state's `children`. child-ends.ts hears how they end.

/** Leaves room in a child's id for the hash and the index. */
const KEPT_OF_PARENT_ID = 100;

export function startChildren(draft: Draft, { name: state, children }: StateNode): void {
  const { machine, each, data: template, onDone } = children as ChildrenDefinition;
  const items = each ? each(draft) : [{}];
  if (!Array.isArray(items)) throw new Error(`"each" of ${quote(state)} has to give a list`);
  if (items.length > MAX_CHILDREN)
    throw new Error(
      `${quote(state)} would start ${items.length} children, over the limit of ${MAX_CHILDREN}`,
    );
  // Each visit gets new ids, and so does another instance with this one's id.
  const visit = hashOf(
    JSON.stringify([draft.machine.name, draft.id, state, draft.version, draft.now]),
  ).toString(36);
  const prefix = `${draft.id.slice(0, KEPT_OF_PARENT_ID).replace(/\p{Cs}$/u, '') || state}-${visit}-`;
  let characters = 0;
  for (const [index, item] of items.entries()) {
    const data = template === undefined ? dataFrom(item) : fill(template, draft, item, index);
    characters += JSON.stringify(data)?.length ?? 0;
    if (characters > MAX_CHILDREN_CHARACTERS)
      throw new Error(
        `the children of ${quote(state)} would get over ${MAX_CHILDREN_CHARACTERS} characters of data`,
      );
    draft.emit({
      kind: 'spawn',
      to: { machine, id: prefix + index },
      data,
      child: true,
      inChart: true,
    });
  }
  if (items.length > 0)
    draft.children = [
      ...draft.children,
      { state, machine, prefix, count: items.length, running: [...items.keys()] },
    ];
  else if (onDone !== undefined) draft.enqueue({ name: onDone, origin: state });
}

function dataFrom(item: unknown): unknown {
  return typeof item === 'object' && item !== null && !Array.isArray(item) ? item : { item };
}

/** Forgets these groups and their problems, and cancels their running children if the state asks for that. */
export function stopChildren(draft: Draft, isStopped: (group: ChildGroup) => boolean): void {
  for (const group of draft.children.filter(isStopped)) {
    const { state, machine, prefix, running } = group;
    const event = draft.machine.states.get(state)?.children?.cancel;
    if (event !== undefined)
      for (const index of running)
        draft.emit({ kind: 'send', to: { machine, id: prefix + index }, event, inChart: true });
    draft.problems = draft.problems.filter((problem) => indexIn(group, childIn(problem)) === undefined);
  }
  draft.children = draft.children.filter((group) => !isStopped(group));
}

/** The child whose start or end a problem holds up. */
export function childIn(problem: KeptProblem): Address | undefined {
  if (problem.kind === 'child') return problem.child;
  return problem.kind === 'message' && problem.message.inChart && problem.message.kind === 'spawn'
    ? problem.message.to
    : undefined;
}

/** Undefined unless the child is one of the group, and is running. */
export function indexIn(
  { machine, prefix, running }: ChildGroup,
  child: Address | undefined,
): number | undefined {
  return child?.machine === machine ? running.find((index) => child.id === prefix + index) : undefined;
}
