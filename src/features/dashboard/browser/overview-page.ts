import { h, show, svg } from '../../../kit/dashboard/dom.js';
import { machineLink } from '../../../kit/dashboard/links.js';
import type { MachineSummary } from '../../../kit/dashboard/shapes.js';
import { counted, toneOf } from '../../../kit/dashboard/states.js';
import type { Page } from './page.js';
import { profileOf, sectionsOf } from './profiles.js';

export function overviewPage(page: Page): HTMLElement {
  const root = h('div', { class: 'overview' });
  page.setTitle('Overview');
  page.watchMachines(() =>
    show(
      root,
      h('h1', { class: 'unseen' }, 'Overview'),
      sectionsOf(page.machines()).map(({ title, machines }) =>
        h(
          'section',
          { 'data-key': title },
          h('h2', {}, title),
          h('div', { class: 'cards' }, machines.map(card)),
        ),
      ),
    ),
  );
  return root;
}

function card(machine: MachineSummary): HTMLElement {
  const { name, description, total, problems, paused } = machine;
  return h(
    'article',
    { class: 'card machine', 'data-key': name },
    h(
      'h3',
      {},
      h('a', { href: machineLink(name) }, profileOf(name).title),
      h('span', { class: total ? '' : 'muted' }, counted(total)),
    ),
    description && h('p', { class: 'muted' }, description),
    problems > 0 &&
      h(
        'a',
        { class: 'notice bad', href: machineLink(name, { problem: 'true' }) },
        h('b', {}, counted(problems)),
        ' with a problem',
      ),
    paused && h('p', { class: 'notice wait' }, 'Its hooks are paused.'),
    total > 0 && shares(machine, total),
    h(
      'div',
      { class: 'chips' },
      machine.states
        .filter(({ count }) => count > 0)
        .map(({ name: state, count }) =>
          h(
            'a',
            {
              'data-key': state,
              class: `pill ${toneOf(machine, state)}`,
              href: machineLink(name, { state }),
            },
            `${state} `,
            h('b', {}, counted(count)),
          ),
        ),
    ),
  );
}

/** A bar split by tone. One failure among thousands still gets a sliver. */
function shares(machine: MachineSummary, total: number): SVGElement {
  let x = 0;
  const parts = ['good', 'busy', 'wait', 'over', 'bad'].map((tone) => {
    const count = machine.states
      .filter(({ name, parent }) => parent === undefined && toneOf(machine, name) === tone)
      .reduce((sum, state) => sum + state.count, 0);
    const width = count && Math.max(count, total / 100);
    x += width;
    return svg('rect', { class: tone, x: x - width, width, height: 1 });
  });
  return svg(
    'svg',
    { class: 'shares', viewBox: `0 0 ${x} 1`, preserveAspectRatio: 'none', 'aria-hidden': 'true' },
    parts,
  );
}
