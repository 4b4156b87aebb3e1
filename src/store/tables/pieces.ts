import type { InstanceRow, Publication } from '../store.js';
import { sortableNumber } from './keys.js';
import {
  historyKey,
  historyPrefix,
  type InstanceName,
  instanceKey,
  type StoredInstance,
  verdictKey,
} from './layout.js';
import { type Properties, pack, wireBytes } from './payload.js';
import { MAX_POINTERS, pointersOf } from './terms.js';

// A transaction takes 100 writes and 4 MiB. The shard's head needs one write and some of the bytes.
export const MAX_WRITES = 99;
const MAX_BYTES = 3_000_000;

export interface Size {
  writes: number;
  bytes: number;
}

/** As much of a publication as fits in one transaction, ready to write. */
export interface Piece extends Size {
  instanceKey: string;
  row?: RowChange;
  history: { key: string; prefix: string; properties: Properties; inFeed: Properties }[];
  verdicts: { key: string; at: number; properties: Properties }[];
}

export interface RowChange extends StoredInstance {
  properties: Properties;
}

export function fitTogether(...sizes: Size[]): boolean {
  const sum = (field: keyof Size): number => sizes.reduce((total, size) => total + size[field], 0);
  return sum('writes') <= MAX_WRITES && sum('bytes') <= MAX_BYTES;
}

/** Nearly always one piece. Verdicts come last, so a reader that finds a verdict also finds its row and history. */
export function toPieces(publication: Publication): Piece[] {
  const name: InstanceName = { machine: publication.machine, id: publication.id };
  const pieces: Piece[] = [];
  // Only the stored row tells how many pointers change. A piece has room for the most that could.
  const pointers = {
    writes: MAX_POINTERS + (publication.row ? pointersOf(publication.row).size : 0),
    bytes: 0,
  };
  function roomFor(size: Size): Piece {
    let piece = pieces.at(-1);
    if (!piece || !fitTogether(piece, size, pointers)) {
      piece = { instanceKey: instanceKey(name), history: [], verdicts: [], writes: 0, bytes: 0 };
      pieces.push(piece);
    }
    piece.writes += size.writes;
    piece.bytes += size.bytes;
    return piece;
  }

  for (const [key, row] of firstOfEach(publication.history, (row) => historyKey(name, row))) {
    const properties = pack({ ...row, ...name });
    const inFeed = row.details ? pack({ ...row, ...name, details: undefined }) : properties;
    const prefix = historyPrefix(name, row.incarnation);
    roomFor({ writes: 2, bytes: 2 * wireBytes(properties) }).history.push({
      key,
      prefix,
      properties,
      inFeed,
    });
  }
  if (publication.row !== undefined) {
    const change = rowChange(publication.revision, publication.row);
    roomFor({ writes: 4, bytes: 2 * wireBytes(change.properties) }).row = change;
  }
  for (const [key, verdict] of firstOfEach(publication.verdicts, (one) => verdictKey(name, one.requestId))) {
    const properties = pack({ ...verdict, ...name });
    roomFor({ writes: 2, bytes: wireBytes(properties) }).verdicts.push({ key, at: verdict.at, properties });
  }
  return pieces;
}

function rowChange(revision: number, row: InstanceRow | null): RowChange {
  const stored: StoredInstance = row ? { revision, row } : { revision, row, deletedAt: Date.now() };
  return {
    ...stored,
    properties: { ...pack(stored), ...(row && { entered: sortableNumber(row.enteredAt) }) },
  };
}

/** A transaction may name a key only once. */
function firstOfEach<Item>(items: Item[], keyOf: (item: Item) => string): Map<string, Item> {
  const byKey = new Map<string, Item>();
  for (const item of items) {
    const key = keyOf(item);
    if (!byKey.has(key)) byKey.set(key, item);
  }
  return byKey;
}
