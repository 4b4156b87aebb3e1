import { formatDuration, parseDuration } from '../../base/duration.js';
import { quote } from '../../base/text.js';
import { isXStateDump } from '../../definitions/other-formats.js';
import {
  addGap,
  Chart,
  ChartError,
  type ChartEvent,
  canFinish,
  type Part,
  type Raise,
  type Row,
  type State,
  suspectGuard,
  TODO,
} from '../chart.js';
import { type Json, listIn, parseJson } from './json.js';
import { checked, machineShape, raiseShape, stateShape, transitionShape } from './shapes.js';

const VERSION_4_KEYS = [
  'cond',
  'internal',
  'onEntry',
  'onExit',
  'predictableActionArguments',
  'preserveActionOrder',
  'tsTypes',
];

export function readXState(text: string): Chart {
  const json = parseJson(text);
  if (!json.fields?.has('states'))
    throw new ChartError('An XState machine has "states", and this has none', json.place);
  if (isXStateDump(json.value as Record<string, unknown>))
    throw new ChartError(
      'This is the JSON of a whole XState machine, which leaves out transitions. Save machine.config instead',
    );
  return new Reader(json).chart;
}

class Reader {
  readonly chart = new Chart();
  readonly #sources = new Map<State, Json>();
  /** Null for an id that several states have. */
  readonly #byId = new Map<string, State | null>();
  readonly #transitions: [State, ChartEvent | undefined, Json][] = [];
  readonly #top: State;
  #isVersion4 = false;

