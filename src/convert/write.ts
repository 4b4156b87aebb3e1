import { Document, isMap, isSeq, visit } from 'yaml';
import { type Chart, type ChartEvent, type Part, type Raise, type Row, type State, TODO } from './chart.js';
import { Names } from './names.js';

type Fields = Record<string, unknown>;

/** Lays a chart out as a machine file. Users' names are keys of maps, which keep their order. */
export class Writer {
  /** The rows that can be taken. One that follows a row with no guard never is, and we call that a fault. */
  readonly rows: readonly Row[];
  readonly names: Names;
  readonly #handled: ReadonlySet<string>;

  constructor(private readonly chart: Chart) {
    this.names = new Names(chart);
    const closed = new Set<string>();
    this.rows = chart.rows.filter(({ from, event, guard }) => {
      const cell = JSON.stringify([this.names.state(from), this.event(event)]);
      if (closed.has(cell)) return false;
      if (guard === undefined) closed.add(cell);
      return true;
    });
    this.#handled = new Set(this.rows.flatMap(({ event }) => this.event(event) ?? []));
  }

  yaml(): string {
    return toYaml(this.file(false));
  }

  /** The same with no `todo` and with every blank filled, so that checking it finds only other faults. */
  trial(): string {
    return toYaml(this.file(true));
  }

  private file(isTrial: boolean): Fields {
    const { root, states, name, description, data } = this.chart;
    const { todo, initial, states: inside = {} } = this.state(root, isTrial);
    const sent = states.flatMap(({ timers, onDone }) =>
      [...timers.map(({ event }) => event), onDone ?? []].flat(),
    );
    const unnamed = this.rows.flatMap(({ event }) => (typeof event === 'object' ? event : []));
    // In the chart, no caller can send the end of a delay or of a state.
    const internal = [...sent, ...unnamed].map((event) => this.names.event(event));
    return {
      name: machineName(name),
      description,
      todo,
      initial,
      data: data.size > 0 ? data : undefined,
      states: inside,
      events: mapOf(internal.map((event) => [event, { internal: true }])),
      transitions: this.rows.map((row) => this.row(row, isTrial)),
    };
  }

  private state(state: State, isTrial: boolean): Fields {
    const statements = (raises: readonly Raise[]): Fields | undefined => {
      const raise = this.raises(raises);
      return raise === undefined ? undefined : { raise };
    };
    return {
      todo: isTrial ? undefined : todoOf(state),
      history: state.history,
      terminal: state.terminal || undefined,
      parallel: state.parallel || undefined,
      initial: state.initial && this.names.state(state.initial),
      onDone: this.event(state.onDone),
      enter: statements(state.enter),
      exit: statements(state.exit),
      timers: mapOf(
        state.timers.map(({ kind, when, event }, index) => [
          state.timers.length > 1 ? `${kind}${index + 1}` : kind,
          { ...(isTrial && when === TODO ? { after: '1s' } : { [kind]: when }), event: this.event(event) },
        ]),
      ),
      states: mapOf(state.states.map((inner) => [this.names.state(inner), this.state(inner, isTrial)])),
    };
  }

  private row(row: Row, isTrial: boolean): Fields {
    const { from, to, guard, isPicked, restarts } = row;
    const staying = from.parent ? [from] : [];
    const known = to === TODO || to.length === 0 ? staying : to;
    const targets = to === TODO && !isTrial ? [TODO] : known.map((state) => this.names.state(state));
    const expression =
      typeof guard === 'object' ? `${JSON.stringify(this.names.state(guard))} in active` : guard;
    return {
      from: this.names.state(from),
      event: this.event(row.event),
      [targets.length > 1 && !isPicked ? 'toAll' : 'to']: targets.length > 1 ? targets : targets[0],
      reenter: restarts === 'itself' || undefined,
      guard: isTrial && guard === TODO ? 'false' : expression,
      raise: this.raises(row.raise),
      todo: isTrial ? undefined : todoOf(row),
    };
  }

  /** Raising an event that no row takes does nothing in the chart, and is a fault here. */
  private raises(raises: readonly Raise[]): unknown[] | undefined {
    const written = raises
      .map(({ event, after }) => ({ event: this.names.event(event), after }))
      .filter(({ event }) => this.#handled.has(event))
      .map((raise) => (raise.after === undefined ? raise.event : raise));
    return written.length > 0 ? written : undefined;
  }

  private event(event: ChartEvent | undefined): string | undefined {
    return event === undefined ? undefined : this.names.event(event);
  }
}

function mapOf(entries: readonly (readonly [string, unknown])[]): Map<string, unknown> | undefined {
  return entries.length > 0 ? new Map(entries) : undefined;
}

function todoOf({ gaps }: Part): string | string[] | undefined {
  const todos = gaps.map(({ line, message }) => `${message} (line ${line} of the chart)`);
  return todos.length > 1 ? todos : todos[0];
}

/** A title that cannot be a name is left out, and the machine is then named after its file. */
function machineName(title = ''): string | undefined {
  const name = title.trim().replaceAll(' ', '-');
  return /^[a-z\d][\w.-]{0,62}$/i.test(name) ? name : undefined;
}

/** Rows and small states take one line each, as in the manual. */
function toYaml(file: Fields): string {
  const document = new Document(file, { aliasDuplicateObjects: false });
  visit(document, {
    Collection: (_key, node, path) => {
      const isPlainList = isSeq(node) && node.items.every((item) => !isMap(item));
      const isTodo = (path.at(-1) as { key?: { value?: unknown } }).key?.value === 'todo';
      const isSmallMap =
        isMap(node) && path.length > 3 && !node.has('todo') && node.items.every(({ value }) => !isMap(value));
      if ((isPlainList && !isTodo) || isSmallMap) node.flow = true;
    },
  });
  return document.toString({ lineWidth: 0, blockQuote: false });
}
