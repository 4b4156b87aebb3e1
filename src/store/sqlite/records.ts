import { randomUUID } from 'node:crypto';
import type { RecordStore, StoredRecord } from '../store.js';
import { requireEtag } from '../stored-value.js';
import type { Database } from './database.js';
import { readPage } from './page.js';

type Row = [key: string, etag: string, json: string];

const COLUMNS = 'json_quote(t.key), t.etag, t.json';

export function recordStore(db: Database): RecordStore {
  const change = (sql: string, ...values: (string | null)[]): Promise<boolean> =>
    db.write(() => db.run(sql, ...values) === 1);

  return {
    async getRecord(collection, key) {
      const row = db.get<Row>(
        `SELECT ${COLUMNS} FROM records t WHERE collection = ? AND key = ?`,
        collection,
        key,
      );
      return row && toRecord(row);
    },

    insertRecord: async (collection, key, value) =>
      change(
        'INSERT OR IGNORE INTO records (collection, key, etag, json) VALUES (?, ?, ?, ?)',
        collection,
        key,
        randomUUID(),
        toJson(value),
      ),

    replaceRecord: async (collection, key, value, etag) =>
      change(
        'UPDATE records SET etag = ?, json = ? WHERE collection = ? AND key = ? AND etag = ?',
        randomUUID(),
        toJson(value),
        collection,
        key,
        requireEtag(etag),
      ),

    deleteRecord: (collection, key, etag) =>
      change(
        'DELETE FROM records WHERE collection = ? AND key = ? AND etag = ifnull(?, etag)',
        collection,
        key,
        etag ?? null,
      ),

    async listRecords(collection, { prefix = '', after, limit }) {
      // NUL sorts before, and the byte FF after, anything that can follow in UTF-8.
      const candidates = db.all<[number, number]>(
        `SELECT rowid, octet_length(json) FROM records
          WHERE collection = ? AND key >= max(?, ?) AND key < ? || x'ff' ORDER BY key LIMIT ?`,
        collection,
        prefix,
        after === undefined ? '' : `${after}\0`,
        prefix,
        limit + 1,
      );
      const { items, more } = readPage<Row>(db, 'records', COLUMNS, candidates, limit);
      return { items: items.map(toRecord), more };
    },

    async listCollections() {
      // Seeks from one collection to the next in the index. DISTINCT would read every record's entry.
      const rows = db.all<[string]>(`
        WITH RECURSIVE found (name) AS (
          SELECT min(collection) FROM records
          UNION ALL
          SELECT (SELECT min(collection) FROM records WHERE collection > name) FROM found WHERE name IS NOT NULL
        )
        SELECT json_quote(name) FROM found WHERE name IS NOT NULL`);
      return rows.map(([name]) => JSON.parse(name));
    },
  };
}

function toJson(value: unknown): string {
  return JSON.stringify(value ?? null);
}

function toRecord([key, etag, json]: Row): StoredRecord {
  return { key: JSON.parse(key), value: JSON.parse(json), etag };
}
