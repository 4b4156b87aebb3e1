// Reads the few SCXML elements that the reference charts use.

interface Element {
  tag: string;
  attributes: Record<string, string>;
  inside: Element[];
}

function parse(xml: string): Element {
  const open: Element[] = [{ tag: '', attributes: {}, inside: [] }];
  for (const [, closes, tag, text, isEmpty] of xml
    .replace(/<!--.*?-->/gs, '')
    .matchAll(/<(\/?)(\w+)([^>]*?)(\/?)>/g)) {
    if (closes) {
      open.pop();
      continue;
    }
    const attributes = Object.fromEntries(
      [...text.matchAll(/(\w+)="([^"]*)"/g)].map(([, name, value]) => [name, value]),
    );
    const element = { tag, attributes, inside: [] };
    open.at(-1)!.inside.push(element);
    if (!isEmpty) open.push(element);
  }
  return open[0].inside[0];
}

const within = ({ inside }: Element, ...tags: string[]) => inside.filter(({ tag }) => tags.includes(tag));

/** The chart as a machine file. Every SCXML transition is external, so each row re-enters. */
export function machineFileOf(xml: string) {
  const transitions: any[] = [];
  const raisesIn = (elements: Element[]) => {
    const raise = elements
      .flatMap((element) => within(element, 'raise', 'send'))
      .map(({ attributes: { event, delay } }) => ({ event, after: delay }));
    return raise.length > 0 ? { raise } : undefined;
  };
  function stateOf(element: Element): any {
    const { tag, attributes } = element;
    const [first] = within(element, 'transition');
    if (tag === 'history') return { history: attributes.type ?? 'shallow', initial: first.attributes.target };
    const taken = new Set<string | undefined>();
    for (const row of within(element, 'transition')) {
      const targets = row.attributes.target.split(' ');
      const to = targets.length > 1 ? { toAll: targets } : { to: targets[0] };
      // A later row for the same event is never taken, which we call a fault.
      for (const event of row.attributes.event?.split(' ') ?? [undefined]) {
        if (!taken.has(event))
          transitions.push({ from: attributes.id, event, ...to, reenter: true, ...raisesIn([row]) });
        taken.add(event);
      }
    }
    const actions = {
      enter: raisesIn(within(element, 'onentry')),
      exit: raisesIn(within(element, 'onexit')),
    };
    const substates = within(element, 'state', 'parallel');
    if (substates.length === 0) return actions;
    const states = Object.fromEntries(
      within(element, 'state', 'parallel', 'history').map((inner) => [inner.attributes.id, stateOf(inner)]),
    );
    if (tag === 'parallel') return { ...actions, parallel: true, states };
    const initial =
      attributes.initial ??
      within(element, 'initial')[0]?.inside[0].attributes.target ??
      substates[0].attributes.id;
    return { ...actions, initial, states };
  }
  const { initial, states } = stateOf(parse(xml));
  return { initial, states, transitions };
}
