import { TableClient } from '@azure/data-tables';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { StoreUnavailableError } from '../../../src/store/store.js';
import { openTablesStore } from '../../../src/store/tables/index.js';
import { readTablesSettings } from '../../../src/store/tables/settings.js';
import { stateTerm } from '../../../src/store/tables/terms.js';
import { type Azurite, startAzurite } from '../../support/azure/azurite.js';
import { startTablesProxy } from '../../support/azure/tables-proxy.js';
import {
  historyRow,
  instanceRow,
  noise,
  publicationOf,
  range,
  readToEnd,
} from '../../support/store/samples.js';

describe('settings', () => {
  const endpoint = 'https://a.table.example';

  test.each([
    [{ AzureWebJobsStorage: ' cs\r\n' }, { connectionString: 'cs' }],
    [{ AzureWebJobsStorage: 'cs', STATEHOUSE_TABLES_CONNECTION_STRING: 'own' }, { connectionString: 'own' }],
    [{ AzureWebJobsStorage: 'cs', STATEHOUSE_TABLES_ENDPOINT: endpoint }, { endpoint }],
    [
      { AzureWebJobsStorage: '', AzureWebJobsStorage__accountName: 'a' },
      { endpoint: 'https://a.table.core.windows.net' },
    ],
    [
      { AzureWebJobsStorage__tableServiceUri: endpoint, AzureWebJobsStorage__clientId: 'c' },
      { endpoint, clientId: 'c' },
    ],
  ])('%j', (env, access) => {
    expect(readTablesSettings(env)).toEqual({ access, prefix: 'Statehouse', shards: 8 });
  });

  test.each([
    [{ AzureWebJobsStorage: ' ' }, 'No storage account is set'],
    [{ STATEHOUSE_TABLES_PREFIX: 'my-site' }, 'STATEHOUSE_TABLES_PREFIX must be up to 50 letters and digits'],
    [{ STATEHOUSE_TABLES_SHARDS: 'many' }, 'STATEHOUSE_TABLES_SHARDS must be a whole number from 1 to 64'],
    [{ STATEHOUSE_TABLES_SHARDS: '0' }, 'STATEHOUSE_TABLES_SHARDS must be a whole number from 1 to 64'],
    [
      { STATEHOUSE_TABLES_ENDPOINT: 'http://a.example' },
      'STATEHOUSE_TABLES_ENDPOINT must be an https address',
    ],
    [{ STATEHOUSE_TABLES_ENDPOINT: endpoint, STATEHOUSE_TABLES_CONNECTION_STRING: 'cs' }, 'not both'],
  ])('refuses %j', (env, message) => {
    expect(() => readTablesSettings({ AzureWebJobsStorage: 'cs', ...env })).toThrow(message);
  });

  test('a malformed connection string is refused without being quoted', async () => {
    await expect(openTablesStore({ AzureWebJobsStorage: 'AccountKey=hunter2' })).rejects.toThrow(
      /^The storage connection string is malformed, or names no table endpoint\.$/,
    );
  });
});

