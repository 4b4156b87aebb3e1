import { describe, expect, test } from 'vitest';
import { stringify } from 'yaml';
import { useService } from '../../support/machines/bench.js';
import { SECRET } from '../../support/machines/endpoint.js';
import { all, caller, idsUpTo, renamedTicket, ticket } from '../../support/machines/samples.js';

const bench = useService();
const put = (name: string, body: unknown) => bench.service.put(`/api/machines/${name}`, body);

describe.concurrent('defining', () => {
  test('only a change of meaning makes a version, and instances stay on theirs', async () => {
    expect(await put('versions', ticket)).toMatchObject({
      status: 201,
      body: { version: 1, changed: true, warnings: [] },
    });
    const tickets = bench.client.machine('versions');
    await tickets.create({ id: 'old' });
    const reordered = { ...ticket, transitions: ticket.transitions.toReversed() };
    for (const same of [
      stringify(ticket),
      reordered,
      await tickets.definition(),
      (await put('versions', ticket)).body,
    ])
      expect(await put('versions', same)).toMatchObject({
        status: 200,
        body: { version: 1, changed: false },
      });

    expect(await put('versions', renamedTicket)).toMatchObject({
      status: 200,
      body: { version: 2, changed: true },
    });
    await tickets.create({ id: 'new' });
    expect((await tickets.send('old', 'ask')).state).toBe('waiting');
    expect((await tickets.send('new', 'ask')).state).toBe('pending');
    expect(await tickets.versions()).toMatchObject([{ version: 1, by: 'local' }, { version: 2 }]);
    expect(Object.keys((await tickets.definition(1)).states)).toContain('waiting');
  });

  test('definitions sent at once get a version each', async () => {
    const answers = await Promise.all(
      idsUpTo(5).map((description) => put('raced', { ...ticket, description })),
    );
    expect(answers.map(({ body }) => body.version).sort()).toEqual([1, 2, 3, 4, 5]);
    for (const { body } of answers)
      expect((await bench.client.machine('raced').definition(body.version)).description).toBe(
        body.description,
      );
  });

  test('one answer lists faults of shape and of the table, with their places', async () => {
    const { status, body } = await put(
      'faulty',
      'initial: a\nstates:\n  a: {stable: maybe}\n  a: {}\ntransitions:\n  - {from: a, event: go, to: b}\n',
    );
    expect(status).toBe(400);
    expect(body.faults.map(({ line, path }: any) => [line, path.join('.')])).toEqual([
      [3, 'states.a.stable'],
      [4, 'states.a'],
      [6, 'transitions.0.to'],
    ]);
    expect((await bench.service.get('/api/machines/faulty')).status).toBe(404);
  });

  test.each(['', 'null', '[]', '"text"', '{', '[1,', '['.repeat(50_000), '{"states": 3}'])(
    'a body that is no machine is a 400 (%#)',
    async (body) => {
      expect(await put('nonsense', body)).toMatchObject({ status: 400, body: { code: 'invalid-machine' } });
    },
  );

  test('a body that is not text is a 400 that says so', async () => {
    const body = { code: 'malformed', detail: expect.stringContaining('zero byte') };
    expect(await put('nonsense', '\0')).toMatchObject({ status: 400, body });
  });

  test('names are only names', async () => {
    const names = ['__proto__', 'constructor', '007', 'null', '等待 "x" <b>'];
    const rows = names.slice(1).map((to, index) => ({ from: names[index], event: to, to }));
    const machine = await bench.define({
      initial: names[0],
      states: Object.fromEntries(names.map((name) => [name, {}])),
      transitions: rows,
    });
    expect((await machine.create({ id: 'one' })).state).toBe('__proto__');
    for (const name of names.slice(1)) expect((await machine.send('one', name)).state).toBe(name);
    expect((await bench.client.define(machine.name, await machine.definition())).changed).toBe(false);
  });

  test('event data merges into the instance, and labels follow it', async () => {
    const tickets = await bench.define({ ...ticket, events: { note: { accepts: 'team' } } });
    await tickets.create({ id: 'one', data: { team: 'red', title: 'Fan' } });
    await tickets.create({ id: 'two', data: { team: 'red' } });
    expect((await tickets.send('one', 'note', { data: { team: 7 } })).data).toEqual({
      team: 7,
      title: 'Fan',
    });
    expect(await all(tickets.list({ labels: { team: '7' } }))).toMatchObject([{ id: 'one' }]);
  });

  test('a machine can be deleted once it has no instances, and its numbers are not used again', async () => {
    const tickets = await bench.define(ticket);
    await tickets.create({ id: 'one' });
    await expect(tickets.undefine()).rejects.toMatchObject({ status: 409, code: 'in-use' });
    await tickets.delete('one');
    await tickets.undefine();
    await expect(tickets.create()).rejects.toMatchObject({ status: 404 });
    await expect(tickets.create({ machineVersion: 1 })).rejects.toMatchObject({ status: 404 });
    expect((await bench.client.machines()).map(({ name }) => name)).not.toContain(tickets.name);
    expect(await put(tickets.name, ticket)).toMatchObject({ status: 201, body: { version: 3 } });
    expect(await tickets.versions()).toMatchObject([{ version: 3 }]);
  });

  test('a machine in code can be neither replaced nor deleted', async () => {
    expect((await put('statehouse-subscription', ticket)).status).toBe(409);
    expect((await bench.service.delete('/api/machines/statehouse-subscription')).status).toBe(409);
  });
});

