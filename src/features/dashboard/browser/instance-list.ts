import { button, type Child, h, show } from '../../../kit/dashboard/dom.js';
import { ApiError, get } from '../../../kit/dashboard/http.js';
import { nameOf } from '../../../kit/dashboard/instance.js';
import { instanceLink, machineLink, machinePath } from '../../../kit/dashboard/links.js';
import type { Matches, Shown } from '../../../kit/dashboard/shapes.js';
import { counted, statePills } from '../../../kit/dashboard/states.js';
import { clock } from '../../../kit/dashboard/time.js';
import { bulkBar } from './bulk-bar.js';
import { machineOf, type Page } from './page.js';
import { profileOf, withToneOf } from './profiles.js';
import { type Filter, filterIn, searchBar } from './search-bar.js';

const PAGE_SIZE = 25;

export interface InstanceList {
  readonly element: HTMLElement;
  current(): Filter;
  /** Goes back to the first page, unless an offset is given. */
  filter(changes: Filter): void;
}

/** `onRead` is called whenever the service has answered. */
export function instanceList(
  page: Page,
  machine: string,
  query: URLSearchParams,
  onRead: () => void,
): InstanceList {
  const { columns = [], summary, deadlineTerm } = profileOf(machine);
  const results = h('div', { class: 'results' }, h('p', { class: 'empty muted' }, 'Loading…'));
  const pager = h('div', { class: 'pager' });
  let current = filterIn(query);
  let shown: (Matches & { filter: Filter }) | undefined;
  const bulk = bulkBar(page, machine, paint, () => refresh());

  function paint(): void {
    if (!shown) return;
    const { q, state, problem, longerThan } = shown.filter;
    const nothing = q || state || problem || longerThan ? 'Nothing matches.' : 'There are none yet.';
    show(results, shown.total > 0 ? table(shown.items) : h('p', { class: 'empty muted' }, nothing));
    show(pager, shown.total > 0 && paging(shown));
    bulk.update(shown, shown.filter);
  }

  const refresh = page.poll({
    async read(): Promise<NonNullable<typeof shown>> {
      const asked = current;
      const matches = await get<Matches>(`/dashboard/api${machinePath(machine)}/instances`, {
        ...asked,
        limit: PAGE_SIZE,
      });
      onRead();
      return { ...matches, filter: asked };
    },
    use(read): void {
      shown = read;
      paint();
    },
    trouble: (error) => error instanceof ApiError && error.status === 404,
  });

  function filter(changes: Filter): void {
    current = { ...current, offset: 0, ...changes };
    // What is ticked must stay among what the list can show.
    if (!('offset' in changes || 'sort' in changes)) bulk.clear();
    history.replaceState(null, '', machineLink(machine, current));
    void refresh();
  }

  function table(items: readonly Shown[]): HTMLElement {
    const titles = ['Name', 'State', ...columns.map(({ title }) => title), 'For'];
    const head = h(
      'tr',
      {},
      bulk.isOffered() && h('td', { class: 'tick' }, bulk.tickBox('Select this page', items)),
      titles.map((title) => h('th', { scope: 'col' }, title)),
    );
    return h('table', {}, h('thead', {}, head), h('tbody', {}, items.map(row)));
  }

  function row(instance: Shown): HTMLElement {
    const { id, active, enteredAt, deadline, problem } = instance;
    return h(
      'tr',
      { 'data-key': id },
      bulk.isOffered() && h('td', { class: 'tick' }, bulk.tickBox(`Select ${nameOf(instance)}`, [instance])),
      h(
        'td',
        { class: 'name' },
        h('a', { href: instanceLink(instance), title: id }, nameOf(instance)),
        h('small', {}, summary(instance)),
        problem && h('small', { class: 'error cause', title: problem.cause }, problem.cause),
      ),
      h('td', {}, statePills(withToneOf(instance, machineOf(page, machine)), active)),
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

  page.watchMachines(paint);
  const element = h(
    'section',
    { class: 'card list', 'aria-label': 'Instances' },
    searchBar(current, filter),
    bulk.element,
    results,
    pager,
  );
  return { element, filter, current: () => current };
}
