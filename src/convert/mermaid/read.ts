import { groupBy } from '../../base/group-by.js';
import { quote } from '../../base/text.js';
import {
  addGap,
  areConcurrent,
  Chart,
  type ChartEvent,
  canFinish,
  type Row,
  type State,
  TODO,
} from '../chart.js';
import { type Label, ownLabels, umlLabel } from './labels.js';
import { type Arrow, type Box, type Diagram, parseDiagram, type Section } from './parse.js';
import { addStates, type States } from './states.js';

const NOT_DRAWN =
  'A drawing does not hold hooks, children, data, "set", "raise", "react", "defer", "reenter", "stable", "failed", guards in code, or which events are internal and what they accept. Add those that the machine had';

export function readMermaid(text: string): Chart {
  return new Reader(parseDiagram(text)).chart;
}

class Reader {
  readonly chart = new Chart();
  /** `statehouse graph` drew it, so its guards are CEL. */
  readonly #isOurs: boolean;
  readonly #states: States;
  readonly #ends = new Map<Section, State>();

  constructor(diagram: Diagram) {
    const { chart } = this;
    const { boxes, arrows } = diagram;
    const titled = boxes.filter(({ title }) => title !== undefined);
    this.#isOurs =
      boxes[0]?.id === 's0' && titled[0] === boxes[0] && titled.every(({ id }) => /^s\d+$/.test(id));
    chart.name = diagram.title;
    if (this.#isOurs) addGap(chart.root, NOT_DRAWN, boxes[0]?.place);
    this.#states = addStates(chart, diagram, this.#isOurs);

    const leaving = [...groupBy(arrows, ({ from }) => from)].filter(
      (entry): entry is [Box, Arrow[]] => !!entry[0],
    );
    // The ends come first, since an arrow with no label is read by whether its state can finish.
    for (const [box, own] of leaving) this.markEnds(box, own);
    for (const [box, own] of leaving) if (!this.stateOf(box).terminal) this.readArrows(box, own);
    const rows = chart.rows.splice(0);
    for (const own of groupBy(rows, ({ from }) => from).values())
      for (const cell of groupBy(own, ({ event }) => event).values())
        for (const row of this.ordered(cell)) chart.rows.push(row);
  }

  private stateOf(drawn: Box | Section): State {
    return this.#states.get(drawn) as State;
  }

  /** A state whose only way out is a bare arrow to `[*]` is terminal. Otherwise `[*]` becomes a state. */
  private markEnds(box: Box, arrows: readonly Arrow[]): void {
    const state = this.stateOf(box);
    const isLast = arrows.every(({ to, label, section }) => !to && label === '' && section === box.home);
    state.terminal = isLast && state.states.length === 0 && !box.kind;
    for (const { to, section, place } of arrows) {
      if (to || state.terminal || this.#ends.has(section)) continue;
      const end = this.chart.addState('end', place, this.stateOf(section));
      end.terminal = true;
      this.#ends.set(section, end);
    }
  }

  private readArrows(box: Box, arrows: readonly Arrow[]): void {
    const from = this.stateOf(box);
    const delays = new Map<string, ChartEvent>();
    for (const { to, label: written, section, place } of arrows) {
      const target = to ? this.stateOf(to) : (this.#ends.get(section) as State);
      if (from.history && written === '') {
        from.initial = target;
        continue;
      }
      for (const label of this.#isOurs && written !== '' ? ownLabels(written) : [umlLabel(written)]) {
        const row = this.chart.addRow(from, place, { to: target.parent ? [target] : [] });
        if (label.action)
          addGap(
            row,
            `The action ${quote(label.action)} is not carried over. Write it as "set", "raise" or a hook`,
          );
        if (box.kind === 'choice') this.readBranch(row, label);
        else {
          this.readGuard(row, label.guard);
          this.readEvent(row, label, delays);
          if (written === '' && !box.kind) this.readBareArrow(row, target);
        }
      }
    }
  }

  /** The whole label of an arrow from a choice is its condition. */
  private readBranch(row: Row, { event, guard }: Label): void {
    const condition = [event, guard].filter(Boolean).join(' ');
    if (condition !== '') this.readGuard(row, condition);
    else {
      row.guard = TODO;
      addGap(
        row,
        'This branch of a choice has no condition. Write one in CEL as "guard", or none on the last row',
      );
    }
  }

  private readGuard(row: Row, guard: string | undefined): void {
    if (guard === undefined || /^(else|otherwise)$/i.test(guard)) return;
    row.guard = this.#isOurs && isWhole(guard) ? guard : TODO;
    if (row.guard === TODO)
      addGap(row, `The guard ${quote(guard)} is not carried over. Write it in CEL as "guard"`);
  }

  private readEvent(row: Row, { event, timers, isDone }: Label, delays: Map<string, ChartEvent>): void {
    const { from } = row;
    row.event = event;
    if (isDone) from.onDone = event;
    for (const { kind, when } of timers) {
      const key = JSON.stringify([kind, when, event]);
      const known = delays.get(key);
      row.event = known ?? event ?? { state: from, suffix: `after.${when.replaceAll(' ', '')}` };
      if (known) continue;
      delays.set(key, row.event);
      from.timers.push({ kind, when: isWhole(when) ? when : TODO, event: row.event });
      if (!isWhole(when))
        addGap(from, `The time ${quote(when)} is not drawn in full. Write it in CEL as "at"`, row.place);
    }
  }

  /** In UML it is taken once its state is done. People also leave a label out when the cause is plain to them. */
  private readBareArrow(row: Row, target: State): void {
    const { from } = row;
    if (canFinish(from)) {
      from.onDone ??= { state: from, suffix: 'done' };
      row.event = from.onDone;
      return;
    }
    row.event = `to-${target.name}`;
    addGap(
      row,
      `The arrow from ${quote(from.name)} to ${quote(target.name)} has no label. Name its event, or delete "event" to take it at once`,
    );
  }

  /** Orders the rows of one state and event. Arrows with no guard become one last row, with all their targets. */
  private ordered(rows: readonly Row[]): Row[] {
    const guarded = rows.filter(({ guard }) => guard !== undefined);
    const [last, ...others] = rows.filter(({ guard }) => guard === undefined);
    if (this.#isOurs && guarded[1])
      addGap(
        guarded[1],
        'A drawing does not hold the order of guards, or whether arrows with one guard were one row. Check these rows',
      );
    if (!last) return guarded;
    const targets = [...new Set([last, ...others].flatMap(({ to }) => to as State[]))];
    last.to = targets;
    for (const { gaps } of others) last.gaps.push(...gaps);
    const isFork = targets.every((one, index) =>
      targets.slice(0, index).every((other) => areConcurrent(one, other)),
    );
    if (!isFork && last.event === undefined)
      addGap(
        last,
        `${quote(last.from.name)} leads to several states at once. Make them regions of a parallel state, and enter that`,
      );
    if (!isFork && last.event === undefined) last.to = TODO;
    last.isPicked = !isFork;
    return [...guarded, last];
  }
}

/** `statehouse graph` cuts a long expression short, and has no text for one in code. */
function isWhole(expression: string): boolean {
  return expression !== 'code' && !expression.endsWith('…');
}
