import type { Change } from '../core/index.js';
import type { FeedPosition } from './feed-position.js';

/**
 * The index, the history and plain records. Entities are the source of truth, and reads use this copy.
 * Every write is durable when its promise resolves, and every later read shows it.
 * Keys, ids, states and label values are arbitrary text. Times are milliseconds since the epoch.
 */
export interface Store extends InstanceIndex, RecordStore {
  /** Resolves if the store can be read. */
  ping(): Promise<void>;
  close(): Promise<void>;
}

export interface InstanceIndex {
  /**
   * Stores what one entity has committed. Safe to repeat, whole or in part, and in any order:
   * a row replaces only a lower revision, and a history row or verdict that exists is left alone.
   * A reader that finds a verdict also finds the row and the history published with it.
   */
  publish(publication: Publication): Promise<void>;
  /** Gives `publish` as a write for a `SharedCommit`, if that runs on this store's own storage. */
  publisherOn?(storage: unknown): ((publication: Publication) => void) | undefined;
  getInstance(machine: string, id: string): Promise<InstanceRow | undefined>;
  /** The revision of the instance's row, or of its deletion until that expires. */
  lastRevision(machine: string, id: string): Promise<number | undefined>;
  /** Oldest instance first, by (createdAt, id). */
  listInstances(machine: string, query: InstanceQuery): Promise<Page<InstanceRow>>;
  /** By each row's `state`, so every instance counts once. States with no instance are left out. */
  countByState(machine: string): Promise<Map<string, number>>;
  /** The same by the states that labels of this kind name. See counted-labels.ts. */
  countLabelled(machine: string, kind: Counted): Promise<Map<string, number>>;
  /** By rising version. */
  listHistory(machine: string, id: string, incarnation: string, query: HistoryQuery): Promise<HistoryRow[]>;
  getVerdict(machine: string, id: string, requestId: string): Promise<StoredVerdict | undefined>;
  /** Every verdict, in no particular order. The cursor is undefined at the end. */
  listVerdicts(query: {
    cursor?: string;
    limit: number;
  }): Promise<{ items: ListedVerdict[]; cursor?: string }>;
  /**
   * Every history row once, in order per instance. No cursor starts at the oldest row kept.
   * The returned cursor is always set, and resumes after the returned rows.
   */
  readFeed(query: { cursor?: string; limit: number }): Promise<FeedPage>;
  /** A feed cursor that skips all rows stored so far. */
  feedEnd(): Promise<string>;
  /**
   * Removes verdicts, tombstones of deleted instances and (if asked) history and feed rows older than given.
   * A store whose host limits a function's time stops at `stopAt`, and leaves the rest to the next call.
   */
  expire(before: { verdicts: number; history?: number }, stopAt?: number): Promise<void>;
}

export type Counted = 'also' | 'problems';

export interface Publication {
  machine: string;
  id: string;
  /** Rises with every commit of the entity, across deletion and re-creation. */
  revision: number;
  /** `null` marks the instance deleted as of this revision. Absent: the row is left as it is. */
  row?: InstanceRow | null;
  history: HistoryRow[];
  verdicts: StoredVerdict[];
}

/** The store filters on the named fields and keeps `body` as opaque JSON, of up to 900 KB. */
export interface InstanceRow<Body = unknown> {
  machine: string;
  id: string;
  incarnation: string;
  revision: number;
  createdAt: number;
  state: string;
  enteredAt: number;
  /** Values to filter lists by. */
  labels: Record<string, string>;
  body: Body;
}

export interface InstanceQuery {
  /** Any of these, as the row's `state` or as another that is active. */
  states?: readonly string[];
  /** All of these. */
  labels?: Record<string, string>;
  enteredBefore?: number;
  /** Only instances that come after this one. It need not exist any more. */
  after?: { createdAt: number; id: string };
  limit: number;
}

/** A page is short only when nothing follows it, or when it has reached MAX_PAGE_BYTES. */
export interface Page<Item> {
  items: Item[];
  more: boolean;
}

/** `version` counts from 1 without gaps within an incarnation. */
export interface HistoryRow extends Change {
  incarnation: string;
  /** With 2, the change's id covers its time too. Rows of 0.1.0 keep the ids that subscribers have seen. */
  idFormat?: 2;
  /** Encrypted with the instance's own key. See runtime/change-details.ts. */
  details?: string;
}

export interface HistoryQuery {
  afterVersion?: number;
  limit: number;
}

export interface FeedRow extends Omit<HistoryRow, 'details'> {
  machine: string;
  id: string;
}

export interface FeedPage {
  items: FeedRow[];
  /** Of each item. */
  positions: FeedPosition[];
  cursor: string;
}

/** 0.1.0 stored no address with a verdict in Azure Tables. */
export interface ListedVerdict extends StoredVerdict {
  machine?: string;
  id?: string;
}

/** `body` is opaque JSON, of up to 900 KB. */
export interface StoredVerdict<Body = unknown> {
  requestId: string;
  at: number;
  body: Body;
}

/** JSON values of up to 900 KB under keys of up to 400 bytes, with optimistic concurrency. */
export interface RecordStore {
  getRecord(collection: string, key: string): Promise<StoredRecord | undefined>;
  /** False if the key is taken. Of concurrent inserts exactly one wins. */
  insertRecord(collection: string, key: string, value: unknown): Promise<boolean>;
  /** False if the record is gone or its etag has changed. */
  replaceRecord(collection: string, key: string, value: unknown, etag: string): Promise<boolean>;
  /** False if the record is gone or, when an etag is given, has changed. */
  deleteRecord(collection: string, key: string, etag?: string): Promise<boolean>;
  /** In the order of the keys' UTF-8 bytes. */
  listRecords(collection: string, query: RecordQuery): Promise<Page<StoredRecord>>;
  /** The collections that hold at least one record. */
  listCollections(): Promise<string[]>;
}

export interface RecordQuery {
  prefix?: string;
  /** Only keys after this one. */
  after?: string;
  limit: number;
}

export interface StoredRecord {
  key: string;
  value: unknown;
  /** Changes with every write, and is never used again for this key. */
  etag: string;
}

/** The store cannot be used right now (full disk, no connection). Nothing was lost; try again later. */
export class StoreUnavailableError extends Error {
  override readonly name = 'StoreUnavailableError';
}

/** A feed cursor that this store did not issue. */
export class BadCursorError extends Error {
  override readonly name = 'BadCursorError';
}
