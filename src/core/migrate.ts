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
    if (to !== from) draft.replaceData(migratedData(from, to, snapshot.data, migration.drop));

    const target = snapshot.target === null ? undefined : to.states.get(rename(snapshot.target));
    draft.state = node.name;
    draft.target = node.target ?? (target?.stable && target !== node ? target.name : null);
    if (!node.timeout) draft.setDeadline(null);
    else if (old && !old.timeout) draft.renewTimeout();
    if (node.hook !== undefined && needsHook(old, node, snapshot, to)) draft.runHook(node.hook);
    draft.note(`From version ${from.version} to ${to.version}`);
    draft.finishEvent(snapshot.state, false);
  });
}

/** Refuses if the new schema would erase or rewrite a value that nobody said it may. */
function migratedData(from: Machine, to: Machine, stored: unknown, drop: readonly string[] = []): unknown {
  const convert = to.version > from.version ? to.convert : undefined;
  const data = convert ? convert(stored) : stored;
  if (convert && (typeof data !== 'object' || data === null))
    throw new Error('convert has to return the new data');
  if (!to.dataSchema) return data;
  const parsed = parseData(to.dataSchema, data, `For version ${to.version}, the data`);
  const found = differences(data, parsed);
  const erased = new Set(
    found.flatMap(({ path, isGone }) => (isGone ? path.replace(/\.\d+(?=\.)/g, '') : [])),
  );
  const unasked = [...erased].filter((path) => !drop.includes(path));
  if (unasked.length > 0) {
    const advice = 'Add it to the schema, move it with "convert", or say that it may go with "drop" (--drop)';
    throw new Refused(
      'refused',
      `Version ${to.version} would erase ${unasked.map(quote).join(', ')}. ${advice}.`,
    );
  }
  const changed = convert ? undefined : found.find(({ isGone }) => !isGone);
  if (!changed) return parsed;
  const advice = 'Give that version a "convert" that returns what its schema takes';
  throw new Refused(
    'refused',
    `The schema of version ${to.version} would change ${quote(changed.path)}. ${advice}.`,
  );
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
