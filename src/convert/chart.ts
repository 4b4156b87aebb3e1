import { MAX_DEPTH, MAX_ROWS, MAX_STATES } from '../core/limits.js';
import type { Place } from '../definitions/places.js';

// The model that each format is read into. Its parts refer to each other directly, since names may repeat.

/** The text is not a chart that can be read. */
export class ChartError extends Error {
  override readonly name = 'ChartError';

  constructor(
    message: string,
    readonly place: Place = { line: 1, column: 1 },
  ) {
    super(message);
  }
}

/** Something that could not be carried over, and its place in the chart's file. */
export interface Gap extends Place {
  readonly message: string;
}

/** Stands for a value that the user has to fill in. No guard, duration or target of this spelling is valid. */
export const TODO = 'TODO';

/** An event that has no name in the chart, such as that of a delay. It is named after its state. */
export interface UnnamedEvent {
  readonly state: State;
  readonly suffix: string;
}

export type ChartEvent = string | UnnamedEvent;

export interface Raise {
  readonly event: string;
  readonly after?: string;
}

export interface Timer {
  readonly kind: 'after' | 'every' | 'at';
  readonly when: string;
  readonly event: ChartEvent;
}

export interface Part {
  readonly place: Place;
  readonly gaps: Gap[];
}

export interface State extends Part {
  readonly name: string;
  readonly parent?: State;
  readonly states: State[];
  readonly timers: Timer[];
  readonly enter: Raise[];
  readonly exit: Raise[];
  initial?: State;
  parallel?: boolean;
  terminal?: boolean;
  history?: 'shallow' | 'deep';
  onDone?: ChartEvent;
}

export interface Row extends Part {
  readonly from: State;
  readonly raise: Raise[];
  event?: ChartEvent;
  /** Several are entered together, unless `isPicked`. With none, the row stays where it is. */
  to: State[] | typeof TODO;
  isPicked?: boolean;
  /** An expression, `TODO`, or a state that has to be active. */
  guard?: string | State;
  /** What a row to its own state, or to one inside it, enters afresh. By default it follows our rules. */
  restarts?: 'itself' | 'inside';
}

export class Chart {
  readonly root: State = blankState('', { line: 1, column: 1 });
  /** Without the root. A state comes after its parent. */
  readonly states: State[] = [];
  readonly rows: Row[] = [];
  readonly data = new Map<string, unknown>();
  name?: string;
  description?: string;
  #actions = 0;

  addState(name: string, place: Place, parent: State): State {
    if (this.states.length >= MAX_STATES) throw tooManyStates(place);
    if (lineOf(parent).length > MAX_DEPTH) throw tooDeep(place);
    const state = blankState(name, place, parent);
    parent.states.push(state);
    this.states.push(state);
    return state;
  }

  addRow(from: State, place: Place, fields: Partial<Row> = {}): Row {
    if (this.rows.length >= MAX_ROWS)
      throw new ChartError(`The chart has over ${MAX_ROWS} transitions`, place);
    const row = { from, place, to: [], raise: [], gaps: [], ...fields };
    // Each event of one transition repeats its actions.
    this.#actions += row.gaps.length + row.raise.length;
    if (this.#actions > MAX_ROWS)
      throw new ChartError(`The transitions have over ${MAX_ROWS} actions`, place);
    this.rows.push(row);
    return row;
  }
}

export const tooManyStates = (place: Place): ChartError =>
  new ChartError(`The chart has over ${MAX_STATES} states`, place);

export const tooDeep = (place: Place): ChartError =>
  new ChartError(`States are nested over ${MAX_DEPTH} levels deep`, place);

function blankState(name: string, place: Place, parent?: State): State {
  return { name, place, parent, states: [], timers: [], enter: [], exit: [], gaps: [] };
}

export function addGap(part: Part, message: string, { line, column }: Place = part.place): void {
  part.gaps.push({ line, column, message });
}

/** A key that we do not know may be a guard. Without one, the rows after this would be left out. */
export function suspectGuard(row: Row): void {
  if (row.gaps.length > 0) row.guard = TODO;
}

/** The state, and then each around it up to the root. */
export function lineOf(state: State): State[] {
  return state.parent ? [state, ...lineOf(state.parent)] : [state];
}

export function canFinish({ parallel, states, terminal }: State): boolean {
  const inside = states.filter(({ history }) => !history);
  if (parallel) return inside.length > 0 && inside.every(canFinish);
  return terminal === true || inside.some((state) => state.terminal);
}

export function areConcurrent(one: State, other: State): boolean {
  const shared = lineOf(one).find((state) => lineOf(other).includes(state));
  return shared !== one && shared !== other && shared?.parallel === true;
}