  constructor(json: Json) {
    const { chart } = this;
    const field = (key: string): unknown => json.fields?.get(key)?.value;
    const id = [field('id'), field('key')].find((each) => typeof each === 'string');
    const description = field('description');
    chart.name = id;
    if (typeof description === 'string' && description.trim()) chart.description = description;
    // Our root is never parallel, and has no timers or history, so such a machine gets a state around it.
    const hasHistory = [...(json.fields?.get('states')?.fields?.values() ?? [])].some(
      ({ fields }) => fields?.get('type')?.value === 'history',
    );
    const needsState =
      field('type') === 'parallel' ||
      field('parallel') === true ||
      field('after') !== undefined ||
      hasHistory;
    this.#top = needsState ? chart.addState(id ?? 'machine', json.place, chart.root) : chart.root;
    if (needsState) chart.root.initial = this.#top;
    if (field('id') === undefined) this.#byId.set(id ?? '(machine)', this.#top);

    this.readState(this.#top, json);
    this.readContext(json.fields?.get('context'));
    for (const [state, source] of this.#sources) this.readInitial(state, source);
    for (const [state, event, transition] of this.#transitions) this.readTransition(state, event, transition);
    if (needsState && canFinish(this.#top)) this.endWith(this.#top);
  }

  private readState(state: State, json: Json): void {
    const shape = state === this.#top ? machineShape : stateShape;
    const { id, type, parallel, history } = checked(
      shape as typeof stateShape,
      json,
      `The state ${quote(state.name)}`,
      state,
    );
    const field = (key: string): Json | undefined => json.fields?.get(key);
    this.noteVersion(json);
    this.#sources.set(state, json);
    if (id !== undefined) this.#byId.set(id, this.#byId.has(id) ? null : state);
    state.terminal = type === 'final';
    if (type === 'history' || history) state.history = history === 'deep' ? 'deep' : 'shallow';
    const [enter, exit] = state.parent ? [state.enter, state.exit] : [];
    for (const key of ['entry', 'onEntry']) readActions(state, field(key), 'entry action', enter);
    for (const key of ['exit', 'onExit']) readActions(state, field(key), 'exit action', exit);
    this.readTriggers(state, json);
    for (const [name, inner] of field('states')?.fields ?? [])
      this.readState(this.chart.addState(name, inner.place, state), inner);
    state.parallel = (type === 'parallel' || parallel) && state.states.length > 0;
  }

  private readTriggers(state: State, { fields }: Json): void {
    const add = (event: ChartEvent | undefined, json: Json | undefined): void => {
      for (const transition of listIn(json)) this.#transitions.push([state, event, transition]);
    };
    const on = fields?.get('on');
    for (const [event, json] of on?.fields ?? []) add(event || undefined, json);
    for (const json of on?.items ?? []) add((json.value as { event: string }).event || undefined, json);
    add(undefined, fields?.get('always'));
    for (const [delay, json] of fields?.get('after')?.fields ?? []) {
      const ms = /^\d+(\.\d+)?$/.test(delay) ? parseDuration(Number(delay)) : undefined;
      const when = ms === undefined ? TODO : formatDuration(Math.max(ms, 1));
      if (ms === undefined)
        addGap(state, `The delay ${quote(delay)} is set in code. Give its timer a duration`, json.place);
      const event = { state, suffix: `after.${ms === undefined ? delay : when}` };
      state.timers.push({ kind: 'after', when, event });
      add(event, json);
    }
    const onDone = fields?.get('onDone');
    if (onDone && state === this.#top)
      addGap(state, 'The machine\'s own "onDone" is not carried over', onDone.place);
    else if (listIn(onDone).length > 0) {
      state.onDone = { state, suffix: 'done' };
      add(state.onDone, onDone);
    }
    for (const invoke of listIn(fields?.get('invoke'))) {
      const actor = nameOf(invoke.fields?.get('src') ?? invoke);
      addGap(
        state,
        `The invoked actor ${actor} is not carried over. Write it as a hook or "children"`,
        invoke.place,
      );
      for (const [key, suffix] of [
        ['onDone', 'succeeded'],
        ['onError', 'failed'],
        ['onSnapshot', 'changed'],
      ] as const)
        add({ state, suffix }, invoke.fields?.get(key));
    }
  }

  private readContext(context: Json | undefined): void {
    for (const [name, { value }] of context?.fields ?? []) this.chart.data.set(name, value);
    if (context && !context.fields && context.value !== null)
      addGap(this.chart.root, 'The context is not an object. Write its fields under "data"', context.place);
  }

  private readInitial(state: State, json: Json): void {
    const [used, unused] = state.history ? ['target', 'initial'] : ['initial', 'target'];
    const stray = json.fields?.get(unused);
    if (stray?.value) addGap(state, `The key ${quote(unused)} is not carried over`, stray.place);
    if (state.parallel || (state.states.length === 0 && !state.history)) return;
    const initial = json.fields?.get(used);
    readActions(state, initial?.fields?.get('actions'), 'initial action');
    const name = initial?.fields?.get('target')?.value ?? initial?.value;
    if (typeof name === 'string') {
      state.initial = this.resolve(state.history ? (state.parent ?? state) : state, name.replace(/^\./, ''));
      if (!state.initial) addGap(state, `The initial state ${quote(name)} is not there`, initial?.place);
    } else if (!state.history)
      addGap(state, 'No initial state is named, so the first is used. Check "initial"');
    state.initial ??= state.states.find(({ history }) => !history);
  }

  private readTransition(from: State, event: ChartEvent | undefined, json: Json): void {
    const row = this.chart.addRow(from, json.place, { event });
    const isShort = typeof json.value === 'string' || json.value === null;
    const fields = checked(
      transitionShape,
      isShort ? { ...json, value: { target: json.value } } : json,
      'A transition',
      row,
    );
    suspectGuard(row);
    const names = [fields.target || []].flat();
    const targets = names.map((name) => this.target(row, name));
    row.to = targets.every((target) => target !== undefined) ? targets : TODO;
    // In version 4 a transition re-enters its state, unless its target starts with a dot.
    const isInternal = fields.internal ?? (!this.#isVersion4 || names.some((name) => name.startsWith('.')));
    row.restarts = (fields.reenter ?? !isInternal) ? 'itself' : 'inside';
    this.readGuard(row, json);
    readActions(row, json.fields?.get('actions'), 'action', row.raise);
    if (typeof event !== 'string') return;
    if (/(^|\.)\*$/.test(event))
      addGap(row, `${quote(event)} is a wildcard. List the events that it stands for`);
    else if (/^(xstate\.|done\.(state|invoke)\.|error\.(platform|execution))/.test(event))
      addGap(row, `${quote(event)} comes from XState itself. Name it in "onDone", a timer or a hook`);
  }

  private readGuard(row: Row, { fields }: Json): void {
    const active = fields?.get('in');
    if (typeof active?.value === 'string' && active.value.startsWith('#'))
      row.guard = this.resolve(this.#top, active.value);
    for (const guard of [
      fields?.get('guard'),
      fields?.get('cond'),
      typeof row.guard === 'object' ? undefined : active,
    ]) {
      if (!guard) continue;
      const also =
        typeof row.guard === 'object' ? `, and test that ${quote(row.guard.name)} is in "active"` : '';
      row.guard = TODO;
      addGap(
        row,
        `The guard ${nameOf(guard)} is not carried over. Write it in CEL as "guard"${also}`,
        guard.place,
      );
    }
  }

  private target(row: Row, name: string): State | undefined {
    const { from } = row;
    const base = name.startsWith('.') || from === this.#top ? from : (from.parent as State);
    const found = this.resolve(base, name.replace(/^\./, ''));
    if (!found)
      addGap(
        row,
        `The target ${quote(name)} does not name one state, seen from ${quote(from.name || 'the machine')}`,
      );
    // A row to the machine itself starts it again.
    return found === this.chart.root ? found.initial : found;
  }

  /** Follows a path of keys from `base`, or from the state whose `#id` it starts with. */
  private resolve(base: State, path: string): State | undefined {
    const whole = path.startsWith('#') ? this.#byId.get(path.slice(1)) : undefined;
    const [first = '', ...rest] = path.split(/(?<!\\)\./).map((key) => key.replaceAll('\\.', '.'));
    const inside = (state: State | null | undefined, key: string): State | undefined =>
      state?.states.find(({ name }) => name === key);
    const start = first.startsWith('#') ? this.#byId.get(first.slice(1)) : inside(base, first);
    return whole ?? rest.reduce(inside, start) ?? inside(base, path);
  }

  /** Only a terminal state at the top level ends an instance. */
  private endWith(top: State): void {
    const end = this.chart.addState('done', top.place, this.chart.root);
    end.terminal = true;
    top.onDone = { state: top, suffix: 'done' };
    this.chart.addRow(top, top.place, { event: top.onDone, to: [end] });
  }

  private noteVersion(state: Json): void {
    const transitions = ['on', 'after'].flatMap((key) => [
      ...(state.fields?.get(key)?.fields?.values() ?? []),
    ]);
    const invoked = listIn(state.fields?.get('invoke')).flatMap(({ fields }) => [
      fields?.get('onDone'),
      fields?.get('onError'),
    ]);
    const parts = [
      state,
      ...transitions,
      ...invoked,
      state.fields?.get('always'),
      state.fields?.get('onDone'),
    ].flatMap(listIn);
    this.#isVersion4 ||= parts.some(({ fields }) => VERSION_4_KEYS.some((key) => fields?.has(key)));
  }
}

function readActions(owner: Part, actions: Json | undefined, what: string, raises?: Raise[]): void {
  for (const action of listIn(actions)) {
    const { event, delay } = raiseShape.safeParse(action.value).data ?? {};
    if (event !== undefined && raises)
      raises.push({ event, after: delay === undefined ? undefined : formatDuration(delay) });
    else
      addGap(
        owner,
        `The ${what} ${nameOf(action)} is not carried over. Write it as "set", "raise" or a hook`,
        action.place,
      );
  }
}

function nameOf({ value, fields }: Json): string {
  const name = fields?.get('type')?.value ?? fields?.get('id')?.value ?? value;
  return typeof name === 'string' ? quote(name) : 'with no name';
}
