import { h } from '../../../kit/dashboard/dom.js';
import type { Sort } from '../../../kit/dashboard/shapes.js';

const TYPING_PAUSE_MS = 180;

const SORTS: Record<Sort, string> = {
  changed: 'Last changed',
  longest: 'Longest in state',
  newest: 'Newest',
  name: 'Name',
};
const AGES = ['1m', '10m', '1h', '6h', '1d', '7d', '30d'];

export type Filter = {
  q?: string;
  state?: string;
  problem?: 'true';
  longerThan?: string;
  sort?: string;
  offset?: number;
};

export function filterIn(query: URLSearchParams): Filter {
  return {
    q: query.get('q') ?? undefined,
    state: query.get('state') ?? undefined,
    problem: query.get('problem') === 'true' ? 'true' : undefined,
    longerThan: query.get('longerThan') ?? undefined,
    sort: Object.keys(SORTS).find((sort) => sort === query.get('sort')),
    offset: Math.max(0, Math.floor(Number(query.get('offset')))),
  };
}

export function searchBar({ q, sort, longerThan }: Filter, filter: (changes: Filter) => void): HTMLElement {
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
  const age = h(
    'select',
    { 'aria-label': 'In state for longer than', onchange: () => filter({ longerThan: age.value }) },
    [...new Set(['', ...AGES, longerThan ?? ''])].map((value) =>
      h('option', { value, selected: value === longerThan }, value ? `Longer than ${value}` : 'Any time'),
    ),
  );
  const order = h(
    'select',
    { 'aria-label': 'Sort by', onchange: () => filter({ sort: order.value }) },
    Object.entries(SORTS).map(([value, text]) => h('option', { value, selected: value === sort }, text)),
  );
  return h('div', { class: 'search', role: 'search' }, input, age, order);
}
