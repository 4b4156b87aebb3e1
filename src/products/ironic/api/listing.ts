import { z } from 'zod';
import {
  type ApiContext,
  type Instance,
  type InstanceReader,
  MAX_PAGE_BYTES,
  MAX_PAGE_SIZE,
  quote,
  readQuery,
  type Services,
} from '../../../kit/index.js';
import { answer, invalid, notFound } from './answers.js';
import { requireKnown, requireVersion } from './negotiation.js';
import { flag, uuid, wholeNumber } from './values.js';
import { FIELDS_SINCE, FILTERS_SINCE, SINCE } from './versions.js';
import { fieldsParameter, listedFields, type View, type Viewer, viewerOf } from './views.js';

/** Room for a full page of ordinary nodes. */
const LARGEST_PAGE = 4 * MAX_PAGE_BYTES;

export const pageLimit = wholeNumber(1)
  .transform((limit) => Math.min(limit, MAX_PAGE_SIZE))
  .default(MAX_PAGE_SIZE);

export const pagingParameters = {
  limit: pageLimit,
  marker: uuid.optional(),
  /** Ours, in `next` links: the marker's place, so that paging goes on if the marker is deleted meanwhile. */
  marker_at: wholeNumber(0).optional(),
  sort_key: z.string().default('id'),
  sort_dir: z.enum(['asc', 'desc'], 'must be asc or desc').default('asc'),
  fields: fieldsParameter,
  detail: flag.optional(),
};

export type Paging = z.output<z.ZodObject<typeof pagingParameters>>;

/** A resource that can be listed. */
export interface Listable<Data> {
  readonly noun: string;
  /** The field of the answer that holds the list. */
  readonly listKey: string;
  readonly view: View<Instance<string, Data>>;
  /** The fields of a list without `detail`. Default: all. */
  readonly summary?: readonly string[];
  readonly sortable: readonly string[];
}

/** Which instances a list holds. The index answers `states` and `labels`; `keep` sees each one that is left. */
export interface Selection<Data> {
  readonly states?: readonly string[];
  readonly labels?: Readonly<Record<string, string | boolean | undefined>>;
  readonly keep?: (item: Instance<string, Data>) => boolean;
  /** Set when a unique value has found the only candidate, or none. */
  readonly only?: readonly (Instance<string, Data> | undefined)[];
}

/** Reads the query of a list, refusing parameters that are unknown or too new. */
export function readListQuery<Schema extends z.ZodType<Paging>>(
  c: ApiContext,
  {
    view,
    sortable,
  }: Pick<Listable<never>, 'sortable'> & { view: Pick<View<never>, 'resource' | 'checkSelection'> },
  schema: Schema,
): z.output<Schema> {
  requireKnown(c, FILTERS_SINCE[view.resource], Object.keys(c.req.query()));
  const query = readQuery(c, schema);
  const { fields, detail, sort_key: sortKey } = query;
  view.checkSelection(c, fields);
  requireKnown(c, FIELDS_SINCE[view.resource], [sortKey]);
  if (detail !== undefined) requireVersion(c, SINCE.detailQuery, 'The parameter "detail"', 400);
  if (sortKey !== 'id' && !sortable.includes(sortKey))
    throw invalid(`Cannot sort by ${quote(sortKey)}. The sort keys are id, ${sortable.join(', ')}.`);
  return query;
}

