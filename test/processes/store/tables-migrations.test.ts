import { once } from 'node:events';
import { createServer, type IncomingMessage, request } from 'node:http';
import type { AddressInfo } from 'node:net';
import { TableClient } from '@azure/data-tables';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { TABLES_MIGRATIONS, type TablesMigration } from '../../../src/store/migrations/tables.js';
import { TIME_PER_ATTEMPT_MS } from '../../../src/store/migrations/tables-runner.js';
import { type Store, StoreUnavailableError } from '../../../src/store/store.js';
import { DRAIN_MS, LEASE_MS } from '../../../src/store/tables/format-lease.js';
import { openTablesStore } from '../../../src/store/tables/index.js';
import { pack, unpack } from '../../../src/store/tables/payload.js';
import { type Azurite, startAzurite } from '../../support/azure/azurite.js';
import { historyRow, instanceRow, noise, publicationOf } from '../../support/store/samples.js';

// Neither step is safe to apply to a row twice, and the second adds rows where it has yet to look.
const wrapValues: TablesMigration = {
  name: 'wrap values',
  table: 'records',
  keyPrefix: '',
  rewrite({ key, properties }) {
    const { json: _json, ...others } = properties;
    const record = unpack<any>(properties);
    if (record.key === 'large') return [{ key, properties: { ...properties, seen: `${properties.seen}` } }];
    return [{ key, properties: { ...others, ...pack({ ...record, value: [record.value] }) } }];
  },
};
const moveExpiries: TablesMigration = {
  name: 'move expiries',
  table: 'index',
  keyPrefix: 'expiry.',
  rewrite: ({ key, properties }) => [{ key: `${key}.moved`, properties }],
};

const CURRENT = TABLES_MIGRATIONS;
const NEXT = [...CURRENT, wrapValues];
const LATEST = [...NEXT, moveExpiries];
const FORMAT = 1 + CURRENT.length;
const START = Date.UTC(2030, 0);
const DRAINED = START + DRAIN_MS;

let azurite: Azurite;
let target: string;
/** Sees each request of a store, and may delay it, refuse it, or have its answer replaced by an error. */
type Interceptor = (incoming: IncomingMessage) => Promise<Fault> | Fault;
type Fault = 'refuse' | 'lose the answer' | undefined;
const proxies: ReturnType<typeof createServer>[] = [];

beforeAll(async () => {
  azurite = await startAzurite();
  target = /TableEndpoint=http:\/\/([^/]+)/.exec(azurite.connectionString)![1];
});
afterAll(async () => {
  for (const proxy of proxies) proxy.close().closeAllConnections();
  await azurite.stop();
});

async function behindProxy(intercept: Interceptor) {
  const proxy = createServer(async (incoming, outgoing) => {
    const fault = await intercept(incoming);
    // The SDK does not retry a 403.
    if (fault === 'refuse') return void outgoing.writeHead(403).end();
    const { method, headers, url } = incoming;
    const onward = request(`http://${target}${url}`, { method, headers }, (answer) => {
      if (!fault) return void answer.pipe(outgoing.writeHead(answer.statusCode!, answer.headers));
      answer.resume();
      outgoing.writeHead(403).end();
    });
    incoming.pipe(onward);
  });
  proxies.push(proxy);
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  return azurite.connectionString.replace(target, `127.0.0.1:${(proxy.address() as AddressInfo).port}`);
}

const isRowWrite = ({ method, url }: IncomingMessage) => method !== 'GET' && !url!.endsWith('/Tables');

let sites = 0;
function newSite() {
  const prefix = `Site${++sites}`;
  const open = (
    migrations: readonly TablesMigration[],
    time: number | (() => number),
    connection = azurite.connectionString,
  ) =>
    openTablesStore(
      { AzureWebJobsStorage: connection, STATEHOUSE_TABLES_PREFIX: prefix, STATEHOUSE_TABLES_SHARDS: '2' },
      { migrations, pageSize: 2, now: typeof time === 'number' ? () => time : time },
    );
  const client = (table: string) =>
    TableClient.fromConnectionString(azurite.connectionString, prefix + table, {
      allowInsecureConnection: true,
    });

  /** With etags, so any write shows. */
  async function rows() {
    const found: Record<string, any> = {};
    for (const table of ['Index', 'Records']) {
      for await (const row of client(table).listEntities()) found[`${row.partitionKey}/${row.rowKey}`] = row;
    }
    return found;
  }

  return {
    open,
    client,
    rows,
    /** Without what differs from one site to the next. */
    async data() {
      const { 'store/description': description, ...others } = await rows();
      const { storeId: _id, ...described } = JSON.parse(description.json);
      const stable = Object.values(others).map(({ etag: _e, timestamp: _t, stamp: _s, ...row }) => row);
      return { described, rows: stable };
    },
    /** Starts a release for the first time, which raises the format and then has to wait. */
    begin: (migrations: readonly TablesMigration[]) =>
      expect(open(migrations, START)).rejects.toThrow(`That starts in ${DRAIN_MS / 1000} s`),
  };
}

