import { quote } from '../base/text.js';
import { differences } from './data-schema.js';
import { parseData, transact } from './dispatch.js';
import { Draft, Refused } from './draft.js';
import type { Machine, StateNode } from './machine.js';
import type { Snapshot, StepResult } from './snapshot.js';

export interface Migration {
  /** Old state to new. A state that is left out keeps its name. */
  readonly states?: Readonly<Record<string, string>>;
  /** Fields of the data that may be erased, if the new version's schema lacks them. */
  readonly drop?: readonly string[];
  readonly by?: string;
}

/**
 * Moves a snapshot to another version of its machine. No action runs and the state is not entered again.
 * `from` and `to` may be the same, for an instance whose state the machine has lost.
 * A deadline is kept if the new state has a timeout; a hook at work goes on if the new version has it.
 */
export function migrate(
  from: Machine,
  to: Machine,
  snapshot: Snapshot,
  migration: Migration,
  now: number,
): StepResult {
  const { states = {}, by } = migration;
  const rename = (state: string): string =>
    (Object.hasOwn(states, state) ? states[state] : undefined) ?? state;

  return transact(new Draft(to, snapshot, { name: 'migrate', by }, now), (draft) => {
    const node = to.states.get(rename(snapshot.state));
    const strand = (why: string): Refused =>
      new Refused('refused', `Version ${to.version} would strand it: ${why}.`);
    if (!node) throw strand(`there is no state ${quote(rename(snapshot.state))}`);
    const old = from.states.get(snapshot.state);
    const stranded = whyStranded(old, node, snapshot, to);
    if (stranded) throw strand(stranded);
    const { data, erased } =
      to === from
        ? { data: snapshot.data, erased: [] }
        : migratedData(from, to, snapshot.data, migration.drop);
    draft.replaceData(data);
    // As for a hook at work, the new state's own takes the place of one that is gone.
    draft.problems = draft.problems.map((problem) =>
      problem.kind === 'hook' && !to.hooks.has(problem.hook.name) && node.hook !== undefined
        ? { ...problem, hook: { ...problem.hook, name: node.hook } }
        : problem,
    );

    const target = snapshot.target === null ? undefined : to.states.get(rename(snapshot.target));
    draft.state = node.name;
    draft.target = node.target ?? (target?.stable && target !== node ? target.name : null);
    if (!node.timeout) draft.setDeadline(null);
    else if (old && !old.timeout) draft.renewTimeout();
    if (node.hook !== undefined && needsHook(old, node, snapshot, to)) draft.runHook(node.hook);
    draft.note(`From version ${from.version} to ${to.version}`);
    if (erased.length > 0) draft.note(`erased ${erased.join(', ')}`);
    draft.finishEvent(snapshot.state, false);
  });
}

/** Refuses if a value would be erased or rewritten, and nobody said that it may. */
function migratedData(
  from: Machine,
  to: Machine,
  stored: unknown,
  drop: readonly string[] = [],
): { data: unknown; erased: string[] } {
  const convert = to.version > from.version ? to.convert : undefined;
  const { data, overlooked } = convert ? converted(convert, stored) : { data: stored, overlooked: [] };
  const parsed = to.dataSchema ? parseData(to.dataSchema, data, `For version ${to.version}, the data`) : data;
  const found = differences(data, parsed);
  const stripped = found.flatMap(({ path, isGone }) => (isGone ? path.replace(/\.\d+(?=\.)/g, '') : []));
  const erased = [...new Set([...overlooked, ...stripped])];
  const unasked = erased.filter((path) => !drop.includes(path));
  if (unasked.length > 0) {
    const advice = 'Keep it in the schema and in "convert", or say that it may go with "drop" (--drop)';
    throw new Refused(
      'refused',
      `Version ${to.version} would erase ${unasked.map(quote).join(', ')}. ${advice}.`,
    );
  }
  const changed = convert ? undefined : found.find(({ isGone }) => !isGone);
  if (!changed) return { data: parsed, erased };
  const advice = 'Give that version a "convert" that returns what its schema takes';
  throw new Refused(
    'refused',
    `The schema of version ${to.version} would change ${quote(changed.path)}. ${advice}.`,
  );
}

/** A field that `convert` read may have been renamed. One that it neither read nor returned was overlooked. */
function converted(
  convert: (data: unknown) => unknown,
  stored: unknown,
): { data: object; overlooked: string[] } {
  const unread = new Set<string | symbol>(Object.keys(Object(stored)));
  const watched = new Proxy(
    { ...Object(stored) },
    {
      get(fields, name): unknown {
        unread.delete(name);
        return fields[name];
      },
    },
  );
  const result = convert(watched);
  if (typeof result !== 'object' || result === null) throw new Error('convert has to return the new data');
  const data = { ...result };
  return { data, overlooked: [...unread].map(String).filter((name) => !Object.hasOwn(data, name)) };
}

/** The new state's hook starts if it replaces one that is gone, or if the old state had none. */
function needsHook(old: StateNode | undefined, node: StateNode, { hook }: Snapshot, to: Machine): boolean {
  return hook ? !to.hooks.has(hook.name) : old !== undefined && old.hook === undefined && !node.terminal;
}

/** Why the instance could never move on under the new version, if that is so. */
function whyStranded(
  old: StateNode | undefined,
  node: StateNode,
  { hook }: Snapshot,
  to: Machine,
): string | undefined {
  if (hook && !to.hooks.has(hook.name) && node.hook === undefined)
    return `its hook ${quote(hook.name)} is at work and would be gone`;
  if (!node.terminal && !hasExit(node) && old && hasExit(old)) return `nothing leaves ${quote(node.name)}`;
  return undefined;
}

export function hasExit(node: StateNode): boolean {
  return [...node.rows.values()].some((row) => row.to.some((to) => to !== node.name));
}
