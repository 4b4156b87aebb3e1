import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { runJson } from '../../support/core/cli.js';
import { ticket } from '../../support/core/ticket.js';
import { eventually, type Service, startService } from '../../support/service.js';

let service: Service;
const TICKETS = '/api/machines/ticket/instances';

beforeAll(async () => {
  service = await startService();
  for (const [name, after] of [
    ['ticket', '30m'],
    ['hasty', '1s'],
    ['listed', '30m'],
  ]) {
    expect((await service.put(`/api/machines/${name}`, ticket(after))).status).toBe(201);
  }
});
afterAll(() => service.stop());

async function create(id: string, body = {}, base = TICKETS) {
  const answer = await service.post(base, { id, ...body });
  expect(answer.status, answer.text).toBe(201);
  return `${base}/${encodeURIComponent(id)}`;
}
const history = async (path: string) => (await service.get(`${path}/history?limit=1000`)).body.items;

describe.concurrent('the machine API', () => {
  test('lists machines, and gives a table that can be put back unchanged', async () => {
    expect((await service.get('/api/machines')).body.items).toContainEqual({ name: 'ticket', version: 1 });
    const table = (await service.get('/api/machines/ticket')).body;
    expect(table.states).toEqual(ticket().states);
    expect(await service.put('/api/machines/copy', { ...table, name: undefined })).toMatchObject({
      status: 201,
    });
    expect(await service.put('/api/machines/ticket', ticket())).toMatchObject({
      status: 200,
      body: { version: 1 },
    });
  });

  test.each([
    ['dot', 'digraph'],
    ['mermaid', 'stateDiagram-v2'],
    ['SVG', '<svg'],
  ])('draws a machine as %s', async (format, mark) => {
    const { text } = await service.get(`/api/machines/ticket/graph?format=${format}`);
    expect(text).toContain(mark);
    expect(text).toContain('waiting');
  });

  test('takes an instance from creation to its end, with its history', async () => {
    const path = await create('life', {
      data: { Timestamp: 'soon', hasOwnProperty: 1, due: '2030-01-01T00:00:00.000+02:00' },
    });
    const started = await service.post(`${path}/events`, { event: ' start ', data: { owner: '张三' } });
    expect(started.body).toMatchObject({
      id: 'life',
      machine: 'ticket',
      state: 'waiting',
      target: 'done',
      version: 2,
      allowedEvents: ['fail', 'report'],
    });
    expect(started.body.data).toEqual({
      Timestamp: 'soon',
      hasOwnProperty: 1,
      due: '2030-01-01T00:00:00.000+02:00',
      owner: '张三',
    });
    expect(Date.parse(started.body.deadline) - Date.parse(started.body.enteredAt)).toBe(1_800_000);
    expect((await service.get(path)).body).toEqual(started.body);

    expect((await service.post(`${path}/events`, { event: 'report', to: 'done' })).body).toMatchObject({
      state: 'done',
      target: null,
      deadline: null,
    });
    expect(await history(path)).toMatchObject([
      { version: 1, event: 'create', from: null, to: 'idle', by: 'local' },
      { version: 2, event: 'start', from: 'idle', to: 'waiting' },
      { version: 3, event: 'report', from: 'waiting', to: 'done' },
    ]);
    const page = (await service.get(`${path}/history?limit=2`)).body;
    expect((await service.get(`${path}/history?cursor=${page.cursor}`)).body).toMatchObject({
      items: [{ version: 3 }],
      cursor: null,
    });
  });

  test('refuses an event with a problem document, and changes nothing', async () => {
    const path = await create('refused');
    const refusal = await service.post(`${path}/events`, { event: 'report', to: 'done', data: { x: 1 } });
    expect(refusal.headers.get('content-type')).toContain('application/problem+json');
    expect(refusal.body).toMatchObject({
      status: 409,
      state: 'idle',
      event: 'report',
      allowedEvents: ['start', 'edit'],
    });
    expect((await service.get(path)).body).toMatchObject({ version: 1, data: {} });
  });

  test('fires a timeout, and holds a read until then', async () => {
    const path = await create('late', { state: 'waiting' }, '/api/machines/hasty/instances');
    expect((await service.get(`${path}?wait=done,%20Failed&timeout=60`)).body.state).toBe('failed');
    const [created, timedOut] = await history(path);
    expect(timedOut).toMatchObject({
      event: 'fail',
      by: 'timer',
      error: expect.stringContaining('Timed out'),
    });
    expect(Date.parse(timedOut.at) - Date.parse(created.at)).toBeGreaterThanOrEqual(1000);
    expect(await service.get(`${path}?wait=done&timeout=0.2`)).toMatchObject({
      status: 200,
      body: { state: 'failed' },
    });
  });

  test('gives concurrent events a version each, with no lock error', async () => {
    const path = await create('busy');
    const answers = await Promise.all(
      Array.from({ length: 30 }, (_, i) =>
        service.post(`${path}/events`, { event: 'edit', data: { [`k${i}`]: i } }),
      ),
    );
    const versions = Array.from({ length: 30 }, (_, i) => i + 2);
    expect(answers.map(({ body }) => body.version).sort((a, b) => a - b)).toEqual(versions);
    expect(Object.keys((await service.get(path)).body.data)).toHaveLength(30);
    expect((await history(path)).map(({ version }) => version)).toEqual([1, ...versions]);
  });

  test('lets one of several concurrent creates win', async () => {
    const answers = await Promise.all(
      Array.from({ length: 6 }, () => service.post(TICKETS, { id: 'contested' })),
    );
    expect(answers.map(({ status }) => status).sort()).toEqual([201, 409, 409, 409, 409, 409]);
  });

  test('honours Idempotency-Key, however many requests came since', async () => {
    const path = await create('repeated');
    const send = (data) =>
      service.post(`${path}/events`, { event: 'edit', data }, { 'Idempotency-Key': 'k/1?' });
    const [first, twin] = await Promise.all([send({ n: 1 }), send({ n: 1 })]);
    await Promise.all(
      Array.from({ length: 20 }, () => service.post(`${path}/events`, { event: 'edit', data: { n: 2 } })),
    );
    expect(twin.body).toEqual(first.body);
    expect((await send({ n: 1 })).body).toEqual(first.body);
    expect((await send({ n: 3 })).status).toBe(422);
    expect((await service.get(path)).body).toMatchObject({ version: 22, data: { n: 2 } });

    const make = () => service.post(TICKETS, {}, { 'Idempotency-Key': 'make' });
    expect(await make()).toMatchObject({ status: 201, body: (await make()).body });
  });

  test('honours If-Match', async () => {
    const path = await create('guarded');
    const etag = (await service.get(path)).headers.get('etag');
    expect((await service.post(`${path}/events`, { event: 'edit' }, { 'If-Match': etag })).status).toBe(200);
    expect((await service.post(`${path}/events`, { event: 'edit' }, { 'If-Match': etag })).status).toBe(412);
    expect((await service.delete(path, { 'If-Match': etag })).status).toBe(412);
  });

  test('answers 202 on request, and tells the outcome later', async () => {
    const path = await create('async');
    const outcome = async (event) => {
      const queued = await service.post(`${path}/events`, { event }, { Prefer: 'respond-async' });
      expect(queued.status).toBe(202);
      return eventually(async () => {
        const { status } = await service.get(queued.headers.get('location'));
        expect(status).not.toBe(202);
        return status;
      });
    };
    expect([await outcome('start'), await outcome('start')]).toEqual([200, 409]);
    expect((await service.get(path)).body).toMatchObject({ state: 'waiting', version: 2 });
  });

  test('frees an id on deletion, and starts a new history under it', async () => {
    const path = await create('服务器:1', { state: 'waiting' });
    expect((await service.delete(path)).status).toBe(200);
    for (const answer of [
      await service.get(path),
      await service.delete(path),
      await service.post(`${path}/events`, { event: 'start' }),
    ]) {
      expect(answer.status).toBe(404);
    }
    await create('服务器:1');
    expect(await history(path)).toMatchObject([{ version: 1, to: 'idle' }]);
  });

  test('lists and counts by state, a page at a time, right after each write', async () => {
    const base = '/api/machines/listed/instances';
    for (const [id, state] of [
      ['e', 'idle'],
      ['d', 'failed'],
      ['c', 'idle'],
      ['b', 'waiting'],
      ['a', 'idle'],
    ])
      await create(id, { state }, base);
    const first = (await service.get(`${base}?state=idle&limit=2`)).body;
    const second = (await service.get(`${base}?state=idle&limit=2&cursor=${first.cursor}`)).body;
    expect([...first.items, ...second.items].map(({ id }) => id).sort()).toEqual(['a', 'c', 'e']);
    expect(second.cursor).toBe(null);
    expect((await service.get(`${base}?state=failed,waiting`)).body.items).toHaveLength(2);
    expect((await service.get(`${base}?longerThan=1h`)).body.items).toEqual([]);
    expect((await service.get('/api/machines/listed/counts')).body).toEqual({
      counts: { idle: 3, waiting: 1, failed: 1, done: 0 },
      total: 5,
    });
    const filtered = await service.get('/api/machines/listed/counts?state=idle');
    expect(filtered.status).toBe(400);
    expect(JSON.stringify(filtered.body)).toContain('use /count');
  });
});

test("reindexing finds every instance in the engine's own list, and changes no version", async () => {
  const names = ['ticket', 'hasty', 'listed'];
  const list = () => Promise.all(names.map((name) => service.get(`/api/machines/${name}/instances`)));
  const versions = async () =>
    (await list()).flatMap(({ body }) => body.items.map(({ id, version }) => [id, version]));
  await create('reindexed');
  const before = await versions();
  const { code, output } = await runJson(service.url, 'reindex');
  expect({ code, failures: output.failures }).toEqual({ code: 0, failures: [] });
  expect(output.changed).toBeGreaterThanOrEqual(before.length);
  expect(await versions()).toEqual(before);
});