const publication = (id: string) =>
  publicationOf(instanceRow('m', id), {
    history: [historyRow(1, { at: 1 })],
    verdicts: [{ requestId: 'r', at: 1, body: id }],
  });

async function filledSite(now = () => START) {
  const site = newSite();
  const store = await site.open(CURRENT, now);
  await Promise.all([
    store.publish(publication('a')),
    store.insertRecord('one', 'a', 1),
    store.insertRecord('one', 'b', 2),
    store.insertRecord('one', 'c', 3),
    store.insertRecord('two', 'a', 4),
  ]);
  return { ...site, store };
}

async function valuesIn(store: Store) {
  const pages = await Promise.all(['one', 'two'].map((name) => store.listRecords(name, { limit: 9 })));
  return pages.flatMap(({ items }) => items.map(({ value }) => value));
}

let uninterrupted: Promise<unknown> | undefined;
function expectedData() {
  uninterrupted ??= filledSite().then(async (site) => {
    await site.begin(LATEST);
    await site.open(LATEST, DRAINED);
    return site.data();
  });
  return uninterrupted;
}

test('each step changes each of its rows once, and no other row', async () => {
  const site = await filledSite();
  await site.store.publish(publication('b'));
  await site.store.insertRecord('three', 'large', noise(100_000));
  const before = await site.rows();
  await site.begin(LATEST);
  const store = await site.open(LATEST, DRAINED);
  const after = await site.rows();

  expect(await valuesIn(store)).toEqual([[1], [2], [3], [4]]);
  expect((await store.getRecord('three', 'large'))?.value).toBe(noise(100_000));
  expect(Object.keys(after)).toEqual(
    Object.keys(before).map((key) => (key.includes('/expiry.') ? `${key}.moved` : key)),
  );
  const others = Object.entries(before).filter(([key]) => /^shard\d\/(?!expiry)/.test(key));
  expect(others.length).toBeGreaterThan(10);
  expect(after).toMatchObject(Object.fromEntries(others));

  await site.open(LATEST, DRAINED);
  expect(await site.rows()).toEqual(after);
});

test('new tables start in the latest format without a wait, and are described as migrated ones are', async () => {
  const site = newSite();
  await site.open(LATEST, START);
  const { described } = await site.data();
  expect(described).toEqual({ format: FORMAT + 2, shards: 2 });
  expect(await expectedData()).toHaveProperty('described', described);
});

test.each<Fault>(['refuse', 'lose the answer'])(
  'a worker that stops at any write (%s) is resumed to the same data',
  async (fault) => {
    let writes = 0;
    let stopAt = 0;
    const connection = await behindProxy((incoming) => {
      if (isRowWrite(incoming) && ++writes === stopAt) return fault;
      return writes >= stopAt ? 'refuse' : undefined;
    });
    do {
      [writes, stopAt] = [0, stopAt + 1];
      const site = await filledSite();
      for (const time of [START, DRAINED]) await site.open(LATEST, time, connection).catch(() => {});
      await site.open(LATEST, DRAINED).catch(() => site.open(LATEST, DRAINED + DRAIN_MS));
      expect(await site.data(), `stopped at write ${stopAt}`).toEqual(await expectedData());
    } while (writes >= stopAt);
    // Two to begin, four records, a move and its delete, and four pages.
    expect(writes).toBe(12);
  },
);

test('a migration that outlasts an attempt goes on from its cursor', async () => {
  const site = await filledSite();
  await site.begin(NEXT);
  let time = DRAINED;
  const firstKeys: string[] = [];
  const connection = await behindProxy(({ url }) => {
    if (url!.includes('Records()')) {
      time += TIME_PER_ATTEMPT_MS;
      firstKeys.push(...(/RowKey gt '(\w+)'/.exec(decodeURIComponent(url!))?.slice(1) ?? []));
    }
    return undefined;
  });
  const attempt = () => site.open(NEXT, () => time, connection);
  await expect(attempt()).rejects.toThrow(`is being migrated to format ${FORMAT + 1}. Each request takes it`);
  await expect(attempt()).rejects.toThrow(StoreUnavailableError);
  expect(await valuesIn(await attempt())).toEqual([[1], [2], [3], [4]]);
  expect(new Set(firstKeys).size).toBe(2);
});

test('workers that start at once all open the same migrated data', async () => {
  const site = await filledSite();
  await Promise.all([1, 2, 3].map(() => site.begin(LATEST)));
  await Promise.all([1, 2, 3].map(() => site.open(LATEST, DRAINED)));
  expect(await site.data()).toEqual(await expectedData());
});

