import { isDeepStrictEqual } from 'node:util';
import { countsOf } from '../counted-labels.js';
import { expiryKey, feedKey, HEAD_KEY, type Head, listKey, type StoredInstance } from './layout.js';
import { type Properties, pack } from './payload.js';
import type { Piece, RowChange } from './pieces.js';
import type { Write } from './table.js';
import { pointersOf } from './terms.js';

/** A row as last seen. Without an etag, it was not there. */
export interface Seen<Value> {
  value: Value;
  etag?: string;
}

/** What a writer needs to know of an instance's stored row. */
export interface Summary {
  revision: number;
  listed?: { key: string; counts: [counter: string, state: string][]; pointers: Map<string, Properties> };
}

export interface Plan {
  writes: Write[];
  head: Head;
  /** By instance key, for the rows that the writes change. */
  summaries: Map<string, Summary>;
}

export const EMPTY_HEAD: Head = { lastFeedNumber: 0, counts: [] };
export const NO_INSTANCE: Summary = { revision: Number.NEGATIVE_INFINITY };

export function summarise({ revision, row }: StoredInstance): Summary {
  if (!row) return { revision };
  const { machine, state, labels } = row;
  return {
    revision,
    listed: {
      key: listKey(row),
      counts: [[machine, state], ...countsOf(machine, labels)],
      pointers: pointersOf(row),
    },
  };
}

/** One transaction for pieces of different instances. It fails if anything it was planned from is stale. */
export function plan(pieces: Piece[], head: Seen<Head>, instances: Map<string, Seen<Summary>>): Plan {
  const result: Plan = { writes: [], head: structuredClone(head.value), summaries: new Map() };
  for (const piece of pieces) {
    for (const { key, properties, inFeed } of piece.history) {
      const numbered = feedKey(++result.head.lastFeedNumber);
      result.writes.push(
        { kind: 'insert', key, properties },
        { kind: 'insert', key: numbered, properties: inFeed },
      );
    }
    const before = instances.get(piece.instanceKey);
    if (piece.row && before && piece.row.revision > before.value.revision) {
      changeRow(result, piece.instanceKey, piece.row, before);
    }
    for (const { key, at, properties } of piece.verdicts) {
      result.writes.push({ kind: 'insert', key, properties }, expiry(at, key));
    }
  }
  // The head goes first, since its condition is the likeliest to fail.
  if (JSON.stringify(result.head) !== JSON.stringify(head.value)) {
    result.writes.unshift(ifUnchanged(HEAD_KEY, pack(result.head), head.etag));
  }
  return result;
}

function changeRow(result: Plan, key: string, change: RowChange, before: Seen<Summary>): void {
  const summary = summarise(change);
  const [was, now] = [before.value.listed, summary.listed];
  result.summaries.set(key, summary);
  result.writes.push(ifUnchanged(key, change.properties, before.etag));
  if (was && was.key !== now?.key) result.writes.push({ kind: 'delete', key: was.key });
  if (now) result.writes.push({ kind: 'upsert', key: now.key, properties: change.properties });
  for (const pointer of was?.pointers.keys() ?? [])
    if (!now?.pointers.has(pointer)) result.writes.push({ kind: 'delete', key: pointer });
  for (const [pointer, properties] of now?.pointers ?? [])
    if (!isDeepStrictEqual(properties, was?.pointers.get(pointer)))
      result.writes.push({ kind: 'upsert', key: pointer, properties });
  if (change.deletedAt !== undefined) result.writes.push(expiry(change.deletedAt, key));
  for (const [counter, state] of now?.counts ?? []) count(result.head, counter, state, +1);
  for (const [counter, state] of was?.counts ?? []) count(result.head, counter, state, -1);
}

function count(head: Head, machine: string, state: string, change: number): void {
  const entry = head.counts.find(([ofMachine, ofState]) => ofMachine === machine && ofState === state);
  if (entry) entry[2] += change;
  else head.counts.push([machine, state, change]);
  head.counts = head.counts.filter(([, , total]) => total !== 0);
}

function expiry(at: number, key: string): Write {
  return { kind: 'upsert', key: expiryKey(at, key), properties: {} };
}

function ifUnchanged(key: string, properties: Properties, etag: string | undefined): Write {
  return etag ? { kind: 'replace', key, properties, etag } : { kind: 'insert', key, properties };
}
