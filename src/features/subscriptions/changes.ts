import type { Services } from '../../kit/services.js';
import { digest } from '../../runtime/address.js';
import type { FeedRow } from '../../store/store.js';
import { historyView } from '../machines/views.js';
import type { ChangeView, FeedView } from './schemas.js';

const SCAN_PAGE_SIZE = 1000;
/** A filter that matches nothing still gets its answer soon, with a cursor that has moved on. */
const PAGES_PER_READ = 10;

export interface ChangeFilter {
  readonly machines?: readonly string[];
  /** Only changes that enter one of these. */
  readonly states?: readonly string[];
  readonly id?: string;
  /** The machines that the reader is limited to. */
  readonly within?: readonly string[];
}

export type FeedServices = Pick<Services, 'store' | 'machines'>;
export type ChangeSummary = Pick<FeedRow, 'machine' | 'id' | 'from' | 'to' | 'entered'>;

/** An unlisted machine's changes are left out, unless the filter names it. */
export function matches(services: FeedServices, filter: ChangeFilter, change: ChangeSummary): boolean {
  const { machine, id, from, to, entered = to !== null && to !== from ? [to] : [] } = change;
  return (
    (filter.within?.includes(machine) ?? true) &&
    (filter.machines ? filter.machines.includes(machine) : !services.machines.isUnlisted(machine)) &&
    (!filter.states || entered.some((state) => filter.states?.includes(state))) &&
    (filter.id === undefined || filter.id === id)
  );
}

/** Turns the words `now` and `oldest` into what the store takes. */
export async function storeCursor({ store }: FeedServices, cursor: string): Promise<string | undefined> {
  const word = cursor.toLowerCase();
  return word === 'now' ? store.feedEnd() : word === 'oldest' ? undefined : cursor;
}

/** Up to `limit` matching changes after the cursor. */
export async function readChanges(
  services: FeedServices,
  filter: ChangeFilter,
  start: string | undefined,
  limit: number,
): Promise<FeedView> {
  let cursor = start;
  let size = limit;
  for (let pages = 1; ; pages++) {
    const page = await services.store.readFeed({ cursor, limit: size });
    const rows = page.items.filter((row) => matches(services, filter, row));
    const surplus = rows[limit];
    const more = page.items.length === size;
    // The store gives a cursor only for the end of a page, so a page with too many is read again, shorter.
    if (surplus) size = page.items.indexOf(surplus);
    else if (rows.length > 0 || !more || pages >= PAGES_PER_READ)
      return { items: rows.map(changeView), cursor: page.cursor, more };
    else [cursor, size] = [page.cursor, SCAN_PAGE_SIZE];
  }
}

function changeView(row: FeedRow): ChangeView {
  const { machine, id, incarnation, version, at, idFormat } = row;
  // After a restore, a new change gets the version of one that was lost.
  const identity = [machine, id, incarnation, version, ...(idFormat === 2 ? [at] : [])];
  return {
    changeId: digest(JSON.stringify(identity)),
    machine,
    id,
    ...historyView(row),
  };
}
