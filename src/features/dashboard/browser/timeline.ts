import { type Child, h } from '../../../kit/dashboard/dom.js';
import { get } from '../../../kit/dashboard/http.js';
import { instancePath } from '../../../kit/dashboard/links.js';
import type { MachineSummary, Shown } from '../../../kit/dashboard/shapes.js';
import { statePills, toneOf } from '../../../kit/dashboard/states.js';
import { clock, moment, preciseSpan } from '../../../kit/dashboard/time.js';

const LARGEST_PAGE = 1000;

export interface Change {
  version: number;
  at: string;
  event: string;
  from: string | null;
  to: string | null;
  by: string;
  error?: string;
  note?: string;
  superseded?: string;
  entered?: string[];
  active?: string[];
}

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
  { version, at, by, error, note, superseded }: Change,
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
    ),
    h('span', { class: 'stay' }, stay),
  );
}