export async function answerList<Data>(
  c: ApiContext,
  services: Services,
  listable: Listable<Data>,
  reader: InstanceReader<string, Data>,
  paging: Paging,
  selection: Selection<Data>,
): Promise<Response> {
  const viewer = viewerOf(c, services);
  const detail = paging.detail || c.req.path.endsWith('/detail');
  const fields = listedFields({ detail, fields: paging.fields }, listable.summary);
  const inIndexOrder = ['id', 'created_at'].includes(paging.sort_key) && paging.sort_dir === 'asc';
  const marker = paging.marker === undefined ? undefined : await reader.find(paging.marker);
  const place =
    paging.marker !== undefined && paging.marker_at !== undefined && inIndexOrder
      ? { id: paging.marker, createdAt: paging.marker_at }
      : marker;
  if (paging.marker !== undefined && !place)
    throw notFound(`The marker ${paging.marker} names no ${listable.noun}.`);

  const sorted =
    inIndexOrder && !selection.only
      ? undefined
      : await sortedPage(reader, selection, orderOf(listable.view, paging, viewer), paging, marker);
  const { items, isFull } = await firstPage(
    sorted ?? matches(reader, selection, paging.limit, place),
    paging.limit,
  );
  const last = isFull && !selection.only ? items.at(-1) : undefined;
  return answer(c, 200, {
    [listable.listKey]: items.map(listable.view.presenter(viewer, fields)),
    next: last && nextLink(c, viewer, { limit: paging.limit, marker_at: last.createdAt, marker: last.id }),
  });
}

/** The same request, filters and all, with other paging parameters. */
export function nextLink(c: ApiContext, { base }: Viewer, paging: Record<string, string | number>): string {
  const url = new URL(c.req.url);
  for (const [name, value] of Object.entries(paging)) url.searchParams.set(name, String(value));
  return `${base}${url.pathname}${url.search.replaceAll('%2C', ',')}`;
}

async function* matches<Data>(
  reader: InstanceReader<string, Data>,
  { states, labels: wanted = {}, keep, only }: Selection<Data>,
  limit: number,
  start?: { id: string; createdAt: number },
): AsyncGenerator<Instance<string, Data>> {
  const labels = Object.fromEntries(
    Object.entries(wanted).flatMap(([name, value]) => (value === undefined ? [] : [[name, String(value)]])),
  );
  const isKept = (item: Instance<string, Data>): boolean => keep?.(item) ?? true;
  if (only) return yield* only.filter((item) => item !== undefined).filter(isKept);
  for (let after = start, more = true; more; ) {
    // Most filters keep nearly all, and a large page would be read for nothing.
    const page = await reader.list({
      states,
      labels,
      after,
      limit: keep && after !== start ? MAX_PAGE_SIZE : limit,
    });
    yield* page.items.filter(isKept);
    [after, more] = [page.items.at(-1), page.more];
  }
}

/** Ironic's clients follow `next`, so a page may end at a size as well as at its limit. */
async function firstPage<Item>(
  all: AsyncIterable<Item> | Iterable<Item>,
  limit: number,
): Promise<{ items: Item[]; isFull: boolean }> {
  const items: Item[] = [];
  let characters = 0;
  for await (const item of all) {
    characters += JSON.stringify(item).length;
    if (items.push(item) === limit || characters >= LARGEST_PAGE) return { items, isFull: true };
  }
  return { items, isFull: false };
}

type Order<Data> = (a: Instance<string, Data>, b: Instance<string, Data>) => number;

function orderOf<Data>(view: View<Instance<string, Data>>, paging: Paging, viewer: Viewer): Order<Data> {
  const get = view.fields[paging.sort_key] ?? (() => null);
  const sign = paging.sort_dir === 'asc' ? 1 : -1;
  return (a, b) =>
    sign * (compare(get(a, viewer), get(b, viewer)) || a.createdAt - b.createdAt || compare(a.id, b.id));
}

/** Null comes first. */
function compare(a: unknown, b: unknown): number {
  if (a == null || b == null) return Number(a != null) - Number(b != null);
  return a < b ? -1 : Number(a > b);
}

/** Holds only the best so far, and not the whole fleet. */
async function sortedPage<Data>(
  reader: InstanceReader<string, Data>,
  selection: Selection<Data>,
  order: Order<Data>,
  { limit }: Paging,
  marker: Instance<string, Data> | undefined,
): Promise<Instance<string, Data>[]> {
  let best: Instance<string, Data>[] = [];
  let characters = 0;
  for await (const item of matches(reader, selection, MAX_PAGE_SIZE)) {
    if (marker && order(item, marker) <= 0) continue;
    best.push(item);
    characters += JSON.stringify(item).length;
    if (characters < LARGEST_PAGE) continue;
    best = (await firstPage(best.sort(order), limit)).items;
    characters = 0;
  }
  return best.sort(order);
}
