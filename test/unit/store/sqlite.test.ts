import { rmSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import Sqlite from 'libsql';
import { afterAll, describe, expect, test } from 'vitest';
import { addLabelSets } from '../../../src/store/migrations/sqlite-label-sets.js';
import { Database } from '../../../src/store/sqlite/database.js';
import { openSqliteStore } from '../../../src/store/sqlite/index.js';
import { COMMON_FROM } from '../../../src/store/sqlite/label-sets.js';
import { planListing } from '../../../src/store/sqlite/list-instances.js';
import type { InstanceQuery, InstanceRow } from '../../../src/store/store.js';
import { temporaryFolder } from '../../support/host/process.js';

const folder = temporaryFolder();
const store = openSqliteStore(join(folder, 'store.db'));
const db = Database.open(join(folder, 'store.db'));
afterAll(async () => {
  await store.close();
  db.close();
  rmSync(folder, { recursive: true });
});

test('every commit is synced to a write-ahead log', () => {
  expect([db.get('PRAGMA journal_mode'), db.get('PRAGMA synchronous')]).toEqual([['wal'], [2]]);
});

test('a statement takes fresh parameters however it was last run', () => {
  expect([db.all('SELECT ?', 1), db.get('SELECT ?', 2), db.all('SELECT ?', 3)]).toEqual([[[1]], [2], [[3]]]);
});

test('a write is not seen before it resolves', async () => {
  const written = store.insertRecord('visibility', 'key', 1);
  expect(await store.getRecord('visibility', 'key')).toBeUndefined();
  await written;
  expect((await store.getRecord('visibility', 'key'))?.value).toBe(1);
});

test('a write that fails leaves nothing, and spares those committed with it', async () => {
  const outcomes = await Promise.allSettled([
    store.insertRecord('group', 'before', 1),
    db.write(() => {
      db.run("INSERT INTO records VALUES ('group', 'half', '', '1')");
      db.run("INSERT INTO records VALUES ('group', 'half', '', '2')");
    }),
    store.insertRecord('group', 'after', 1),
  ]);
  expect(outcomes).toMatchObject([{ value: true }, { status: 'rejected' }, { value: true }]);
  expect((await store.listRecords('group', { limit: 9 })).items.map(({ key }) => key)).toEqual([
    'after',
    'before',
  ]);
});

test('expiry removes more rows than fit in one transaction', async () => {
  const verdicts = Array.from({ length: 1201 }, (_, at) => ({ requestId: `r${at}`, at, body: 1 }));
  await store.publish({ machine: 'old', id: 'a', revision: 1, history: [], verdicts });
  await store.expire({ verdicts: 1200 });
  expect(db.all("SELECT request_id FROM verdicts WHERE machine = 'old'")).toEqual([['r1200']]);
});

test.each<[Omit<InstanceQuery, 'limit'>, RegExp]>([
  [{}, /instances_by_age \(machine=\? AND \(created_at,id\)>/],
  [
    { states: ['a'], enteredBefore: 5 },
    /instances_by_state \(machine=\? AND state=\? AND \(created_at,id\)>/,
  ],
  [{ labels: { rack: '1' } }, /PRIMARY KEY \(machine=\? AND name=\? AND value=\? AND \(created_at,id\)>/],
  [
    { labels: { rack: '1', row: '2' } },
    /PRIMARY KEY \(machine=\? AND name=\? AND value=\? AND \(created_at,id\)>/,
  ],
])('a page of %j seeks to its cursor and sorts nothing', (query, seek) => {
  const { sql, values } = planListing(db, 'm', { ...query, after: { createdAt: 1, id: 'a' }, limit: 10 });
  const plan = db.all(`EXPLAIN QUERY PLAN ${sql}`, ...values).join('\n');
  expect(plan).toMatch(seek);
  expect(plan).not.toMatch(/SCAN|TEMP B-TREE/);
});

test('lists and counts agree with the rows, whichever index leads', async () => {
  const word = fc.constantFrom('a', 'b', 'a\0b', '');
  const labels = fc.dictionary(fc.constantFrom('x', 'y'), word);
  const change = fc.record({
    id: fc.constantFrom('1', '2', '3', '4', '5', '6'),
    row: fc.option(fc.record({ createdAt: fc.nat(2), state: word, enteredAt: fc.nat(2), labels })),
  });
  const queries = fc.record(
    {
      states: fc.array(word),
      labels,
      enteredBefore: fc.nat(3),
      after: fc.record({ createdAt: fc.nat(2), id: fc.constantFrom('1', '4') }),
      limit: fc.integer({ min: 1, max: 4 }),
    },
    { requiredKeys: ['limit'] },
  );
  let machines = 0;
  const property = fc.asyncProperty(
    fc.array(change, { minLength: 5, maxLength: 25 }),
    fc.array(queries, { minLength: 10 }),
    async (changes, asked) => {
      const machine = `m${machines++}`;
      const rows = new Map<string, InstanceRow | null>();
      const published = changes.map(({ id, row: fields }, revision) => {
        const row = fields && { ...fields, machine, id, revision, incarnation: 'i', body: null };
        rows.set(id, row);
        return store.publish({ machine, id, revision, row, history: [], verdicts: [] });
      });
      await Promise.all(published);
      const place = (row: { createdAt: number; id: string }) => Number(`${row.createdAt}${row.id}`);
      const live = [...rows.values()].filter((row) => row !== null).sort((a, b) => place(a) - place(b));

      const counts = new Map<string, number>();
      for (const { state } of live) counts.set(state, (counts.get(state) ?? 0) + 1);
      expect(await store.countByState(machine)).toEqual(counts);
      for (const query of asked) {
        const matching = live.filter(
          (row) =>
            (query.states?.includes(row.state as never) ?? true) &&
            Object.entries(query.labels ?? {}).every(([name, value]) => row.labels[name] === value) &&
            row.enteredAt < (query.enteredBefore ?? 9) &&
            (!query.after || place(row) > place(query.after)),
        );
        expect(await store.listInstances(machine, query)).toEqual({
          items: matching.slice(0, query.limit),
          more: matching.length > query.limit,
        });
      }
    },
  );
  await fc.assert(property, { seed: 7, numRuns: 60 });
});

describe('filters on labels that many instances have', () => {
  const machine = 'fleet';
  const file = join(folder, 'fleet.db');
  let store = openSqliteStore(file);
  afterAll(() => store.close());
  function withDatabase<Result>(use: (db: Database) => Result): Result {
    const db = Database.open(file);
    try {
      return use(db);
    } finally {
      db.close();
    }
  }
  const rowOf = (number: number, revision: number): InstanceRow => ({
    machine,
    id: `n${number}`,
    incarnation: 'i',
    revision,
    createdAt: number,
    enteredAt: number,
    state: (number + revision) % 2 ? 'odd' : 'even',
    labels: {
      two: `${number % 2}`,
      three: `${(number * revision) % 3}\0\n`,
      tenth: `${number % 10}`,
      all: '',
    },
    body: null,
  });
  const rows = Array.from({ length: 4 * COMMON_FROM }, (_, number) =>
    rowOf(number, number % 7 === 0 ? 2 : 1),
  );
  const publish = (row: InstanceRow) => store.publish({ ...row, row, history: [], verdicts: [] });
  const labels = fc.nat(30).chain((number) => fc.subarray(Object.entries(rowOf(number, 1).labels)));
  const queries = fc.record(
    {
      states: fc.subarray(['odd', 'even']),
      labels: fc.tuple(labels, labels).map((both) => Object.fromEntries(both.flat())),
      after: fc.nat(rows.length).map((createdAt) => ({ createdAt, id: 'z' })),
      limit: fc.constant(20),
    },
    { requiredKeys: ['limit', 'labels'] },
  );
  const agreesWithRows = () =>
    fc.assert(
      fc.asyncProperty(queries, async (query) => {
        const matching = rows.filter(
          (row) =>
            (query.states?.includes(row.state) ?? true) &&
            Object.entries(query.labels).every(([name, value]) => row.labels[name] === value) &&
            row.createdAt > (query.after?.createdAt ?? -1),
        );
        expect((await store.listInstances(machine, query)).items).toEqual(matching.slice(0, 20));
      }),
      { seed: 9, numRuns: 200 },
    );

  test('agree with the rows, and seek to each set and state', async () => {
    await Promise.all(rows.map((_, number) => publish(rowOf(number, 1))));
    await Promise.all(rows.map(publish));
    await store.expire({ verdicts: 0 });
    await agreesWithRows();
    const plan = withDatabase((db) => {
      const { sql, values } = planListing(db, machine, {
        labels: { two: '1', all: '' },
        after: rows[9],
        limit: 10,
      });
      return db.all(`EXPLAIN QUERY PLAN ${sql}`, ...values).join('\n');
    });
    expect(plan).toMatch(/instances_by_label_set \(label_set=\? AND state=\? AND \(created_at,id\)>/);
  });

  test('and do so in a file that is migrated', async () => {
    await store.close();
    const other = new Sqlite(file);
    other.exec(`DROP TABLE common_labels; DROP TABLE label_sets; DROP INDEX instances_by_label_set;
      ALTER TABLE instances DROP COLUMN label_set`);
    addLabelSets(other);
    other.close();
    store = openSqliteStore(file);
    await agreesWithRows();
  });

  test('and leave nothing behind', async () => {
    await Promise.all(
      rows.map((row) => store.publish({ ...row, revision: 3, row: null, history: [], verdicts: [] })),
    );
    await store.expire({ verdicts: 0 });
    expect(
      withDatabase((db) => db.all('SELECT 1 FROM label_sets UNION ALL SELECT 1 FROM common_labels')),
    ).toEqual([]);
  });
});
