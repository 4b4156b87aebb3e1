// What a newer release may leave behind, written straight into the data file.
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import Sqlite from 'libsql';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { type EmbeddedEngine, startEngine } from '../../support/embedded-engine.js';
import { eventually, httpClient } from '../../support/service.js';

const machines = fileURLToPath(new URL('../../support/formats/machines.mjs', import.meta.url));
const DIARIES = '/api/machines/diary/instances';
const FUTURE_OPERATION = { format: 1, json: '{"op":"teleport"}' };

let engine: EmbeddedEngine;
let http: ReturnType<typeof httpClient>;
let formatTwo: any;

function sql(statement: string, ...values: unknown[]): any {
  const db = new Sqlite(join(engine.data, 'statehouse.db'));
  try {
    db.exec('PRAGMA busy_timeout = 10000');
    const prepared = db.prepare(statement);
    return statement.startsWith('SELECT') ? prepared.get(values) : prepared.run(values);
  } finally {
    db.close();
  }
}
const entity = (id: string) => `@instance@diary~${id}`;
const stateOf = (id: string) => JSON.parse(sql('SELECT state FROM entities WHERE id = ?', entity(id)).state);
const edit = (id: string, expression: string) =>
  sql(`UPDATE entities SET state = ${expression} WHERE id = ?`, entity(id));
const write = (id: string, line: string, headers = {}) =>
  http.post(`${DIARIES}/${id}/events`, { event: 'write', data: { line } }, headers);
const enqueue = async (id: string, line: string) =>
  expect((await write(id, line, { prefer: 'respond-async' })).status).toBe(202);
const show = async (id: string) => (await http.get(`${DIARIES}/${id}`)).body;

beforeAll(async () => {
  engine = await startEngine({ machines });
  http = httpClient(engine.url);
  for (const id of ['fields', 'format', 'operation', 'damaged']) await http.post(DIARIES, { id });
  await eventually(() => expect(sql('SELECT count(*) AS n FROM signals').n).toBe(0));
  await engine.kill();

  edit('fields', `json_set(state, '$.tenant', 'a', '$.instance.priority', 7, '$.recent[0].region', 'eu')`);
  edit('format', `json_set(state, '$.format', 2, '$.instance.deadline', 1)`);
  edit('damaged', `'[1,2]'`);
  formatTwo = stateOf('format');
  const signal = 'INSERT INTO signals VALUES (NULL, ?, ?, ?)';
  sql(signal, entity('format'), 'wake', JSON.stringify({ format: 1, json: '{"op":"wake","at":1}' }));
  for (const id of ['operation', 'unborn'])
    sql(signal, entity(id), 'teleport', JSON.stringify(FUTURE_OPERATION));
  await engine.restart();
});
afterAll(() => engine.stop());

test('fields that this release does not know outlast its events', async () => {
  expect((await write('fields', 'one')).status).toBe(200);
  expect((await http.post(`${DIARIES}/fields/events`, { event: 'close' })).body.state).toBe('closed');
  await eventually(() => expect(stateOf('fields').verdicts).toEqual([]));
  expect(stateOf('fields')).toMatchObject({
    tenant: 'a',
    instance: { state: 'closed', priority: 7 },
    recent: [{ region: 'eu' }, {}, {}],
  });
});

test('a newer format is left as it is, and its events and its timeout follow once it can be read', async () => {
  for (const line of ['one', 'two']) await enqueue('format', line);
  await eventually(() => expect(stateOf('format').held.operations).toHaveLength(2));
  expect(stateOf('format')).toEqual({ ...formatTwo, held: expect.anything() });

  await eventually(async () => {
    edit('format', `json_set(state, '$.format', 1)`);
    expect(await show('format')).toMatchObject({ state: 'closed', data: { lines: ['one', 'two'] } });
  });
  expect(stateOf('format')).not.toHaveProperty('held');
});

test('an operation of an unknown kind is kept, and later ones wait behind it', async () => {
  await enqueue('operation', 'later');
  await eventually(() =>
    expect(stateOf('operation').held.operations).toEqual([FUTURE_OPERATION, expect.anything()]),
  );
  expect((await show('operation')).data).toEqual({});
  expect(stateOf('unborn')).toEqual({ held: expect.objectContaining({ operations: [FUTURE_OPERATION] }) });
});

test('a state that is no object is kept too', async () => {
  await enqueue('damaged', 'one');
  await eventually(() =>
    expect(stateOf('damaged')).toMatchObject({ damaged: [1, 2], held: { operations: [{}] } }),
  );
});