describe.concurrent("a webhook's secrets", () => {
  const headers = { 'X-Key': 'header-secret' };

  test('are masked, and a masked value keeps the stored one', async () => {
    const endpoint = bench.endpoints.add(() => ({ body: { event: 'accept' } }));
    const machine = await bench.define(
      caller(`${endpoint.url.replace('//', '//kim:pass@')}?code=query-secret&YSB0b2tlbg==`, { headers }),
    );
    const shown = await machine.definition();
    expect(shown.hooks!.call).toMatchObject({
      url: `${endpoint.url.replace('//', '//******@')}?code=******&******`,
      secret: '******',
      headers: { 'X-Key': '******' },
    });
    expect((await bench.client.define(machine.name, shown)).changed).toBe(false);
    expect((await bench.client.define(machine.name, { ...shown, description: 'Edited' })).version).toBe(2);
    await machine.waitFor((await machine.create()).id, 'yes');
    const authorization = `Basic ${btoa('kim:pass')}`;
    expect(endpoint.calls).toMatchObject([
      { signed: true, headers: { 'x-key': 'header-secret', authorization } },
    ]);
  });

  test('make a new version when they change', async () => {
    const { url } = bench.endpoints.add();
    const { name } = await bench.define(caller(url, { headers }));
    expect((await put(name, caller(url, { headers }))).body.changed).toBe(false);
    expect((await put(name, caller(url, { headers: { 'X-Key': 'other' } }))).body.changed).toBe(true);
  });

  test('do not follow a masked header to another host', async () => {
    const { url } = bench.endpoints.add();
    const { name } = await bench.define(caller(url, { headers }));
    const moved = caller(url.replace('127.0.0.1', 'localhost'), { headers: { 'X-Key': '******' } });
    expect((await put(name, moved)).body.faults).toMatchObject([
      { path: ['hooks', 'call', 'headers', 'X-Key'] },
    ]);
    expect((await put('never-stored', caller(url, { secret: '******' }))).status).toBe(400);
  });

  test("are never taken from the service's environment, or repeated in a fault", async () => {
    const { url } = bench.endpoints.add();
    const variable = ['$', '{STATEHOUSE_SQLITE_FILE}'].join('');
    const { status, body, text } = await put(
      'prying',
      caller(url, { secret: 'bad-secret', headers: { A: variable } }),
    );
    expect(status).toBe(400);
    expect(body.faults).toHaveLength(2);
    expect(text).not.toContain('bad-secret');
    expect((await put('broken', `hooks: {a: {secret: "x" ${SECRET}}}`)).text).not.toContain(SECRET);
  });
});