test.each([
  ['reads its page', ({ url }: IncomingMessage) => url!.includes('Records()')],
  ['writes its rows', isRowWrite],
])('a worker that stalls before it %s spoils nothing written after the migration', async (_, stalls) => {
  const site = await filledSite();
  await site.begin(NEXT);
  const signals = new EventTarget();
  const [stalled, released] = [once(signals, 'stalled'), once(signals, 'released')];
  const connection = await behindProxy(async (incoming) => {
    if (!stalls(incoming)) return undefined;
    signals.dispatchEvent(new Event('stalled'));
    await released;
  });
  const slow = site.open(NEXT, DRAINED, connection);
  await stalled;

  const store = await site.open(NEXT, DRAINED);
  for (const name of ['one', 'two']) {
    for (const { key, etag } of (await store.listRecords(name, { limit: 9 })).items)
      await store.replaceRecord(name, key, 'new', etag);
  }
  signals.dispatchEvent(new Event('released'));
  expect(await valuesIn(await slow)).toEqual(['new', 'new', 'new', 'new']);
});

test('a running worker of the older release stops before any row is changed, and its last write is migrated', async () => {
  let time = START;
  const { store: older, ...site } = await filledSite(() => time);
  await site.begin(NEXT);
  time += LEASE_MS - 1;
  expect(await older.insertRecord('two', 'last', 5)).toBe(true);

  time++;
  const before = await site.rows();
  const refusal = `is partly migrated to format ${FORMAT + 1}, and this version of Statehouse reads format ${FORMAT}`;
  const calls = [
    older.insertRecord('two', 'late', 6),
    older.publish(publication('late')),
    older.expire({ verdicts: START }),
    older.getInstance('m', 'a'),
    older.ping(),
  ];
  await Promise.all(calls.map((call) => expect(call).rejects.toThrow(refusal)));
  await expect(calls[1]).rejects.toThrow(StoreUnavailableError);
  await expect(site.open(NEXT, DRAINED - 1)).rejects.toThrow('That starts in 1 s');
  expect(await site.rows()).toEqual(before);

  expect(await valuesIn(await site.open(NEXT, DRAINED))).toEqual([[1], [2], [3], [4], [5]]);
  time = START - 1;
  await expect(older.insertRecord('two', 'late', 6)).rejects.toThrow(`is in format ${FORMAT + 1}`);
});

test('a worker reads the format once for each lease, however many calls it makes', async () => {
  let [time, checks] = [START, 0];
  const connection = await behindProxy(({ url }) => {
    if (url!.includes('description')) checks++;
    return undefined;
  });
  const store = await newSite().open(CURRENT, () => time, connection);
  checks = 0;
  for (const later of [0, LEASE_MS, LEASE_MS + 1]) {
    time = START + later;
    await Promise.all([valuesIn(store), store.feedEnd()]);
  }
  expect(checks).toBe(1);
});

test('a step that fails names its row, older releases touch nothing, and a later one finishes the work', async () => {
  const site = await filledSite();
  const faulty: TablesMigration = {
    ...wrapValues,
    rewrite(row) {
      if (unpack<any>(row.properties).value === 3) throw new Error('three is odd');
      return wrapValues.rewrite(row);
    },
  };
  await site.begin([...CURRENT, faulty]);
  await expect(site.open([...CURRENT, faulty], DRAINED)).rejects.toThrow(
    /"wrap values" failed at row \w+\/k63 of Site\d+Records: three is odd/,
  );
  const before = await site.rows();
  await expect(site.open(CURRENT, DRAINED)).rejects.toThrow(`is partly migrated to format ${FORMAT + 1}`);
  expect(await site.rows()).toEqual(before);

  await site.open(LATEST, DRAINED);
  expect(await site.data()).toEqual(await expectedData());
});

test('a step that would overwrite another row is stopped', async () => {
  const site = await filledSite();
  const clash: TablesMigration = { ...moveExpiries, rewrite: () => [{ key: 'head', properties: {} }] };
  const { rows } = await site.data();
  await site.begin([...CURRENT, clash]);
  await expect(site.open([...CURRENT, clash], DRAINED)).rejects.toThrow('it adds a key that is in use');
  expect((await site.data()).rows).toEqual(rows);
});

test('a table that a newer release has removed is not made again', async () => {
  const site = newSite();
  await site.open(NEXT, START);
  await site.client('Records').deleteTable();
  await expect(site.open(CURRENT, START)).rejects.toThrow(`is in format ${FORMAT + 1}`);
  await expect(site.client('Records').listEntities().next()).rejects.toThrow('TableNotFound');
});
