import {
  BadCursorError,
  type FeedPage,
  type FeedRow,
  type HistoryQuery,
  type HistoryRow,
  type ListedVerdict,
  type Publication,
  type StoredVerdict,
} from '../store.js';
import type { Database } from './database.js';
import { readPage } from './page.js';

const LAST_POSITION = "ifnull((SELECT seq FROM sqlite_sequence WHERE name = 'history'), 0)";

/**
 * Where the feed goes on after a start. The file may be a restored copy, and readers hold positions that its
 * original gave out since. The clock is past all of those, since no service stores 1,000 rows a millisecond.
 */
export function firstPositionAt(now: number): number {
  return now * 1000;
}

/** For use inside a write. */
export function writeHistoryAndVerdicts(
  db: Database,
  { machine, id, history, verdicts }: Publication,
  firstPosition: number,
): void {
  for (const row of history) {
    db.run(
      `INSERT OR IGNORE INTO history (position, machine, id, incarnation, version, at, json)
        VALUES (max(?, ${LAST_POSITION} + 1), ?, ?, ?, ?, ?, ?)`,
      firstPosition,
      machine,
      id,
      row.incarnation,
      row.version,
      row.at,
      JSON.stringify(row),
    );
  }
  for (const verdict of verdicts) {
    const json = JSON.stringify(verdict);
    db.run(
      'INSERT OR IGNORE INTO verdicts (machine, id, request_id, at, json) VALUES (?, ?, ?, ?, ?)',
      machine,
      id,
      verdict.requestId,
      verdict.at,
      json,
    );
  }
}

export function listHistory(
  db: Database,
  machine: string,
  id: string,
  incarnation: string,
  { afterVersion = 0, limit }: HistoryQuery,
): HistoryRow[] {
  return db
    .all<[string]>(
      `SELECT json FROM history WHERE machine = ? AND id = ? AND incarnation = ? AND version > ?
        ORDER BY version LIMIT ?`,
      machine,
      id,
      incarnation,
      afterVersion,
      limit,
    )
    .map(([json]) => JSON.parse(json));
}

export function getVerdict(
  db: Database,
  machine: string,
  id: string,
  requestId: string,
): StoredVerdict | undefined {
  const found = db.get<[string]>(
    'SELECT json FROM verdicts WHERE machine = ? AND id = ? AND request_id = ?',
    machine,
    id,
    requestId,
  );
  return found && JSON.parse(found[0]);
}

export function listVerdicts(
  db: Database,
  { cursor = '0', limit }: { cursor?: string; limit: number },
): { items: ListedVerdict[]; cursor?: string } {
  const candidates = db.all<[number, number]>(
    'SELECT rowid, octet_length(json) FROM verdicts WHERE rowid > ? ORDER BY rowid LIMIT ?',
    Number(cursor),
    limit + 1,
  );
  const columns = 't.rowid, json_array(t.machine, t.id), t.json';
  const page = readPage<[number, string, string]>(db, 'verdicts', columns, candidates, limit);
  const items = page.items.map(([, instance, json]): ListedVerdict => {
    const [machine, id] = JSON.parse(instance);
    return { ...JSON.parse(json), machine, id };
  });
  return { items, cursor: page.more ? String(page.items.at(-1)?.[0]) : undefined };
}

/** A cursor is the data file's identity and a position in its history. */
export function readFeed(
  db: Database,
  query: { cursor?: string; limit: number },
  firstPosition: number,
): FeedPage {
  const [identity, end] = feedBounds(db);
  const start =
    query.cursor === undefined ? 0 : positionOf(query.cursor, identity, Math.max(end, firstPosition - 1));
  const rows = db.all<[number, string, string]>(
    'SELECT position, json_array(machine, id), json FROM history WHERE position > ? ORDER BY position LIMIT ?',
    start,
    query.limit,
  );
  const items = rows.map(([, instance, json]): FeedRow => {
    const [machine, id] = JSON.parse(instance);
    const { details: _, ...row } = JSON.parse(json);
    return { ...row, machine, id };
  });
  return {
    items,
    positions: rows.map(([position]) => [0, position]),
    cursor: `${identity}-${rows.at(-1)?.[0] ?? start}`,
  };
}

export function feedEnd(db: Database): string {
  return feedBounds(db).join('-');
}

function feedBounds(db: Database): [identity: string, end: number] {
  const bounds = db.get<[string, number]>(`SELECT id, ${LAST_POSITION} FROM identity`);
  if (!bounds) throw new Error('The data file has lost its identity row.');
  return bounds;
}

function positionOf(cursor: string, identity: string, end: number): number {
  const [, issuer, position] = /^(\w+)-(\d+)$/.exec(cursor) ?? [];
  // A reader past the end would miss the rows up to there.
  if (issuer !== identity || Number(position) > end) {
    throw new BadCursorError('This cursor was not issued by this store.');
  }
  return Number(position);
}
