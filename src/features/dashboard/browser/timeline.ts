import { type Child, h } from '../../../kit/dashboard/dom.js';
import { get } from '../../../kit/dashboard/http.js';
import { instancePath } from '../../../kit/dashboard/links.js';
import type { Change, MachineSummary, Shown } from '../../../kit/dashboard/shapes.js';
import { statePills, toneOf } from '../../../kit/dashboard/states.js';
import { clock, moment, preciseSpan } from '../../../kit/dashboard/time.js';

const LARGEST_PAGE = 1000;

/** The last `count` rows of an instance's history, reading only those that `known` lacks. Versions have no gaps. */
export async function readHistory(
  instance: Shown,
  count: number,
  known: readonly Change[],
): Promise<Change[]> {
  const skipped = Math.max(0, instance.version - count);
  const rows = known.filter(({ version }) => version > skipped && version <= instance.version);
  for (let cursor = rows.at(-1)?.version ?? skipped; cursor < instance.version; ) {
    const limit = Math.min(LARGEST_PAGE, instance.version - cursor);
    const { items } = await get<{ items: Change[] }>(`/api${instancePath(instance)}/history`, {
      cursor,
      limit,
    });
    rows.push(...items);
    cursor = items.at(-1)?.version ?? instance.version;
  }
  return rows;
}

/** Newest first. Each change of state shows how long the instance then stayed. */
export function timeline(rows: readonly Change[], machine: MachineSummary | undefined): HTMLElement {
  let leftAt: string | undefined;
  const items = rows.toReversed().map((row) => {
    if (row.from === row.to && !row.entered)
      return item(row, 'minor', h('span', { class: 'event' }, row.event), null);
    const stay = leftAt
      ? preciseSpan(Date.parse(leftAt) - Date.parse(row.at))
      : [clock('since', row.at), ' so far'];
    leftAt = row.at;
    const states = row.active?.filter((leaf) => row.entered?.includes(leaf)) ?? [row.to ?? 'deleted'];
    return item(
      row,
      toneOf(machine, states[0] ?? ''),
      [h('span', { class: 'event' }, row.event), ' → ', statePills(machine, states)],
      stay,
    );
  });
  return h('ol', { class: 'timeline' }, items);
}

function item(
  { version, at, by, error, note, superseded, details }: Change,
  kind: string,
  what: Child,
  stay: Child,
): HTMLElement {
  return h(
    'li',
    { 'data-key': version, class: kind },
    moment(at),
    h(
      'div',
      {},
      h('div', {}, what, ' ', h('span', { class: 'by muted' }, `by ${by}`)),
      note && h('p', { class: 'note muted' }, note),
      superseded && h('p', { class: 'note muted' }, `Superseded the hook ${superseded}`),
      error && h('p', { class: 'error' }, error),
      details && explanation(details),
    ),
    h('span', { class: 'stay' }, stay),
  );
}

function explanation({ data, answer, changes = [], isCut }: NonNullable<Change['details']>): HTMLElement {
  const json = (value: unknown): Child =>
    value === undefined ? 'nothing' : h('code', {}, JSON.stringify(value));
  const line = (term: string, ...value: Child[]): HTMLElement => h('p', {}, h('b', {}, `${term}: `), value);
  const parts = [
    data !== undefined && 'Data',
    answer !== undefined && 'Answer',
    changes.length > 0 && `Changed ${changes.map(({ field }) => field).join(', ')}`,
  ];
  return h(
    'details',
    { class: 'note' },
    h('summary', { class: 'muted' }, parts.filter(Boolean).join(' · ')),
    data !== undefined && line("The event's data", json(data)),
    answer !== undefined && line("The hook's answer", json(answer)),
    changes.map(({ field, from, to }) => line(field, json(from), ' → ', json(to))),
    isCut && h('p', { class: 'muted' }, 'Some of it was too long to keep.'),
  );
}
