import { groupBy } from '../../base/group-by.js';
import { mapLimited } from '../../base/map-limited.js';
import { Problem } from '../../base/problem.js';
import { ADMISSIONS, DELETIONS } from '../../definitions/deletion-guard.js';
import type { Services } from '../../kit/services.js';
import { formatAddress } from '../../runtime/address.js';
import { CLAIMS } from '../../runtime/claims.js';
import { PROBE_MACHINE } from '../../runtime/durable/probes.js';
import { PURGES } from '../../runtime/durable/purges.js';
import { readEntity } from '../../runtime/durable/stored-entity.js';
import { HOLDS, type Hold } from '../../runtime/holds.js';
import { unwrap } from '../../runtime/operations.js';
import { VERDICT_LIFETIME_MS } from '../../runtime/verdict.js';
import { cursorsLike } from '../../store/feed-position.js';
import { KEY_RECORD } from '../../store/key-record.js';
import { PASSES } from '../../store/passes.js';
import type { FeedRow, HistoryRow } from '../../store/store.js';
import { SUBSCRIPTION_MACHINE } from '../subscriptions/subscription.js';
import { hasOpenCall } from './drain.js';
import type { ChangeItem, DataItem, EntityItem, RecordItem, VerdictItem } from './items.js';
import { RESTORE_PARTS, RESTORES } from './restore-record.js';

// Each of these reads one page of one kind of item.

export interface SectionPage {
  readonly items: DataItem[];
  /** Undefined after the last page. */
  readonly next?: string;
  /** The page cannot be read yet, for this reason. */
  readonly waiting?: string;
}

const PAGE_SIZE = 1000;
const READS_AT_ONCE = 32;

/** These say what one service is doing, and mean nothing to another. Unique values are restored from their owners. */
const LEFT_OUT = [ADMISSIONS, CLAIMS, DELETIONS, HOLDS, PASSES, PURGES, RESTORES, RESTORE_PARTS];

/** The feed has every change in order, and the history has its details. */
export async function readChanges(
  { store }: Services,
  cursor: string | undefined,
): Promise<{ items: ChangeItem[]; cursor: string; more: boolean }> {
  const page = await store.readFeed({ cursor, limit: PAGE_SIZE });
  const whole = new Map<FeedRow, HistoryRow | undefined>();
  const lives = groupBy(page.items, ({ machine, id, incarnation }) =>
    JSON.stringify([machine, id, incarnation]),
  );
  await mapLimited(READS_AT_ONCE, lives.values(), async (changes) => {
    const [{ machine, id, incarnation }] = changes as [FeedRow];
    const versions = changes.map(({ version }) => version);
    const afterVersion = Math.min(...versions) - 1;
    const rows = await store.listHistory(machine, id, incarnation, {
      afterVersion,
      limit: Math.max(...versions) - afterVersion,
    });
    const byVersion = new Map(rows.map((row) => [row.version, row]));
    for (const change of changes) whole.set(change, byVersion.get(change.version));
  });
  const items = page.items.flatMap((change, index): ChangeItem | [] => {
    const [row, position] = [whole.get(change), page.positions[index]];
    // A row that is missing has expired since the feed was read.
    return row && position ? { kind: 'change', machine: change.machine, id: change.id, position, row } : [];
  });
  return { items, cursor: page.cursor, more: page.items.length === PAGE_SIZE };
}

/** Under a hold, a page waits until its hooks have answered. `feed` is any cursor of this store's. */
export async function readEntities(
  services: Services,
  cursor: string | undefined,
  feed: string,
  hold: Hold | undefined,
): Promise<SectionPage> {
  const page = await services.engine.entities({ cursor, isUrgent: hold !== undefined });
  const items: EntityItem[] = [];
  for (const { key, stored } of page.items) {
    const entity = readEntity(stored);
    const { state, held, unreadable } = entity;
    if (unreadable || held?.operations.some((input) => !unwrap(input)))
      throw new Problem(
        409,
        'unreadable',
        `The entity ${key} holds what only a newer release can read. Export with that release.`,
      );
    if (state?.address.machine === PROBE_MACHINE) continue;
    if (state && hold && hasOpenCall(services, hold, entity))
      return { items: [], waiting: `Waiting for a hook of ${formatAddress(state.address)} to answer` };
    const item: EntityItem = { kind: 'entity', key, stored: Object(stored) };
    // One whose creation is held has no state yet.
    const text = !state || state.address.machine === SUBSCRIPTION_MACHINE ? JSON.stringify(stored) : '';
    if (text.includes(SUBSCRIPTION_MACHINE)) item.cursors = [...new Set(text.match(cursorsLike(feed)))];
    items.push(item);
  }
  return { items, next: page.cursor };
}

export async function readVerdicts(
  { store }: Services,
  cursor: string | undefined,
  isExact: boolean,
): Promise<SectionPage> {
  const page = await store.listVerdicts({ cursor, limit: PAGE_SIZE });
  const items: VerdictItem[] = [];
  for (const { machine, id, ...verdict } of page.items) {
    const expiresAt = verdict.at + VERDICT_LIFETIME_MS;
    if (machine === PROBE_MACHINE || expiresAt < Date.now()) continue;
    if (machine !== undefined && id !== undefined) items.push({ kind: 'verdict', machine, id, verdict });
    else if (isExact)
      throw new Problem(
        409,
        'inexact',
        'Release 0.1.0 stored verdicts in Azure Tables that cannot be exported. They expire seven days after the upgrade. Until then, export with --live.',
      );
  }
  return { items, next: page.cursor };
}

/** The cursor is a collection and a key, as JSON. */
export async function readRecords({ store }: Services, cursor: string | undefined): Promise<SectionPage> {
  const collections = (await store.listCollections()).filter((name) => !LEFT_OUT.includes(name)).sort();
  const [from = '', after]: string[] = JSON.parse(cursor ?? '[]');
  const [collection, following] = collections.filter((name) => name >= from);
  if (collection === undefined) return { items: [] };
  const page = await store.listRecords(collection, {
    after: collection === from ? after : undefined,
    limit: PAGE_SIZE,
  });
  const items = page.items
    .filter(({ key }) => collection !== KEY_RECORD[0] || key !== KEY_RECORD[1])
    .map(({ key, value }): RecordItem => ({ kind: 'record', collection, key, value }));
  const next = page.more
    ? [collection, page.items.at(-1)?.key]
    : following === undefined
      ? undefined
      : [following];
  return { items, next: next && JSON.stringify(next) };
}