describe.concurrent('migrating', () => {
  async function fleet(...states: string[]) {
    const tickets = await bench.define(ticket);
    for (const [index, state] of states.entries()) await tickets.create({ id: `t${index}`, state });
    await bench.client.define(tickets.name, renamedTicket);
    const versions = async () => (await all(tickets.list())).map(({ machineVersion }) => machineVersion);
    const post = (body: object) => bench.service.post(`/api/machines/${tickets.name}/migrations`, body);
    return { tickets, versions, post };
  }
  const states = { waiting: 'pending' };

  test('a dry run reports, and a stranded instance stops all of them', async () => {
    const { tickets, versions } = await fleet('open', 'waiting');
    expect(await tickets.migrate({ dryRun: true })).toMatchObject({
      moves: [{ fromVersion: 1, from: 'open', to: 'open', count: 1 }],
      stranded: [{ id: 't1', state: 'waiting' }],
      unmapped: ['waiting'],
    });
    expect(await tickets.migrate({ states, dryRun: true })).toMatchObject({ strandedCount: 0, migrated: 0 });
    await expect(tickets.migrate()).rejects.toMatchObject({ status: 409, code: 'would-strand' });
    expect(await versions()).toEqual([1, 1]);
  });

  test('it goes a page at a time, a page may be repeated, and it can be undone', async () => {
    const { tickets, versions, post } = await fleet('open', 'waiting', 'waiting');
    const { body: first } = await post({ states, limit: 2 });
    expect(await versions()).toEqual([2, 2, 1]);
    const next = { states, limit: 2, cursor: first.cursor };
    expect((await post(next)).body).toMatchObject({ migrated: 1, cursor: null });
    expect((await post(next)).body).toMatchObject({ migrated: 0, cursor: null });
    expect((await tickets.migrate({ from: 2, to: 1, states: { pending: 'waiting' } })).migrated).toBe(3);
    expect(await versions()).toEqual([1, 1, 1]);
  });

  test('an instance that enters an unmapped state after the check stays whole on its version', async () => {
    const { tickets, post } = await fleet('open', 'open');
    const { cursor } = (await post({ limit: 1 })).body;
    await tickets.send('t1', 'ask');
    expect((await post({ cursor })).body).toMatchObject({
      migrated: 0,
      failed: [{ id: 't1', state: 'waiting' }],
    });
    expect((await tickets.send('t1', 'answer')).machineVersion).toBe(1);
  });

  test('a kept deadline fires on the new version', async () => {
    const tickets = await bench.define(JSON.stringify(ticket).replace('1h', '2s'));
    await bench.client.define(tickets.name, renamedTicket);
    await tickets.create({ id: 'one', state: 'waiting', machineVersion: 1 });
    await tickets.migrate({ states });
    expect((await tickets.waitFor('one', 'closed')).machineVersion).toBe(2);
  });

  test('a bad plan is refused by name', async () => {
    const { post, versions } = await fleet('open');
    expect((await post({ states: { wating: 'pendng' } })).body.detail).toMatch(
      /did you mean "waiting".*did you mean "pending"/,
    );
    expect((await post({ to: 9 })).status).toBe(404);
    for (const body of [
      { from: 2 },
      { cursor: 'move.x' },
      { cursor: 'x' },
      { dry_run: true },
      { dryRun: 'true' },
    ])
      expect((await post(body)).status).toBe(400);
    expect(await versions()).toEqual([1]);
  });
});

describe.concurrent('sending to every match', () => {
  test('needs a filter, has a dry run, and reaches only matches', async () => {
    const tickets = await bench.define(ticket);
    for (const [id, team] of [
      ['a', 'red'],
      ['b', 'blue'],
    ])
      await tickets.create({ id, data: { team } });
    for (const query of ['', '?state=', '?state=,', '?stat=open', '?label=,'])
      expect(
        (await bench.service.post(`/api/machines/${tickets.name}/events${query}`, { event: 'close' })).status,
      ).toBe(400);

    const red = { labels: { team: 'red' } };
    const closed = [{ id: 'a', outcome: 'accepted', state: 'closed' }];
    expect(await tickets.sendAll('close', { ...red, dryRun: true })).toEqual([{ ...closed[0], etag: '1' }]);
    expect(await tickets.sendAll('close', { longerThan: '1h' })).toEqual([]);
    expect(await tickets.sendAll('close', { ...red, longerThan: 0 })).toEqual(closed);
    expect((await tickets.counts()).counts).toMatchObject({ open: 1, closed: 1 });
  });

  test('matches a label that holds a comma', async () => {
    const tickets = await bench.define({ ...ticket, labels: ['team', 'other'] });
    await tickets.create({ id: 'a', data: { team: 'red, west' } });
    await tickets.create({ id: 'b', data: { team: 'red' } });
    const matching = async (label: string) =>
      (
        await bench.service.get(`/api/machines/${tickets.name}/instances?label=${encodeURIComponent(label)}`)
      ).body.items.map(({ id }) => id);
    expect(await matching('team=red, west')).toEqual(['a']);
    expect(await matching('team=red,')).toEqual(['b']);
    expect(await matching('team=red, other=west')).toEqual([]);
  });

  test('refuses an empty filter or key, which the service would take for none', async () => {
    const tickets = await bench.define(ticket);
    await tickets.create({ id: 'one' });
    for (const empty of [{ state: [] }, { state: ' ' }, { parent: '' }, { idempotencyKey: '' }])
      await expect(tickets.sendAll('close', { longerThan: 0, ...empty })).rejects.toThrow(/is empty/);
    await expect(tickets.send('one', 'close', { idempotencyKey: ' ' })).rejects.toThrow(/is empty/);
    expect((await tickets.get('one')).state).toBe('open');
  });

  test('covers many pages, and a repeat under the same key has no effect', async () => {
    const tickets = await bench.define(ticket);
    await Promise.all(idsUpTo(210).map((id) => tickets.create({ id })));
    for (const _ of [1, 2])
      expect(await tickets.sendAll('note', { state: 'open', idempotencyKey: 'once' })).toHaveLength(210);
    expect(new Set((await all(tickets.list())).map(({ version }) => version))).toEqual(new Set([2]));
  });

  test('is no way to send an internal event', async () => {
    const tickets = await bench.define({ ...ticket, events: { close: { internal: true } } });
    await tickets.create();
    for (const dryRun of [true, false])
      expect(await tickets.sendAll('close', { all: true, dryRun })).toMatchObject([
        { outcome: 'refused', code: 'internal-event' },
      ]);
  });
});
