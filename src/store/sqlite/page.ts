import { MAX_PAGE_BYTES } from '../../base/limits.js';
import type { Page } from '../store.js';
import type { Database, Value } from './database.js';

/** The row ids and sizes of up to `limit` + 1 matches, in order. */
export type Candidates = readonly [rowid: number, bytes: number][];

/** Reads as many of the candidates as fit a page. SQLite knows a row's size without reading its text. */
export function readPage<Row extends Value[]>(
  db: Database,
  table: string,
  columns: string,
  candidates: Candidates,
  limit: number,
): Page<Row> {
  const rowids: number[] = [];
  let total = 0;
  for (const [rowid, bytes] of candidates.slice(0, limit)) {
    if (total >= MAX_PAGE_BYTES) break;
    rowids.push(rowid);
    total += bytes;
  }
  const sql = `SELECT ${columns} FROM json_each(?) wanted CROSS JOIN ${table} t ON t.rowid = wanted.value`;
  return { items: db.all<Row>(sql, JSON.stringify(rowids)), more: candidates.length > rowids.length };
}
