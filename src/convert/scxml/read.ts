import type { Element } from '@xmldom/xmldom';
import { groupBy } from '../../base/group-by.js';
import { quote } from '../../base/text.js';
import {
  addGap,
  Chart,
  ChartError,
  canFinish,
  type Part,
  type Row,
  type State,
  suspectGuard,
  TODO,
} from '../chart.js';
import { addElementGap, readContent, readData } from './content.js';
import { attribute, elementsIn, ownAttributes, parseXml, placeOf, words } from './xml.js';

const STATE_TAGS = ['state', 'parallel', 'final', 'history'];
const ATTRIBUTES: ReadonlyMap<string | null, readonly string[]> = new Map([
  ['scxml', ['initial', 'name', 'version', 'datamodel', 'binding', 'profile']],
  ['state', ['id', 'initial']],
  ['parallel', ['id']],
  ['final', ['id']],
  ['history', ['id', 'type']],
  ['transition', ['event', 'cond', 'target', 'type']],
]);

export function readScxml(text: string): Chart {
  const root = parseXml(text);
  if (root.localName !== 'scxml')
    throw new ChartError(`The root element is <${root.tagName}>, and not <scxml>`, placeOf(root));
  return new Reader(root).chart;
}

class Reader {
  readonly chart = new Chart();
  readonly #initials = new Map<State, Element>();
  readonly #transitions: [State, Element][] = [];
  readonly #byId: ReadonlyMap<string, readonly State[]>;

