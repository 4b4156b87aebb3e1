import { button, type Child, h, show } from '../../../kit/dashboard/dom.js';
import { ApiError, get } from '../../../kit/dashboard/http.js';
import { nameOf } from '../../../kit/dashboard/instance.js';
import { instanceLink, machineLink, machinePath } from '../../../kit/dashboard/links.js';
import type { Matches, Shown, Sort } from '../../../kit/dashboard/shapes.js';
import { counted, statePills } from '../../../kit/dashboard/states.js';
import { clock } from '../../../kit/dashboard/time.js';
import { machineOf, type Page } from './page.js';
import { profileOf } from './profiles.js';

const PAGE_SIZE = 25;
const TYPING_PAUSE_MS = 180;

const SORTS: Record<Sort, string> = {
  changed: 'Last changed',
  longest: 'Longest in state',
  newest: 'Newest',
  name: 'Name',
};

type Filter = { q?: string; state?: string; sort?: string; offset?: number };

export interface InstanceList {
  readonly element: HTMLElement;
  state(): string | undefined;
  /** Goes back to the first page, unless an offset is given. */
  filter(changes: Filter): void;
}

export function instanceList(page: Page, machine: string, query: URLSearchParams): InstanceList {
  const { columns = [], summary, deadlineTerm } = profileOf(machine);
  const results = h('div', { class: 'results' }, h('p', { class: 'empty muted' }, 'Loading…'));
  const pager = h('div', { class: 'pager' });
  let current: Filter = {
    q: query.get('q') ?? undefined,
    state: query.get('state') ?? undefined,
    sort: Object.keys(SORTS).find((sort) => sort === query.get('sort')),
    offset: Math.max(0, Math.floor(Number(query.get('offset')))),
  };

  const refresh = page.poll({
    read: async () => ({
      filtered: Boolean(current.q || current.state),
      ...(await get<Matches>(`/dashboard/api${machinePath(machine)}/instances`, {
        ...current,
        limit: PAGE_SIZE,
      })),
    }),
    use({ filtered, ...matches }): void {
      const nothing = h('p', { class: 'empty muted' }, filtered ? 'Nothing matches.' : 'There are none yet.');
      show(results, matches.total > 0 ? table(matches.items) : nothing);
      show(pager, matches.total > 0 && paging(matches));
    },
    trouble: (error) => error instanceof ApiError && error.status === 404,
  });

  function filter(changes: Filter): void {
    current = { ...current, offset: 0, ...changes };
    history.replaceState(null, '', machineLink(machine, current));
    void refresh();
  }

  function table(items: readonly Shown[]): HTMLElement {
    const titles = ['Name', 'State', ...columns.map(({ title }) => title), 'For'];
    const head = h(
      'tr',
      {},
      titles.map((title) => h('th', { scope: 'col' }, title)),
    );
    return h('table', {}, h('thead', {}, head), h('tbody', {}, items.map(row)));
  }

  function row(instance: Shown): HTMLElement {
    const { id, active, enteredAt, deadline } = instance;
    return h(
      'tr',
      { 'data-key': id },
      h(
        'td',
        { class: 'name' },
        h('a', { href: instanceLink(instance), title: id }, nameOf(instance)),
        h('small', {}, summary(instance)),
      ),
      h('td', {}, statePills(machineOf(page, machine), active)),
      columns.map(({ cell }) => h('td', {}, cell(instance))),
      h(
        'td',
        {},
        clock('since', enteredAt),
        deadline && !deadlineTerm?.(instance) && h('small', {}, clock('until', deadline), ' left'),
      ),
    );
  }

  function paging({ offset, total, items, complete }: Matches): Child {
    const turn = (label: string, to: number, possible: boolean): HTMLElement =>
      button(label, () => possible && filter({ offset: Math.max(0, to) }), {
        'aria-disabled': String(!possible),
      });
    const range = `${counted(offset + 1)}–${counted(offset + items.length)} of ${counted(total)}`;
    return [
      h('span', { class: 'muted' }, range, !complete && '. Only the oldest instances are listed.'),
      total > items.length && [
        turn('Previous', offset - PAGE_SIZE, offset > 0),
        turn('Next', offset + PAGE_SIZE, offset + PAGE_SIZE < total),
      ],
    ];
  }

  const element = h(
    'section',
    { class: 'card list', 'aria-label': 'Instances' },
    searchBar(current, filter),
    results,
    pager,
  );
  return { element, filter, state: () => current.state };
}

function searchBar({ q, sort }: Filter, filter: (changes: Filter) => void): HTMLElement {
  let pause: number | undefined;
  const input = h('input', {
    type: 'search',
    value: q,
    maxlength: 500,
    placeholder: 'Search names, ids, states and labels ( / )',
    'aria-label': 'Search',
    oninput(): void {
      clearTimeout(pause);
      pause = setTimeout(() => input.isConnected && filter({ q: input.value.trim() }), TYPING_PAUSE_MS);
    },
  });
  const select = h(
    'select',
    { 'aria-label': 'Sort by', onchange: () => filter({ sort: select.value }) },
    Object.entries(SORTS).map(([value, text]) => h('option', { value, selected: value === sort }, text)),
  );
  return h('div', { class: 'search', role: 'search' }, input, select);
}
