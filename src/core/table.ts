import type { Fault } from '../base/faults.js';
import { quote } from '../base/text.js';
import type { OpenNode, OpenTree } from './build-tree.js';
import type { TransitionDefinition } from './definition.js';
import { MAX_ROWS } from './limits.js';
import { ANY_STATE, NO_EVENT, type Row, type StateNode } from './machine.js';
import { listOf } from './statements.js';
import { areConcurrent } from './tree.js';

type Report = (field: string, message: string) => void;

/** Expands the lists of states and events into single rows of the tree's nodes, adding what is wrong to `faults`. */
export function fillTable(
  tree: OpenTree,
  transitions: readonly TransitionDefinition[],
  faults: Fault[],
): void {
  const lengthOf = (names: TransitionDefinition['to']): number => Math.max(listOf(names).length, 1);
  const size = transitions.reduce(
    (sum, t) => sum + lengthOf(t.from) * lengthOf(t.event) * lengthOf(t.toAll ?? t.to),
    0,
  );
  if (size > MAX_ROWS) {
    faults.push({
      path: ['transitions'],
      message: `${size} rows, counting each target, are more than the limit of ${MAX_ROWS}`,
    });
    return;
  }

  const cells = new Map<OpenNode, Map<string, Row[]>>();
  for (const [index, transition] of transitions.entries()) {
    const report: Report = (field, message) =>
      void faults.push({ path: ['transitions', index, field], message });
    checkNames(tree, transition, report);
    checkTargets(tree, transition, report);
    const { guard, set, action, raise, hook, reenter, toAll, replace } = transition;
    const targets = [...new Set(listOf(toAll ?? transition.to))];
    for (const from of new Set(listOf(transition.from))) {
      const source = sourceNamed(tree, from);
      if (!source) continue;
      if (source.terminal) report('from', `${quote(from)} is terminal, so nothing may leave it`);
      const to = Object.freeze(targets.length === 0 && source.parent ? [from] : targets);
      const byEvent = cells.get(source) ?? new Map<string, Row[]>();
      cells.set(source, byEvent);
      for (const event of new Set(listOf(transition.event ?? NO_EVENT))) {
        const rows = (!replace && byEvent.get(event)) || [];
        if (rows.length > 0 && !rows.at(-1)?.guard) {
          const what = event === NO_EVENT ? 'with no event' : `for ${quote(event)}`;
          report(
            'event',
            `${quote(from)} already has a row ${what}; set "replace" to override it, or give that one a guard`,
          );
        }
        rows.push({ from, event, to, isFork: toAll !== undefined, reenter, guard, set, action, raise, hook });
        byEvent.set(event, rows);
      }
    }
  }
  for (const [source, byEvent] of cells)
    for (const [event, rows] of byEvent) source.rows.set(event, chained(rows));
}

function chained(rows: readonly Row[]): Row {
  return rows.reduceRight<Row | undefined>(
    (otherwise, row) => Object.freeze({ ...row, otherwise }),
    undefined,
  ) as Row;
}

/** A state may itself be called "*". */
function sourceNamed({ root, nodes }: OpenTree, name: string): OpenNode | undefined {
  return nodes.get(name) ?? (name === ANY_STATE ? root : undefined);
}

function checkNames(tree: OpenTree, transition: TransitionDefinition, report: Report): void {
  for (const field of ['from', 'event', 'to', 'toAll'] as const) {
    if (transition[field] === undefined) continue;
    const names = listOf(transition[field]);
    if (names.length === 0) report(field, 'needs at least one name');
    if (field === 'event') continue;
    for (const name of names) {
      const node = field === 'from' ? sourceNamed(tree, name) : tree.nodes.get(name);
      if (!node) report(field, `${quote(name)} is not a state`);
      else if (field === 'from' && node.history)
        report(field, `${quote(name)} is a history state, which is never active`);
    }
  }
}

const MISSING_TARGET = 'is missing: give a name or a list of names';

/** A row that does nothing else has more likely lost its target than been meant to stay. */
function lacksTarget({ from, to, toAll, set, raise, hook, action, reenter }: TransitionDefinition): boolean {
  return (
    (to ?? toAll ?? set ?? raise ?? hook ?? action) === undefined && (from !== ANY_STATE || reenter === true)
  );
}

/** For a definition whose shape has other faults, so that its table cannot be filled. */
export function missingTargets(transitions: unknown): Fault[] {
  return (Array.isArray(transitions) ? transitions : []).flatMap((row, index) =>
    row?.from !== undefined && lacksTarget(row)
      ? { path: ['transitions', index, 'to'], message: MISSING_TARGET }
      : [],
  );
}

function checkTargets({ nodes }: OpenTree, transition: TransitionDefinition, report: Report): void {
  const { event, to, toAll, action } = transition;
  if (to !== undefined && toAll !== undefined) report('toAll', 'takes the place of "to", so give only one');
  if (lacksTarget(transition)) report('to', MISSING_TARGET);
  if (event === undefined && listOf(to).length > 1 && !action)
    report('to', 'a row with no event has nobody to pick among several targets');

  const forked = [...new Set(toAll)].flatMap((name) => nodes.get(name) ?? []);
  const placeOf = (node: StateNode): StateNode => (node.history && node.parent) || node;
  for (const [index, one] of forked.entries()) {
    const rival = forked.slice(0, index).find((other) => !areConcurrent(placeOf(one), placeOf(other)));
    if (rival)
      report(
        'toAll',
        `${quote(rival.name)} and ${quote(one.name)} are not in different regions of a parallel state`,
      );
  }
}
