import { randomUUID } from 'node:crypto';
import type { RecordStore, StoredRecord } from '../store.js';
import { requireEtag } from '../stored-value.js';
import { compareText, digest, inOrder, KEY_END, sortableText, stem } from './keys.js';
import { type Properties, pack, unpack } from './payload.js';
import { takePage } from './streams.js';
import type { Row, Table } from './table.js';

// The shape of Azure's etags. Others are refused, since the service would let `*` match any version.
const ETAG = /^W\/"datetime'[\w%:.-]+'"$/;

// The prefix avoids an empty row key, which some clients cannot address.
const rowKey = (key: string): string => `k${sortableText(key)}`;

/** A partition for each collection, and a row for each record. */
export function tablesRecords(table: Table): RecordStore {
  /**
   * If the answer to a write is lost, the SDK's retry conflicts with the first try. Each write stores
   * a random stamp, which shows after a conflict whether the row is ours.
   */
  async function write(
    collection: string,
    record: { key: string; value: unknown },
    send: (partition: string, row: string, properties: Properties) => Promise<boolean>,
  ): Promise<boolean> {
    const [partition, row, stamp] = [digest(collection), rowKey(record.key), randomUUID()];
    const properties = { ...pack(record), collection: JSON.stringify(collection), stamp };
    return (await send(partition, row, properties)) || (await table.get(partition, row))?.stamp === stamp;
  }

  return {
    async getRecord(collection, key) {
      const stored = await table.get(digest(collection), rowKey(key));
      return stored && toRecord(stored);
    },

    insertRecord: (collection, key, value) =>
      write(collection, { key, value }, (...row) => table.insert(...row)),

    replaceRecord: async (collection, key, value, etag) =>
      ETAG.test(requireEtag(etag)) &&
      write(collection, { key, value }, (...row) => table.replace(...row, etag)),

    deleteRecord: async (collection, key, etag) =>
      (etag === undefined || ETAG.test(etag)) && table.delete(digest(collection), rowKey(key), etag),

    async listRecords(collection, { prefix = '', after, limit }) {
      const first = after !== undefined && compareText(after, prefix) > 0 ? after : prefix;
      const range = { from: `k${stem(first)}`, before: `k${stem(prefix)}${KEY_END}`, pageSize: limit + 2 };
      if (range.from >= range.before) return { items: [], more: false };
      return takePage(
        inOrder(table.scan(digest(collection), range), toRecord, ({ key }) => key),
        limit,
        ({ key }) => key.startsWith(prefix) && (after === undefined || compareText(key, after) > 0),
      );
    },

    async listCollections() {
      const names: string[] = [];
      for await (const row of table.firstRows(['PartitionKey', 'collection'])) {
        names.push(JSON.parse(String(row.collection)));
      }
      return names.sort(compareText);
    },
  };
}

function toRecord(stored: Row): StoredRecord {
  const { key, value } = unpack<StoredRecord>(stored);
  return { key, value, etag: stored.etag };
}
