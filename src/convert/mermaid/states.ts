import { groupBy } from '../../base/group-by.js';
import { quote } from '../../base/text.js';
import { addGap, type Chart, type State } from '../chart.js';
import { decoded, umlLabel } from './labels.js';
import type { Box, Diagram, Section } from './parse.js';

/** The state that each box, and each section, stands for. */
export type States = ReadonlyMap<Box | Section, State>;

/** Adds a diagram's states to the chart. In one that we drew, a state's name is its title. */
export function addStates(chart: Chart, { top, boxes, arrows }: Diagram, isOurs: boolean): States {
  const states = new Map<Box | Section, State>();
  const members = groupBy(boxes, ({ home }) => home);
  const starts = groupBy(
    arrows.filter(({ from }) => !from),
    ({ section }) => section,
  );
  const withEdge = new Set(arrows.filter(({ from, to }) => !from || !to).map(({ section }) => section));

  function addSection(section: Section, state: State): void {
    states.set(section, state);
    for (const box of members.get(section) ?? []) addBox(box, state);
  }

  function addBox(box: Box, parent: State): void {
    const title = isOurs && box.title !== undefined ? decoded(box.title) : box.id;
    const isPlain = box.sections.length === 0;
    if (
      isOurs &&
      title === 'any state' &&
      !parent.parent &&
      isPlain &&
      !arrows.some(({ from, to }) => to === box && from !== box)
    ) {
      states.set(box, chart.root);
      return;
    }
    const [, name = title, history] =
      (isOurs && isPlain && parent.parent && /^(.*) \((H\*?)\)$/.exec(title)) || [];
    const state = chart.addState(name, box.place, parent);
    states.set(box, state);
    if (history) state.history = history === 'H' ? 'shallow' : 'deep';
    addBoxGaps(state, box);
    state.parallel =
      box.sections.length > 1 || (isOurs && box.sections.some((section) => !starts.has(section)));
    for (const [index, section] of box.sections.entries()) {
      const isOneState = isOurs || (members.get(section)?.length ?? 0) <= 1;
      const needsRegion = state.parallel && (!isOneState || withEdge.has(section));
      addSection(
        section,
        needsRegion ? chart.addState(`${name}.region${index + 1}`, section.place, state) : state,
      );
    }
  }

  addSection(top, chart.root);
  for (const { from, to, label, section, place } of arrows) {
    if (from || !to) continue;
    const state = states.get(section) as State;
    const { guard, action } = umlLabel(label);
    if (state.initial && state.initial !== states.get(to))
      addGap(
        state,
        `${quote(to.id)} is a second state to start in. Choose "initial", or add a first state whose rows decide`,
        place,
      );
    if (guard ?? action)
      addGap(state, `The guard or action in ${quote(decoded(label))} is not carried over`, place);
    state.initial ??= states.get(to);
  }
  for (const state of [chart.root, ...chart.states]) {
    if (state.initial || state.parallel || state.states.length === 0) continue;
    state.initial = state.states[0];
    if (state.states.length > 1)
      addGap(
        state,
        'No arrow from [*] says where to start, so the first state is used. Check "initial"',
        state.initial?.place,
      );
  }
  return states;
}

function addBoxGaps(state: State, { id, kind, rival, home, descriptions }: Box): void {
  if (kind === 'join')
    addGap(
      state,
      `The join ${quote(id)} is not carried over. Put its branches in a parallel state with "onDone"`,
    );
  if (/^\[H\*?\]$/.test(id))
    addGap(state, `Mermaid draws ${id} as a plain state. Give it "history" if that is meant`);
  if (rival)
    addGap(
      state,
      `${quote(id)} is named in the blocks on lines ${rival.place.line} and ${home.place.line}. As in Mermaid, it is one state, in the second. Split it if two are meant`,
    );
  for (const { text, place } of descriptions)
    if (/^ ?(on ?)?(entry|enter|exit|do) ?[/:]/i.test(text))
      addGap(
        state,
        `The action ${quote(decoded(text).trim())} is not carried over. Write it as "enter", "exit" or a hook`,
        place,
      );
}