describe('on Azurite', () => {
  let azurite: Azurite;
  beforeAll(async () => {
    azurite = await startAzurite();
  });
  afterAll(() => azurite.stop());

  const open = (prefix: string, env = {}) =>
    openTablesStore({
      AzureWebJobsStorage: azurite.connectionString,
      STATEHOUSE_TABLES_PREFIX: prefix,
      ...env,
    });
  const tableClient = (name: string) =>
    TableClient.fromConnectionString(azurite.connectionString, name, { allowInsecureConnection: true });
  const flush = (id: string, version: number) =>
    publicationOf(instanceRow('m', id, { revision: version, state: `s${version}` }), {
      history: [historyRow(version)],
      verdicts: [{ requestId: `r${version}`, at: 1, body: {} }],
    });

  async function transactionsOf(work: () => Promise<unknown>) {
    const total = async () => (await azurite.transactions()).reduce((sum, { count }) => sum + count, 0);
    const before = await total();
    await work();
    return (await total()) - before;
  }

  async function openBehindProxy(prefix: string, env = {}) {
    const proxy = await startTablesProxy(azurite);
    onTestFinished(proxy.close);
    return { ...proxy, store: await open(prefix, { AzureWebJobsStorage: proxy.connectionString, ...env }) };
  }

  test('a flush takes one transaction, and flushes that arrive together share one', async () => {
    const store = await open('Cost', { STATEHOUSE_TABLES_SHARDS: '1' });
    const ids = range(10).map(String);
    await Promise.all(ids.map((id) => store.publish(flush(id, 1))));
    expect(await transactionsOf(() => store.publish(flush('0', 2)))).toBe(1);
    expect(await transactionsOf(() => Promise.all(ids.map((id) => store.publish(flush(id, 3)))))).toBe(2);
  });

  test('the number of shards is fixed when the tables are made', async () => {
    const first = await open('Shards', { STATEHOUSE_TABLES_SHARDS: '5' });
    await Promise.all(range(10).map((id) => first.publish(flush(`${id}`, 1))));
    const second = await open('Shards', { STATEHOUSE_TABLES_SHARDS: '2' });
    for (const id of range(10)) expect(await second.getInstance('m', `${id}`)).toBeDefined();
  });

  test('tables of a later format are refused', async () => {
    await open('Later');
    await tableClient('LaterIndex').updateEntity({
      partitionKey: 'store',
      rowKey: 'description',
      json: '{"format":3}',
    });
    await expect(open('Later')).rejects.toThrow(
      'is in format 3, and this version of Statehouse reads format 2',
    );
  });

  test('a write whose answer is lost takes effect once, and is reported as won', async () => {
    const { store, faults } = await openBehindProxy('Lost');
    async function losingTheAnswer<Result>(write: () => Promise<Result>) {
      faults.answersToLose = 1;
      const result = await write();
      expect(faults.answersToLose).toBe(0);
      return result;
    }
    expect(await losingTheAnswer(() => store.insertRecord('c', 'k', 1))).toBe(true);
    const { etag } = (await store.getRecord('c', 'k'))!;
    expect(await losingTheAnswer(() => store.replaceRecord('c', 'k', 2, etag))).toBe(true);
    for (const version of [1, 2]) await losingTheAnswer(() => store.publish(flush('a', version)));
    expect((await readToEnd(store, undefined, 10)).map(({ version }) => version)).toEqual([1, 2]);
    expect(await store.countByState('m')).toEqual(new Map([['s2', 1]]));
  });

  test('an outage is a StoreUnavailableError, and the store works again after it', async () => {
    const { store, faults } = await openBehindProxy('Outage');
    faults.down = true;
    const calls = [store.ping(), store.publish(flush('a', 1)), store.getRecord('c', 'k'), store.feedEnd()];
    await Promise.all(calls.map((call) => expect(call).rejects.toThrow(StoreUnavailableError)));
    faults.down = false;
    await store.publish(flush('a', 1));
    expect((await store.getInstance('m', 'a'))?.state).toBe('s1');
  });

  test.each(['whole', 'inside a transaction'] as const)(
    'throttling is ridden out, when a request is refused %s',
    async (how) => {
      const { store, faults } = await openBehindProxy('Throttled');
      faults.throttled = { how, times: how === 'whole' ? 9 : 3 };
      await store.publish(flush(how, 1));
      expect([faults.throttled.times, (await store.getInstance('m', how))?.state]).toEqual([0, 's1']);
    },
  );

  test('a filtered page scans no more rows in a larger fleet', async () => {
    const { store, rowsScanned } = await openBehindProxy('Scans', { STATEHOUSE_TABLES_SHARDS: '2' });
    const add = (numbers: number[], changes: object) =>
      Promise.all(
        numbers.map((n) =>
          store.publish(publicationOf(instanceRow('m', `i${n}`, { createdAt: n, ...changes }))),
        ),
      );
    const queries = [
      { states: ['rare'] },
      { states: ['rare', 'none'] },
      { labels: { $parent: 'p/1' } },
      { states: ['rare'], labels: { site: 'a' } },
      { states: ['idle', 'rare'], labels: { $parent: 'p/1' } },
    ];
    const list = async () => {
      for (const query of queries)
        expect((await store.listInstances('m', { ...query, limit: 5 })).items).toHaveLength(3);
    };
    await add(range(3, 1000), { state: 'rare', labels: { $parent: 'p/1', site: 'a' } });
    await add(range(80), { labels: { site: 'a' } });
    const small = await rowsScanned('ScansIndex', list);
    await add(range(320, 80), { labels: { site: 'a' } });
    expect(await rowsScanned('ScansIndex', list)).toBe(small);
    expect(
      await rowsScanned('ScansIndex', () => store.listInstances('m', { enteredBefore: 0, limit: 5 })),
    ).toBe(403);
  });

  test('an instance that goes from one wanted state to another while it is being listed is not missed', async () => {
    const writer = await open('Moving', { STATEHOUSE_TABLES_SHARDS: '1' });
    const { store, faults } = await openBehindProxy('Moving');
    await writer.publish(flush('mover', 1));
    await writer.publish(flush('other', 2));
    let moved: () => void;
    const hasMoved = new Promise<void>((resolve) => (moved = resolve));
    // The query for the new state is answered before the move, and that for the old one after it.
    faults.before = (url) => (url.includes(stateTerm('m', 's1')) ? hasMoved : undefined);
    faults.after = async (url) => {
      if (!url.includes(stateTerm('m', 's2'))) return;
      await writer.publish({ ...flush('mover', 2), history: [historyRow(2, { from: 's1', to: 's2' })] });
      moved();
    };
    const { items } = await store.listInstances('m', { states: ['s1', 's2'], limit: 5 });
    expect(items.map(({ id }) => id)).toEqual(['mover', 'other']);
  });

  test('a removed table is an error, not an empty store', async () => {
    const store = await open('Removed');
    await tableClient('RemovedIndex').deleteTable();
    await expect(store.ping()).rejects.toThrow(StoreUnavailableError);
    await expect(store.listInstances('m', { limit: 1 })).rejects.toThrow(StoreUnavailableError);
  });

  test('a value past the limit is refused whole, and holds up no other', async () => {
    const store = await open('Large');
    const tooLarge = { ...flush('a', 1), verdicts: [{ requestId: 'r', at: 1, body: noise(1_100_000) }] };
    await expect(store.publish(tooLarge)).rejects.toThrow('the limit is 900 KB');
    await store.publish(flush('b', 1));
    expect((await readToEnd(store, undefined, 10)).map(({ id }) => id)).toEqual(['b']);
  });

  test('a search of the stored bytes sees into compressed values', async () => {
    const store = await open('Search');
    await store.insertRecord('c', 'k', `${noise(100_000)}needle in a record`);
    await store.publish(publicationOf(instanceRow('m', 'a', { body: `${noise(100_000)}needle in a row` })));
    const bytes = await azurite.storedBytes();
    expect(['record', 'row', 'haystack'].map((place) => bytes.includes(`needle in a ${place}`))).toEqual([
      true,
      true,
      false,
    ]);
  });
});