  constructor(private readonly root: Element) {
    const { chart } = this;
    chart.name = attribute(root, 'name');
    this.readState(chart.root, root);
    this.#byId = groupBy(chart.states, ({ name }) => name);
    for (const state of [chart.root, ...chart.states]) this.readInitial(state);
    const matching = this.eventsByPrefix();
    for (const [state, element] of this.#transitions) this.readTransition(state, element, matching);
    const handled = new Set(chart.rows.map(({ event }) => event));
    for (const state of chart.states) if (handled.has(doneEvent(state))) state.onDone = doneEvent(state);
  }

  private readState(state: State, element: Element): void {
    checkAttributes(state, element);
    if (attribute(element, 'initial')) this.#initials.set(state, element);
    // Editors keep their layout in namespaces of their own.
    for (const inner of elementsIn(element).filter((each) =>
      [this.root.namespaceURI, null].includes(each.namespaceURI),
    )) {
      const tag = inner.localName ?? '';
      const transition =
        tag === 'initial' ? elementsIn(inner).find(({ localName }) => localName === 'transition') : undefined;
      if (STATE_TAGS.includes(tag)) this.readState(this.addState(state, inner), inner);
      else if (transition && !this.#initials.has(state)) this.#initials.set(state, transition);
      else if (tag === 'transition' && !state.history) this.#transitions.push([state, inner]);
      else if (tag === 'transition' && !this.#initials.has(state)) this.#initials.set(state, inner);
      else if (tag === 'onentry' && state.parent) readContent(inner, state, state.enter);
      else if (tag === 'onexit' && state.parent) readContent(inner, state, state.exit);
      else if (tag === 'datamodel') for (const data of elementsIn(inner)) readData(this.chart, state, data);
      else addElementGap(state, inner);
    }
  }

  private addState(parent: State, element: Element): State {
    const tag = element.localName ?? '';
    const state = this.chart.addState(attribute(element, 'id') ?? tag, placeOf(element), parent);
    state.parallel =
      tag === 'parallel' && elementsIn(element).some(({ localName }) => STATE_TAGS.includes(localName ?? ''));
    state.terminal = tag === 'final';
    if (tag === 'history') state.history = attribute(element, 'type') === 'deep' ? 'deep' : 'shallow';
    return state;
  }

  private readInitial(state: State): void {
    if (!state.parallel) state.initial = state.states.find(({ history }) => !history);
    const element = this.#initials.get(state);
    if (!element) return;
    const isTransition = element.localName === 'transition';
    const ids = words(element, isTransition ? 'target' : 'initial');
    const [first] = ids.map((id) => this.find(id, state, element));
    state.initial = first ?? state.initial;
    if (ids.length > 1)
      addGap(
        state,
        `Only one state can be initial, and this names ${quote(ids.join(' '))}. Give each region its own "initial"`,
        placeOf(element),
      );
    if (!isTransition) return;
    checkAttributes(state, element, ['target', 'type']);
    for (const inner of elementsIn(element))
      if (inner.localName !== 'log' && inner.namespaceURI === element.namespaceURI)
        addElementGap(state, inner);
  }

  /** In SCXML, `error` also takes `error.disk`. This gives the events of the chart that each name takes. */
  private eventsByPrefix(): Map<string, Set<string>> {
    const sent = ['raise', 'send'].flatMap((tag) => [...this.root.getElementsByTagNameNS('*', tag)]);
    const events = [...this.#transitions.map(([, element]) => element), ...sent]
      .flatMap((element) => words(element, 'event').map(withoutWildcard))
      .concat(this.chart.states.filter((state) => !state.terminal && canFinish(state)).map(doneEvent));
    const matching = new Map<string, Set<string>>();
    for (const event of new Set(events)) {
      const parts = event.split('.', 50);
      for (const prefix of [event, ...parts.map((_, index) => parts.slice(0, index + 1).join('.'))])
        matching.set(prefix, (matching.get(prefix) ?? new Set<string>()).add(event));
    }
    return matching;
  }

  private readTransition(
    from: State,
    element: Element,
    matching: ReadonlyMap<string, ReadonlySet<string>>,
  ): void {
    const place = placeOf(element);
    const row: Row = { from, place, to: [], raise: [], gaps: [] };
    checkAttributes(row, element);
    suspectGuard(row);
    const targets = words(element, 'target').map((id) => this.find(id, row, element));
    row.to = targets.every((target) => target !== undefined) ? targets : TODO;
    const isInternal = attribute(element, 'type') === 'internal' && !from.parallel && !targets.includes(from);
    row.restarts = isInternal ? 'inside' : 'itself';
    row.guard = this.guardOf(row, element) ?? row.guard;
    readContent(element, row, row.raise);

    const descriptors = [...new Set(words(element, 'event'))];
    for (const descriptor of descriptors) {
      if (descriptor.endsWith('*'))
        addGap(
          row,
          `${quote(descriptor)} takes events that the chart does not name. List those that callers send`,
        );
      else if (/^(error(\.(execution|communication|platform)|$)|done\.invoke)/.test(descriptor))
        addGap(
          row,
          `${quote(descriptor)} can come from the SCXML processor, and Statehouse does not send it. Name it in a hook, or have a caller send it`,
        );
    }
    const events = new Set(descriptors.flatMap((each) => [...(matching.get(withoutWildcard(each)) ?? [])]));
    for (const event of descriptors.length > 0 ? events : [undefined])
      this.chart.addRow(from, place, { ...row, event, gaps: [...row.gaps] });
  }

  private guardOf(row: Row, element: Element): Row['guard'] {
    const cond = attribute(element, 'cond');
    if (cond === undefined || cond === 'true') return undefined;
    const [, , id] = /^In\((['"])([^'"]+)\1\)$/.exec(cond) ?? [];
    if (id !== undefined) return this.find(id, row, element) ?? TODO;
    addGap(row, `The condition ${quote(cond)} is not carried over. Write it in CEL as "guard"`);
    return TODO;
  }

  private find(id: string, owner: Part, element: Element): State | undefined {
    const [state, second] = this.#byId.get(id) ?? [];
    if (state && !second) return state;
    addGap(owner, `${second ? 'Several states have' : 'No state has'} the id ${quote(id)}`, placeOf(element));
    return undefined;
  }
}

function checkAttributes(owner: Part, element: Element, known = ATTRIBUTES.get(element.localName)): void {
  const report = (message: string): void => addGap(owner, message, placeOf(element));
  for (const name of ownAttributes(element))
    if (!known?.includes(name))
      report(`The attribute ${quote(name)} of <${element.tagName}> is not carried over`);
  const type = attribute(element, 'type');
  const types = element.localName === 'history' ? ['shallow', 'deep'] : ['internal', 'external'];
  if (type !== undefined && known?.includes('type') && !types.includes(type))
    report(`The type ${quote(type)} is neither ${types.join(' nor ')}`);
}

const doneEvent = ({ name }: State): string => `done.state.${name}`;
const withoutWildcard = (descriptor: string): string => descriptor.replace(/(?<=.)\.\*?$/, '');
