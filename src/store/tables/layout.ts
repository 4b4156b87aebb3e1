import type { HistoryRow, InstanceRow } from '../store.js';
import { digest, sortableNumber, sortableText } from './keys.js';

/*
 * The index table. A partition is a shard, and holds everything about its instances,
 * so that one transaction stores a whole publication.
 * To change the layout, add a step to TABLES_MIGRATIONS.
 *
 *   head                               the last feed number, and the count of instances in each state
 *   instance.<instance>                the current row, or the tombstone of a deleted instance
 *   list.<machine>.<created>.<id>      the same row, in the order of lists
 *   term.<term>.<created>.<id>         points at a list row, for each of its states and labels. See terms.ts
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
export const VERDICT_PREFIX = 'verdict.';
export const FEED_PREFIX = 'feed.';
export const EXPIRY_PREFIX = 'expiry.';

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

/** The end of a list row's key, and of its pointers'. */
export function positionKey({ createdAt, id }: InstanceRow): string {
  return `${sortableNumber(createdAt)}.${sortableText(id)}`;
}

export const listKey = (row: InstanceRow): string => listPrefix(row.machine) + positionKey(row);

export function historyPrefix({ machine, id }: InstanceName, incarnation: string): string {
  return `history.${digest(machine, id, incarnation)}.`;
}

export function historyKey(name: InstanceName, row: Pick<HistoryRow, 'incarnation' | 'version'>): string {
  return historyPrefix(name, row.incarnation) + sortableNumber(row.version);
}

export function verdictKey({ machine, id }: InstanceName, requestId: string): string {
  return VERDICT_PREFIX + digest(machine, id, requestId);
}
