import { spawnSync } from 'node:child_process';
import { copyFileSync, existsSync, readFileSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import Sqlite from 'libsql';
import { expect, test } from 'vitest';
import { backUp } from '../../../src/host/backup.js';
import { DATA_FILE, DATA_SCHEMAS } from '../../../src/host/data-folder.js';
import { formatOf, migrateSqlite, type Schema } from '../../../src/store/migrations/sqlite-runner.js';
import { checkDataFile, openReadOnly } from '../../../src/store/sqlite/data-file.js';
import { Database } from '../../../src/store/sqlite/database.js';
import { openSqliteStore } from '../../../src/store/sqlite/index.js';
import { folderForTest } from '../../support/host/service.js';
import { instanceRow, publicationOf } from '../../support/store/samples.js';
import { withSampleSteps } from './sample-sqlite-steps.mjs';

const FIXTURE = fileURLToPath(new URL('../../fixtures/format-1/statehouse.db', import.meta.url));
const FORMAT = formatOf(DATA_SCHEMAS);
/** A later release: two more steps for the store's tables, and one for the engine's. */
const LATER: Schema[] = withSampleSteps(DATA_SCHEMAS);

const newFile = () => join(folderForTest(), DATA_FILE);
const open = (file: string, schemas: readonly Schema[]) => Database.open(file, schemas).close();

function fixtureCopy() {
  const file = newFile();
  copyFileSync(FIXTURE, file);
  return file;
}

function contentsOf(file: string) {
  const db = openReadOnly(file);
  const all = (sql: string) => db.prepare(sql).all() as any[];
  const schema = all('SELECT type, name, sql FROM sqlite_schema ORDER BY name');
  const tables = schema.filter(({ type }) => type === 'table');
  const rows = Object.fromEntries(tables.map(({ name }) => [name, all(`SELECT * FROM ${name}`)]));
  const format = all('PRAGMA user_version')[0].user_version;
  db.close();
  return { format, schema, rows };
}

function migratedFixture(schemas: readonly Schema[] = LATER) {
  const file = fixtureCopy();
  open(file, schemas);
  return file;
}

const bytesOf = (file: string) =>
  Buffer.concat([file, `${file}-wal`].filter(existsSync).map((each) => readFileSync(each)));

test("the steps of the store and of the engine each run once, on the fixture's rows", () => {
  const before = contentsOf(migratedFixture(DATA_SCHEMAS));
  const file = migratedFixture();
  open(file, LATER);
  const { format, rows } = contentsOf(file);
  expect(format).toBe(FORMAT + 3);
  expect([rows.instances.length, rows.signals.length]).not.toContain(0);
  expect(rows).toEqual({
    ...before.rows,
    instances: before.rows.instances.map((row) => ({ ...row, size: 2 * [...row.json].length })),
    signals: before.rows.signals.map((row) => ({ ...row, tries: 1 })),
    migrations: expect.any(Array),
  });
});

test.each([
  ['this release', DATA_SCHEMAS],
  ['a later one', LATER],
])('a new file and the migrated fixture have the same tables and format, in %s', (_, schemas) => {
  const fresh = newFile();
  open(fresh, schemas);
  const [made, migrated] = [fresh, migratedFixture(schemas)].map(contentsOf);
  expect(made).toEqual({ ...migrated, rows: expect.anything() });
  expect(made.rows.migrations).toEqual(migrated.rows.migrations);
});

test('upgrading one release at a time gives the same data as skipping one', () => {
  const between = LATER.map((schema) => ({ ...schema, migrations: schema.migrations.slice(0, -1) }));
  const file = migratedFixture(between);
  expect(contentsOf(file).format).toBe(FORMAT + 1);
  open(file, LATER);
  expect(contentsOf(file)).toEqual(contentsOf(migratedFixture()));
});

test('a failure at any statement changes nothing, and a second run finishes the work', () => {
  const file = migratedFixture(DATA_SCHEMAS);
  const before = contentsOf(file);
  const connection = new Sqlite(file);
  const { exec, prepare } = connection;
  let failures = 0;
  for (let finished = false; !finished; ) {
    let statements = 0;
    const failing = (send: any) => (sql: string) => {
      const isCounted = !/^(SELECT|ROLLBACK|PRAGMA user_version$)/.test(sql);
      if (isCounted && statements++ === failures) throw new Error('The disk is full');
      return send.call(connection, sql);
    };
    Object.assign(connection, { exec: failing(exec), prepare: failing(prepare) });
    try {
      migrateSqlite(connection, LATER);
      finished = true;
    } catch (error) {
      expect(String(error)).toContain('The disk is full');
      expect(contentsOf(file)).toEqual(before);
      failures++;
    }
  }
  connection.close();
  // BEGIN, six statements of the steps, three to record each step, and COMMIT.
  expect(failures).toBe(17);
  expect(contentsOf(file)).toEqual(contentsOf(migratedFixture()));
});

test('a step that fails is named, and the previous release still opens the file', () => {
  const file = fixtureCopy();
  const broken = withSampleSteps(DATA_SCHEMAS, (db: any) => db.exec('DROP TABLE missing'));
  expect(() => open(file, broken)).toThrow(/its data is as it was.*"count tries" failed: no such table/);
  open(file, DATA_SCHEMAS);
  expect(contentsOf(file)).toEqual(contentsOf(migratedFixture(DATA_SCHEMAS)));
});

test('after kill -9 in the last step, the previous release can open the file and the later one migrates it', () => {
  const file = migratedFixture(DATA_SCHEMAS);
  const before = contentsOf(file);
  const url = (path: string) => new URL(path, import.meta.url);
  // The tiny cache makes SQLite write the unfinished transaction to its log.
  const script = `
    import { DATA_SCHEMAS } from '${url('../../../dist/src/host/data-folder.js')}';
    import { Database } from '${url('../../../dist/src/store/sqlite/database.js')}';
    import { withSampleSteps } from '${url('sample-sqlite-steps.mjs')}';
    Database.open(process.argv[1], withSampleSteps(DATA_SCHEMAS, (db) => {
      db.exec('PRAGMA cache_size = 1; CREATE TABLE filler AS SELECT zeroblob(1000000)');
      process.kill(process.pid, 'SIGKILL');
    }));`;
  const killed = spawnSync(process.execPath, ['--input-type=module', '--eval', script, file]);
  expect(killed.signal, String(killed.stderr)).toBe('SIGKILL');
  expect(statSync(`${file}-wal`).size).toBeGreaterThan(500_000);

  checkDataFile(file, DATA_SCHEMAS);
  expect(contentsOf(file)).toEqual(before);
  open(file, LATER);
  expect(contentsOf(file)).toEqual(contentsOf(migratedFixture()));
});

test.each([
  ['store', 'measure instances'],
  ['engine', 'count tries'],
])(
  'a file with a newer step for the %s is refused by the host and by backup, and not written to',
  (owner, step) => {
    const file = migratedFixture(
      DATA_SCHEMAS.map((schema, at) => (schema.name === owner ? LATER[at] : schema)),
    );
    const before = bytesOf(file);
    const refusal = `${file} has data format ${contentsOf(file).format}, and this release reads format ${FORMAT}. It does not know the migration "${step}".`;
    const to = join(folderForTest(), 'copy');
    expect(() => open(file, DATA_SCHEMAS)).toThrow(refusal);
    expect(() => backUp({ data: dirname(file), to, key: true })).toThrow(refusal);
    expect(existsSync(to)).toBe(false);
    expect(bytesOf(file).equals(before)).toBe(true);
  },
);

test('a file is refused if its format has our number, but came from other steps', () => {
  const renamed = LATER.map((schema) => ({
    ...schema,
    migrations: schema.migrations.map((step) => ({ ...step, name: `other ${step.name}` })),
  }));
  expect(() => open(migratedFixture(renamed), LATER)).toThrow('does not know the migration "other ');
});

test('the check that backup makes accepts an older format, and does not migrate it', () => {
  const file = fixtureCopy();
  checkDataFile(file, LATER);
  expect(bytesOf(file).equals(readFileSync(FIXTURE))).toBe(true);
});

test("the store alone makes none of the engine's tables, and the host adds them", async () => {
  const file = newFile();
  await openSqliteStore(file).close();
  expect(contentsOf(file).rows).not.toHaveProperty('entities');
  open(file, DATA_SCHEMAS);
  expect(contentsOf(file).schema).toEqual(contentsOf(migratedFixture(DATA_SCHEMAS)).schema);
});

test("the store's writes still work once their tables have a new column", async () => {
  const file = migratedFixture(DATA_SCHEMAS);
  const connection = new Sqlite(file);
  for (const table of ['instances', 'labels', 'deletions', 'history', 'verdicts', 'records']) {
    connection.exec(`ALTER TABLE ${table} ADD COLUMN added TEXT`);
  }
  connection.close();
  const store = openSqliteStore(file);
  const row = instanceRow('m', 'a', { labels: { rack: '1' } });
  await store.publish(publicationOf(row, { verdicts: [{ requestId: 'r', at: 1, body: 1 }] }));
  expect((await store.listInstances('m', { labels: { rack: '1' }, limit: 1 })).items).toEqual([row]);
  await store.publish(publicationOf(row, { revision: 2, row: null }));
  expect([await store.getInstance('m', 'a'), await store.insertRecord('c', 'k', 1)]).toEqual([
    undefined,
    true,
  ]);
  await store.close();
});
