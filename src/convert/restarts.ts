import { quote } from '../base/text.js';
import { addGap, type Chart, lineOf, type Row, type State, TODO } from './chart.js';

/**
 * Rewrites the rows that restart only what is inside their state, as XState's and SCXML's internal ones do.
 * Ours leave nothing when they lead to their own state or to the active leaf.
 */
export function settleRestarts({ rows }: Chart): void {
  for (const row of rows) {
    if (!row.restarts) continue;
    const isInward = row.to !== TODO && row.to.some((target) => lineOf(target).includes(row.from));
    if (!isInward) row.restarts = undefined;
    else if (row.restarts === 'inside') settleInward(row, row.to as State[]);
  }
}

function settleInward(row: Row, targets: State[]): void {
  const { from } = row;
  const [target = from] = targets;
  row.restarts = undefined;
  const between = lineOf(target).slice(0, lineOf(target).indexOf(from));
  const isLeaf = target.states.length === 0 && !target.history;
  const hasRegions = between.some(({ parent }) => parent?.parallel);
  const differs = target === from ? !isLeaf : isLeaf && (hasRegions || between.some(showsRestart));
  if (!differs || targets.length > 1) return;

  const remembers = from.states.some(({ history }) => history);
  if (!from.parent || !(showsRestart(from) || remembers || from.parent.parallel)) row.restarts = 'itself';
  else if (target === from && from.initial) {
    row.to = [from.initial];
    if (from.initial !== from) settleInward(row, row.to);
  } else
    addGap(
      row,
      `This restarts the states inside ${quote(from.name)} even if ${quote(target.name)} is active, and our row then changes nothing. Add "reenter" if ${quote(from.name)} may restart too`,
    );
}

/** A gap may be an action on entry. */
function showsRestart({ timers, enter, exit, gaps }: State): boolean {
  return timers.length + enter.length + exit.length + gaps.length > 0;
}
