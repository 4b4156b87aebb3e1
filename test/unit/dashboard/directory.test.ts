import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Directory } from '../../../src/features/dashboard/directory.js';
import { familyOf } from '../../../src/features/dashboard/family.js';
import { search, searchQuery } from '../../../src/features/dashboard/search.js';
import { openSqliteStore } from '../../../src/store/sqlite/index.js';

async function fleet(size: number) {
  const folder = mkdtempSync(join(tmpdir(), 'directory-'));
  const store = await openSqliteStore(join(folder, 'data.db'));
  onTestFinished(async () => {
    await store.close();
    rmSync(folder, { recursive: true });
  });
  const put = (number: number, version: number, state: string, labels = {}) => {
    const name = { machine: 'm', id: `id-${number}`, incarnation: 'a', revision: version };
    const row = { ...name, createdAt: number, enteredAt: number + version * 1e6, state, body: {} };
    return store.publish({
      ...name,
      row: { ...row, labels: { name: `web-${number}`, ...labels } },
      history: [{ incarnation: 'a', version, at: 1, event: 'e', from: null, to: state, by: 'test' }],
      verdicts: [],
    });
  };
  const putAll = (version: number, state: string, count = size) =>
    Promise.all(Array.from({ length: count }, (_, number) => put(number, version, state)));
  await putAll(1, 'idle');
  return { store, put, putAll };
}

const find = async (directory: Directory, query: object) =>
  search((await directory.listing('m')).entries.values(), searchQuery.parse({ limit: 3, ...query }));

test('searches, sorts and pages all of 10,000 instances, and reads them only once', async () => {
  const { store, put, putAll } = await fleet(10_000);
  const directory = new Directory(store);
  expect(await find(directory, { q: 'WEB-9999' })).toEqual({ ids: ['id-9999'], total: 1, offset: 0 });
  const lists = vi.spyOn(store, 'listInstances');
  await put(5000, 2, 'busy');
  expect(await find(directory, {})).toMatchObject({ ids: ['id-5000', 'id-9999', 'id-9998'], total: 10_000 });
  expect((await find(directory, { state: 'busy' })).ids).toEqual(['id-5000']);
  expect((await find(directory, { sort: 'name', offset: 9 })).ids).toEqual(['id-9', 'id-10', 'id-11']);
  expect((await find(directory, { sort: 'newest' })).ids[0]).toBe('id-9999');
  expect(await find(directory, { sort: 'longest', offset: 20_000 })).toMatchObject({
    ids: ['id-5000'],
    offset: 9999,
  });
  expect(lists).not.toHaveBeenCalled();

  await putAll(3, 'done', 2500);
  expect((await find(directory, { state: 'done' })).total).toBe(2500);
});

test('says so when a machine has more instances than it holds', async () => {
  const { store } = await fleet(5);
  expect((await new Directory(store, 5).listing('m')).complete).toBe(true);
  const { complete, entries } = await new Directory(store, 4).listing('m');
  expect([complete, entries.size]).toEqual([false, 4]);
});

test('a failed read loses no change', async () => {
  const { store, put } = await fleet(2);
  const directory = new Directory(store);
  await directory.listing('m');
  await put(1, 2, 'busy');
  vi.spyOn(store, 'getInstance').mockRejectedValueOnce(new Error('no connection'));
  await expect(directory.listing('m')).rejects.toThrow('no connection');
  expect((await find(directory, { state: 'busy' })).ids).toEqual(['id-1']);
});

test('a family ends where a reused id makes an instance its own ancestor', async () => {
  const { store, put } = await fleet(2);
  await Promise.all([
    put(0, 2, 'idle', {
      $parent: 'm/id-1',
      $parentIncarnation: (await store.getInstance('m', 'id-1'))!.incarnation,
    }),
    put(1, 2, 'idle', { $parent: 'm/id-0' }),
  ]);
  const root = (await store.getInstance('m', 'id-0'))!;
  const family = familyOf(root, await new Directory(store).listings(['m']));
  expect(family).toMatchObject([{ id: 'id-1', children: [{ id: 'id-0', children: [] }] }]);
});
