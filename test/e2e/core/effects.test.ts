import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { eventually, type Service, startService } from '../../support/service.js';

let service: Service;
let url: string;
const scripts = new Map<string, { answer(call): unknown; asked: any[]; writes: number; ends: number }>();

const outside = createServer(async (request, response) => {
  const call: any = await json(request);
  const script = scripts.get(call.id)!;
  if (request.url === '/write') script.writes++;
  if (request.url === '/end') script.ends++;
  if (request.url === '/ask') script.asked.push(call);
  response.end(JSON.stringify(request.url === '/ask' ? await script.answer(call) : {}));
});

beforeAll(async () => {
  await once(outside.listen(0, '127.0.0.1'), 'listening');
  url = `http://127.0.0.1:${(outside.address() as any).port}`;
  service = await startService({
    machines: fileURLToPath(new URL('../../support/core/machines.mjs', import.meta.url)),
  });
});
afterAll(async () => {
  await service.stop();
  outside.close().closeAllConnections();
});

async function instance(machine: string, id: string, data = {}) {
  const path = `/api/machines/${machine}/instances/${id}`;
  const created = await service.post(`/api/machines/${machine}/instances`, { id, data });
  return {
    created,
    path,
    send: (event, data?) => service.post(`${path}/events`, { event, data }),
    reach: async (state) =>
      expect((await service.get(`${path}?wait=${state}&timeout=60`)).body.state).toBe(state),
    history: async () => (await service.get(`${path}/history`)).body.items,
  };
}

async function puppet(id: string, answer, data = {}) {
  const script = { answer, asked: [], writes: 0, ends: 0 };
  scripts.set(id, script);
  const made = await instance('puppet', id, { url, ...data });
  expect((await made.send('go')).status).toBe(200);
  return { ...made, script };
}

function gate() {
  let open: (value?: unknown) => void;
  return {
    opened: new Promise((resolve) => {
      open = resolve;
    }),
    open,
  };
}

describe.concurrent('hooks', () => {
  test('start only after their transition can be read, and poll and retry under one run id', async () => {
    const answers = [
      { kind: 'working', after: 100, memo: 'm' },
      { throw: 'flaky' },
      { kind: 'done', event: 'finish' },
    ];
    const seen = [];
    const { script, reach } = await puppet('poller', async () => {
      seen.push((await service.get('/api/machines/puppet/instances/poller')).body.state);
      return answers.shift();
    });
    await reach('idle');
    expect(seen).toEqual(['busy', 'busy', 'busy']);
    expect(script.asked.map(({ memo, attempt }) => [memo, attempt])).toEqual([
      [undefined, 1],
      ['m', 1],
      ['m', 2],
    ]);
    expect(new Set(script.asked.map(({ runId }) => runId)).size).toBe(1);
  });

  test.each([
    ['thrower', { throw: 'no route' }, 'no route (tried 3 times)'],
    ['babbler', { kind: 'shrug' }, 'has to answer with done'],
    ['hoarder', { kind: 'done', event: 'rename', data: { pad: 'x'.repeat(300_000) } }, 'over the limit'],
  ])('fail with the cause: %s', async (id, answer, cause) => {
    const { reach, history } = await puppet(id, () => answer);
    await reach('broken');
    expect((await history()).at(-1)).toMatchObject({ by: 'hook:ask', error: expect.stringContaining(cause) });
  });

  test('that are superseded neither write nor answer, even in a later visit to their state', async () => {
    const [stale, current] = [gate(), gate()];
    const gates = [stale, current];
    const { script, send, reach, history } = await puppet('superseded', () => gates.shift().opened);
    await eventually(() => expect(script.asked).toHaveLength(1));
    await send('stop');
    await send('go');
    stale.open({ kind: 'failed', error: 'from the past' });
    await eventually(() => expect(script.asked).toHaveLength(2));
    expect(script.ends).toBe(1);
    expect(script.writes).toBe(0);
    current.open({ kind: 'done', event: 'finish' });
    await reach('idle');
    expect((await history()).map(({ event }) => event)).toEqual(['create', 'go', 'stop', 'go', 'finish']);
    expect(script.asked[0].runId).not.toBe(script.asked[1].runId);
  });

  test('of a deleted instance do not touch its successor', async () => {
    const stale = gate();
    const { script, path } = await puppet('reborn', () => stale.opened);
    await eventually(() => expect(script.asked).toHaveLength(1));
    await service.delete(path);
    const successor = await instance('puppet', 'reborn');
    await successor.send('go');
    stale.open({ kind: 'failed', error: 'from a past life' });
    await eventually(() => expect(script.ends).toBe(1));
    expect(script.writes).toBe(0);
    expect((await successor.send('stop')).body.version).toBe(3);
  });

  test('can open a secret that no answer, log or stored byte holds', async () => {
    const password = 'correct-horse-battery';
    const { script, created, reach, history } = await puppet(
      'secretive',
      (call) => ({ kind: 'failed', error: `bad ${call.password}` }),
      { password },
    );
    await reach('broken');
    expect(script.asked[0].password).toBe(password);
    expect(created.body.data.password).toBe('******');
    expect((await history()).at(-1).error).toBe('bad ******');
    expect(service.logs()).not.toContain(password);
    expect((await service.storedBytes()).includes(password)).toBe(false);
  });
});

