import { countedIn } from '../counted-labels.js';
import type { HistoryRow, InstanceQuery, InstanceRow } from '../store.js';
import { digest, sortableNumber, sortableText } from './keys.js';
import type { Properties } from './payload.js';

/*
 * The index table. A partition is a shard, and holds everything about its instances,
 * so that one transaction stores a whole publication.
 * To change the layout, add a step to TABLES_MIGRATIONS.
 *
 *   head                               the last feed number, and the count of instances in each state
 *   instance.<instance>                the current row, or the tombstone of a deleted instance
 *   list.<machine>.<created>.<id>      the same row, in the order of lists
 *   history.<instance+incarnation>.<version>
 *   feed.<number>                      the same history row, in the order of commits
 *   verdict.<instance+request>
 *   expiry.<time>.<key>                says when a verdict or a tombstone was written
 */

export interface InstanceName {
  machine: string;
  id: string;
}

export interface Head {
  lastFeedNumber: number;
  counts: [machine: string, state: string, count: number][];
}

export interface StoredInstance {
  revision: number;
  row: InstanceRow | null;
  deletedAt?: number;
}

export const HEAD_KEY = 'head';
export const INSTANCE_PREFIX = 'instance.';
export const FEED_PREFIX = 'feed.';
export const EXPIRY_PREFIX = 'expiry.';

// A row takes 252 properties. Labels past this are still matched, after the rows are fetched.
const MAX_LABEL_PROPERTIES = 100;

export function shardNumber({ machine, id }: InstanceName, shards: number): number {
  return Number.parseInt(digest(machine, id).slice(0, 8), 16) % shards;
}

export const shardPartition = (shard: number): string => `shard${shard}`;
export const instanceKey = ({ machine, id }: InstanceName): string => INSTANCE_PREFIX + digest(machine, id);
export const listPrefix = (machine: string): string => `list.${digest(machine)}.`;
export const feedKey = (number: number): string => FEED_PREFIX + String(number).padStart(16, '0');
export const feedNumber = (key: string): number => Number(key.slice(FEED_PREFIX.length));
export const expiryKey = (at: number, key: string): string => `${EXPIRY_PREFIX}${sortableNumber(at)}.${key}`;
export const expiringKey = (key: string): string => key.split('.').slice(2).join('.');

export function listKey(row: InstanceName & { createdAt: number }): string {
  return `${listPrefix(row.machine)}${sortableNumber(row.createdAt)}.${sortableText(row.id)}`;
}

export function historyPrefix({ machine, id }: InstanceName, incarnation: string): string {
  return `history.${digest(machine, id, incarnation)}.`;
}

export function historyKey(name: InstanceName, row: Pick<HistoryRow, 'incarnation' | 'version'>): string {
  return historyPrefix(name, row.incarnation) + sortableNumber(row.version);
}

export function verdictKey({ machine, id }: InstanceName, requestId: string): string {
  return `verdict.${digest(machine, id, requestId)}`;
}

/** What `listHints` filters on. */
export function listProperties(row: InstanceRow): Properties {
  const labels = Object.entries(row.labels);
  const tooMany = labels.length > MAX_LABEL_PROPERTIES;
  return {
    state: digest(row.state),
    entered: sortableNumber(row.enteredAt),
    ...(countedIn(row.labels, 'also').length > 0 && { nested: 'yes' }),
    ...(tooMany ? { labels: 'many' } : Object.fromEntries(labels.map(labelProperty))),
  };
}

/** As much of the query as fits in thirteen comparisons. The caller must filter the returned rows again. */
export function listHints({ states, labels = {}, enteredBefore }: InstanceQuery): string[] {
  const wanted = Object.entries(labels).slice(0, 3).map(labelProperty);
  const byLabel = wanted.map(([name, value]) => `${name} eq '${value}'`).join(' and ');
  const byState = states && states.length <= 7 && states.map((state) => `state eq '${digest(state)}'`);
  return [
    ...(byLabel ? [`((${byLabel}) or labels eq 'many')`] : []),
    ...(byState ? [`(${byState.join(' or ')} or nested eq 'yes')`] : []),
    ...(enteredBefore === undefined ? [] : [`entered lt '${sortableNumber(enteredBefore)}'`]),
  ];
}

function labelProperty([name, value]: [string, string]): [string, string] {
  return [`label${digest(name).slice(0, 16)}`, digest(value).slice(0, 16)];
}
