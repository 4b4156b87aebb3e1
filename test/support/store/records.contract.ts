import fc from 'fast-check';
import { expect, test } from 'vitest';
import type { OpenStores } from './samples.js';
import { AWKWARD_TEXTS, anyText, byBytes, noise, range } from './samples.js';

export function recordsContract(open: OpenStores) {
  test('a write needs the current etag, and an etag never comes back', async () => {
    const [store] = await open();
    const read = async () => (await store.getRecord('c', 'k'))!;
    expect(await store.insertRecord('c', 'k', 1)).toBe(true);
    expect(await store.insertRecord('c', 'k', 2)).toBe(false);
    const first = await read();
    expect(first).toMatchObject({ key: 'k', value: 1 });
    expect((await store.listRecords('c', { limit: 1 })).items).toEqual([first]);
    expect(await store.replaceRecord('c', 'k', 1, first.etag)).toBe(true);

    for (const stale of [first.etag, '*', '', 'made up']) {
      expect(await store.replaceRecord('c', 'k', 3, stale), stale).toBe(false);
      expect(await store.deleteRecord('c', 'k', stale), stale).toBe(false);
    }
    const second = await read();
    expect(await store.deleteRecord('c', 'k', second.etag)).toBe(true);
    expect(await store.deleteRecord('c', 'k')).toBe(false);
    expect(await store.replaceRecord('c', 'k', 4, second.etag)).toBe(false);
    expect(await read()).toBeUndefined();

    await store.insertRecord('c', 'k', 1);
    expect([first.etag, second.etag]).not.toContain((await read()).etag);
    expect(await store.deleteRecord('c', 'k')).toBe(true);
  });

  test('of concurrent inserts, replaces and deletes, one wins', async () => {
    const stores = await open();
    async function winner(write: (store: (typeof stores)[0], value: number) => Promise<boolean>) {
      const results = await Promise.all(range(12).map((value) => write(stores[value % 2]!, value)));
      expect(results.filter(Boolean)).toHaveLength(1);
      return results.indexOf(true);
    }
    const inserted = await winner((store, value) => store.insertRecord('c', 'k', value));
    const { value, etag } = (await stores[0].getRecord('c', 'k'))!;
    expect(value).toBe(inserted);
    const replaced = await winner((store, next) => store.replaceRecord('c', 'k', next, etag));
    expect((await stores[1].getRecord('c', 'k'))?.value).toBe(replaced);
    await winner((store) => store.deleteRecord('c', 'k'));
  });

  test('any JSON value comes back as it went in', async () => {
    const [store] = await open();
    let keys = 0;
    const property = fc.asyncProperty(fc.jsonValue({ stringUnit: 'binary' }), async (value) => {
      const key = `k${++keys}`;
      await store.insertRecord('c', key, value);
      expect(JSON.stringify((await store.getRecord('c', key))?.value)).toBe(JSON.stringify(value));
    });
    const sized = [31_970, 32_000, 64_000, 899_000].map(noise);
    const examples = [null, false, 0, '', '\ud800', JSON.parse('{"__proto__":1}'), ...sized];
    await fc.assert(property, { seed: 34, numRuns: 40, examples: examples.map((value) => [value]) });
  });

  test('a list is in the order of UTF-8 bytes, for any prefix and starting point', async () => {
    const [store] = await open();
    await Promise.all(AWKWARD_TEXTS.map((key) => store.insertRecord('c', key, key)));
    await store.insertRecord('c2', 'a', 'elsewhere');
    const sorted = AWKWARD_TEXTS.toSorted(byBytes);
    const prefix = fc.oneof(anyText, fc.constantFrom('', 'a', 'x', 'x'.repeat(200), 'x'.repeat(201)));
    const queries = fc.record(
      { prefix, after: anyText, limit: fc.integer({ min: 1, max: 50 }) },
      { requiredKeys: ['limit'] },
    );
    const property = fc.asyncProperty(queries, async (query) => {
      const wanted = sorted
        .filter((key) => key.startsWith(query.prefix ?? ''))
        .filter((key) => query.after === undefined || byBytes(key, query.after) > 0);
      const { items, more } = await store.listRecords('c', query);
      expect(items.map(({ key, value }) => [key, value])).toEqual(
        wanted.slice(0, query.limit).map((key) => [key, key]),
      );
      expect(more).toBe(wanted.length > query.limit);
    });
    const fromEachLongKey = sorted
      .filter((key) => key.length > 150)
      .map((after) => [{ after, limit: 1 }] as [any]);
    await fc.assert(property, { seed: 35, numRuns: 100, examples: fromEachLongKey });
  });

  test('collections have any names, and are listed while they hold a record', async () => {
    const [store] = await open();
    await Promise.all(AWKWARD_TEXTS.map((name) => store.insertRecord(name, 'k', name)));
    await store.insertRecord('A', 'second', 1);
    await store.deleteRecord('a', 'k');
    const expected = AWKWARD_TEXTS.filter((name) => name !== 'a');
    expect((await store.listCollections()).sort()).toEqual(expected.sort());
  });
}