describe.concurrent('timeouts', () => {
  test('of an earlier visit do not end a later one', async () => {
    const { send, history } = await instance('puppet', 'revisited');
    await send('go', { timeout: '3s' });
    await send('stop');
    await send('go', { timeout: '1h' });
    const clock = await instance('puppet', 'clock');
    await clock.send('go', { timeout: '4s' });
    await clock.reach('broken');
    expect((await history()).at(-1)).toMatchObject({ event: 'go', to: 'busy' });
  });

  test('follow a deadline that was moved, whether sooner or later', async () => {
    const { send, reach, history } = await instance('puppet', 'moved');
    await send('go', { timeout: '1h' });
    const sooner = await send('beat', { ms: -3_600_000 + 4000 });
    const later = await send('beat', { ms: 2000 });
    const deadline = later.body.deadline ?? sooner.body.deadline;
    await reach('broken');
    const timeouts = (await history()).filter(({ by }) => by === 'timer');
    expect(timeouts).toHaveLength(1);
    expect(timeouts[0].at >= deadline).toBe(true);
  });
});

describe.concurrent('steps', () => {
  test('that throw or outgrow the limit leave the data as it was', async () => {
    const { send, path } = await instance('puppet', 'clumsy', { a: 'x'.repeat(200_000) });
    expect((await send('scribble')).body).toMatchObject({
      status: 422,
      detail: expect.stringContaining('out of ink'),
    });
    expect((await send('rename', { b: 'x'.repeat(100_000) })).status).toBe(413);
    expect((await send('finish')).body.code).toBe('internal-event');
    expect(Object.keys((await service.get(path)).body.data)).toEqual(['a']);
  });

  test('never share a unique value, and free it as soon as they give it up', async () => {
    const rivals = await Promise.all(
      ['u1', 'u2', 'u3', 'u4'].map((id) => instance('puppet', id, { name: 'only' })),
    );
    expect(rivals.map(({ created }) => created.status).sort()).toEqual([201, 409, 409, 409]);
    const winner = rivals.find(({ created }) => created.status === 201);
    const other = await instance('puppet', 'u5', { name: 'other' });
    expect((await other.send('rename', { name: 'only' })).body).toMatchObject({
      code: 'not-unique',
      owner: winner.created.body.id,
    });
    await winner.send('rename', { name: 'moved' });
    expect((await other.send('rename', { name: 'only' })).status).toBe(200);
    await service.delete(winner.path);
    expect((await other.send('rename', { name: 'moved' })).status).toBe(200);
  });
});

describe.concurrent('events between instances', () => {
  test('arrive once and in order, and children link to their parent', async () => {
    const parent = await instance('talker', 'parent');
    for (const numbers of [[1, 2, 3, 4, 5], [6], [7, 8, 9]])
      await parent.send('tell', { ids: ['kid1', 'kid2'], numbers });
    const child = {
      parent: { machine: 'talker', id: 'parent' },
      data: { heard: [1, 2, 3, 4, 5, 6, 7, 8, 9] },
    };
    await eventually(async () =>
      expect((await service.get(`${parent.path}/children`)).body.items).toMatchObject([child, child]),
    );
  });

  test("have the receiver's secrets sealed on arrival", async () => {
    await (await instance('talker', 'confider')).send('confide');
    for (const id of ['confider-spawned', 'confider-told']) {
      await eventually(async () =>
        expect((await service.get(`/api/machines/puppet/instances/${id}`)).body.data).toEqual({
          password: '******',
        }),
      );
    }
  });

  test('that have no row are recorded and dropped', async () => {
    const [sender, receiver] = [await instance('talker', 'sender'), await instance('talker', 'receiver')];
    await sender.send('tell', { ids: ['receiver'], numbers: [1], event: 'wake' });
    const dropped = {
      event: 'wake',
      from: 'on',
      to: 'on',
      by: 'talker/sender',
      error: expect.stringContaining('Dropped'),
    };
    await eventually(async () =>
      expect(await receiver.history()).toMatchObject([{ event: 'create' }, dropped]),
    );
  });
});
