import { quote } from '../base/text.js';
import type { EventRows, Move, Selection } from './configuration.js';
import { type Draft, NONE } from './draft.js';
import { senderOf } from './hook-runs.js';
import { DEFAULT_FAILURE_EVENT, type StateNode } from './machine.js';
import { contains, lineOf } from './tree.js';

/** The rows that take an event. Each active leaf picks the first of its candidates whose guard passes. */
export function select(draft: Draft, rows: EventRows): Selection {
  const isFixed = !rows.hasGuards && draft.event.origin === undefined;
  if (isFixed && rows.selection) return rows.selection;
  const selection: Selection = { moves: NONE, refusal: undefined, deferring: NONE };
  for (const { leaf, moves, deferring } of rows.candidates) {
    if (draft.event.origin !== undefined && awaitsItsOwn(draft, leaf, draft.event.name)) continue;
    if (!pickFirst(draft, moves, selection) && deferring)
      selection.deferring = [...selection.deferring, deferring];
  }
  // Otherwise a parent's row would get past `defer`, by way of another region.
  if (selection.deferring !== NONE)
    selection.moves = selection.moves.filter(
      ({ source }) => !selection.deferring.some((node) => contains(source, node)),
    );
  if (isFixed) rows.selection = selection;
  return selection;
}

/** False if no guard passes. A row that another leaf has picked is not taken twice. */
function pickFirst(draft: Draft, moves: readonly Move[], selection: Selection): boolean {
  for (const move of moves) {
    const { row, leaf } = move;
    if (selection.moves !== NONE && selection.moves.some((picked) => picked.row === row)) return true;
    const verdict = row.guard ? row.guard(draft) : true;
    if (verdict === true) {
      selection.moves = selection.moves === NONE ? [move] : [...selection.moves, move];
      return true;
    }
    selection.refusal ??=
      (typeof verdict === 'string' && verdict) ||
      `A guard refuses ${quote(row.event)} in the state ${quote(leaf.name)}.`;
  }
  return false;
}

/**
 * Regions often use one name, such as `fail`, for what their own hooks, timers and children send.
 * So a region that waits for such an event of its own does not hear another region's.
 */
function awaitsItsOwn(
  { machine, event: { origin = '', by }, hooks, problems }: Draft,
  leaf: StateNode,
  event: string,
): boolean {
  const sender = machine.states.get(origin);
  if (!sender || contains(sender, leaf)) return false;
  const runs = [...hooks, ...problems.flatMap((problem) => (problem.kind === 'hook' ? problem.hook : []))];
  const isFromHook = by?.startsWith(senderOf('')) ?? false;
  return lineOf(leaf).some(
    (node) =>
      !contains(node, sender) &&
      (eventsSentBy(node).includes(event) || (isFromHook && runs.some(({ state }) => state === node.name))),
  );
}

function eventsSentBy({ timers, onDone, children }: StateNode): (string | undefined)[] {
  const ofChildren = children
    ? [children.onEach, children.onDone, children.onFailure ?? DEFAULT_FAILURE_EVENT]
    : [];
  return [...timers.map(({ event }) => event), onDone, ...ofChildren];
}
