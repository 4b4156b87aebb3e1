import { groupBy } from '../../base/group-by.js';
import { mapLimited } from '../../base/map-limited.js';
import { Problem, tryLater } from '../../base/problem.js';
import { DEFINITIONS } from '../../definitions/stored-versions.js';
import type { Services } from '../../kit/services.js';
import { formatAddress } from '../../runtime/address.js';
import { takeClaim } from '../../runtime/claims.js';
import { withdrawPurge } from '../../runtime/durable/purges.js';
import { readEntity, writeEntity } from '../../runtime/durable/stored-entity.js';
import type { EntityState } from '../../runtime/entity/state.js';
import { VERDICT_LIFETIME_MS } from '../../runtime/verdict.js';
import { instanceTopic } from '../../runtime/waiters.js';
import { cursorsLike } from '../../store/feed-position.js';
import type { Publication } from '../../store/store.js';
import {
  type ChangeItem,
  type DataItem,
  definitionDigest,
  type EntityItem,
  type RecordItem,
  type VerdictItem,
} from './items.js';
import { otherVersions } from './restore-checks.js';
import type { Restore } from './restore-record.js';
import { restoredEntity } from './restored-entity.js';

const WRITES_AT_ONCE = 200;
const INDEXED_WITHIN_MS = 100_000;

/** Safe to repeat. */
export async function storeItems(
  services: Services,
  restore: Restore,
  items: readonly DataItem[],
): Promise<void> {
  const giveUpAt = Date.now() + INDEXED_WITHIN_MS;
  const published = groupBy(
    items.filter((item) => item.kind === 'change' || item.kind === 'verdict'),
    formatAddress,
  );
  await mapLimited(WRITES_AT_ONCE, published.values(), (ofInstance) =>
    services.store.publish(publicationOf(ofInstance)),
  );
  await mapLimited(
    WRITES_AT_ONCE,
    items.filter((item) => item.kind === 'record'),
    (item) => storeRecord(services, item),
  );
  await mapLimited(
    WRITES_AT_ONCE,
    items.filter((item) => item.kind === 'entity'),
    (item) => storeEntity(services, restore, item, giveUpAt),
  );
}

function publicationOf(items: readonly (ChangeItem | VerdictItem)[]): Publication {
  const [{ machine, id }] = items as [ChangeItem];
  const history = items.flatMap((item) => (item.kind === 'change' ? item.row : []));
  const verdicts = items.flatMap((item) => (item.kind === 'verdict' ? item.verdict : []));
  // The index remembers a deletion for a while, so that a new instance with that id gets other ETags. Any row outranks it.
  const isDeleted = history.some(({ to, at }) => to === null && at + VERDICT_LIFETIME_MS > Date.now());
  return { machine, id, revision: 1, row: isDeleted ? null : undefined, history, verdicts };
}

async function storeRecord({ store }: Services, { collection, key, value }: RecordItem): Promise<void> {
  while (!(await store.insertRecord(collection, key, value))) {
    const found = await store.getRecord(collection, key);
    if (found && collection === DEFINITIONS) {
      if (definitionDigest(found.value) !== definitionDigest(value)) throw otherVersions(key);
      return;
    }
    if (found && (await store.replaceRecord(collection, key, value, found.etag))) return;
  }
}

async function storeEntity(
  services: Services,
  restore: Restore,
  item: EntityItem,
  giveUpAt: number,
): Promise<void> {
  const { store, engine, waiters } = services;
  const { key } = item;
  const exported = readEntity(withOwnCursors(restore, item));
  if (exported.unreadable)
    throw new Problem(400, 'invalid', `The entity ${key} cannot be restored. ${exported.unreadable.cause}`);
  const entity = restoredEntity(exported, restore.isExact);
  const { state } = entity;
  if (state) await takeClaims(services, state);
  await withdrawPurge(store, key);
  await engine.signal(key, { op: 'restore', stored: writeEntity(entity) });
  if (!state || (!state.instance && state.deletedAt === null)) return;

  const { machine, id } = state.address;
  const isIndexed = await waiters.waitFor({
    topic: instanceTopic(key),
    check: async () => ((await store.lastRevision(machine, id)) ?? 0) >= state.revision || undefined,
    timeoutMs: giveUpAt - Date.now(),
    longestPauseMs: 2000,
  });
  if (!isIndexed)
    throw tryLater(503, 'unavailable', `The engine has yet to take ${formatAddress(state.address)}.`);
}

function withOwnCursors({ cursors }: Restore, { stored, cursors: [any] = [] }: EntityItem): unknown {
  if (any === undefined) return stored;
  return JSON.parse(JSON.stringify(stored).replace(cursorsLike(any), (cursor) => cursors[cursor] ?? cursor));
}

async function takeClaims(
  { store, log }: Services,
  { claims, address, revision }: EntityState,
): Promise<void> {
  for (const claim of claims) {
    const owner = await takeClaim(store, claim, address, revision);
    if (owner)
      log.error('Two instances of a live export have the same unique value', { ...address, other: owner.id });
  }
}
