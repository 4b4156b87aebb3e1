import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'libsql';
import pLimit from 'p-limit';
import { afterAll, expect, test } from 'vitest';
import { unpackDetails } from '../../../src/runtime/change-details.js';
import { CLI, cleanEnvironment, temporaryFolder } from '../../support/host/process.js';
import { useService } from '../../support/machines/bench.js';
import { runCli } from '../../support/machines/cli.js';
import { all, caller, idsUpTo, ticket } from '../../support/machines/samples.js';
import { eventually } from '../../support/service.js';

const bench = useService({
  env: { STATEHOUSE_RETENTION_SCHEDULE: '* * * * * *', STATEHOUSE_LOG_LEVEL: 'warn' },
});
const state = temporaryFolder();
afterAll(() => rmSync(state, { recursive: true }));

const env = () => ({ STATEHOUSE_URL: bench.service.url, XDG_STATE_HOME: state });
const cli = (line: string) => runCli(line.split(' '), { env: env() });
const FLEET = 1200;

async function fleetOf(definition: object, size: number) {
  const machine = await bench.define(definition);
  const limit = pLimit(40);
  await Promise.all(idsUpTo(size).map((id) => limit(() => machine.create({ id }))));
  return machine;
}

test('a bulk action that is killed halfway, along with the service, is repeated as it was typed', async () => {
  const counters = await fleetOf(
    {
      initial: 'a',
      data: { n: 0 },
      states: { a: {} },
      transitions: [{ from: 'a', event: 'add', to: 'a', set: { n: 'data.n + 1' } }],
    },
    FLEET,
  );
  async function cutOff(line: string) {
    const { cursor } = (await bench.service.get('/api/feed?cursor=now')).body;
    const child = spawn(process.execPath, [CLI, ...line.split(' ')], {
      env: cleanEnvironment(env()),
      stdio: 'ignore',
    });
    await bench.service.get(`/api/feed?cursor=${cursor}&timeout=60`);
    child.kill('SIGKILL');
    await Promise.all([once(child, 'close'), bench.service.kill()]);
    await bench.service.restart();
  }
  const values = async () => new Set((await all<any>(counters.list())).map(({ data }) => data.n));

  const send = `send ${counters.name} add --all`;
  await cutOff(send);
  expect(await values()).toEqual(new Set([0, 1]));
  const similar = await cli(`send ${counters.name} add --state a`);
  expect(similar).toMatchObject({
    code: 4,
    stderr: expect.stringContaining('To leave out the instances that it reached'),
  });
  expect(await cli(send)).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/\d+ accepted earlier/),
    stderr: expect.stringContaining('unfinished run'),
  });
  expect(await values()).toEqual(new Set([1]));
  // Once it has finished, the same command is a new one.
  expect((await cli(send)).stderr).not.toContain('unfinished');
  expect(await values()).toEqual(new Set([2]));

  const remove = `delete ${counters.name} --all --yes`;
  await cutOff(remove);
  expect((await counters.counts()).total).toBeGreaterThan(0);
  expect((await cli(remove)).code).toBe(0);
  expect((await counters.counts()).total).toBe(0);
});

test('a deletion by filter says how many and where, and waits for a yes', async () => {
  const { name } = await fleetOf(ticket, 3);
  expect(await cli(`delete ${name} --state open`)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining(`3 instances of ${name} at ${bench.service.url}`),
  });
  expect((await cli(`delete ${name}`)).code).toBe(2);
  expect((await cli(`delete ${name} --label tem=red`)).stderr).toContain('which has "team"');
  expect((await cli(`delete ${name} t0 --state open`)).code).toBe(2);
  expect((await cli(`delete ${name} t0 --dry-run`)).stdout).toContain('nothing was changed');
  expect((await cli(`list ${name} --state open --count`)).stdout).toBe('3\n');
  expect((await cli(`delete ${name} t0 t1 absent`)).code).toBe(8);
  expect((await cli(`list ${name} --count`)).stdout).toBe('1\n');
});

test('an operator finds a cause, pauses, moves, retries and resumes from the command line', async () => {
  let isUp = false;
  const endpoint = bench.endpoints.add(({ body }) =>
    isUp
      ? { body: { event: 'accept', data: { ref: 'r-9' } } }
      : { status: 503, body: `No van for ${body.id}` },
  );
  const definition = caller(endpoint.url, { retry: { delay: '10ms' } });
  const machine = await fleetOf({ ...definition, transitions: definition.transitions.slice(0, 2) }, 3);
  const { name } = machine;
  await eventually(async () =>
    expect((await all(machine.list())).map(({ hook }) => hook?.attempt)).toEqual([6, 6, 6]),
  );
  expect((await cli(`problems ${name}`)).stdout).toMatch(/ 3 .* answered 503.*\n3 instances with a problem/);
  expect((await cli(`get ${name} t0`)).stdout).toMatch(/next try in .*, with no limit/);
  expect((await cli(`list ${name} --counts`)).stdout).toMatch(/calling +3 +3/);

  for (const which of ['t0', 't0 t1', '--problem'])
    expect(await cli(`delete ${name} ${which}`)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('problem'),
    });
  expect((await cli(`pause ${name}`)).stdout).toContain('are paused');
  expect((await cli(`move ${name} t0 no --reason Declined`)).stdout).toMatch(/state +no/);
  isUp = true;
  expect((await cli(`retry ${name} --all`)).stdout).toContain('2 matches: 2 accepted');
  await eventually(async () => expect((await cli(`get ${name} t1`)).stdout).toContain('paused'));
  expect((await cli(`resume ${name}`)).code).toBe(0);
  await Promise.all(['t1', 't2'].map((id) => machine.waitFor(id, 'yes')));
  expect((await cli(`history ${name} t1`)).stdout).toMatch(
    /answer: \{"ref":"r-9"\}\n +ref: \(none\) -> "r-9"\n$/,
  );
});

test("finished instances go when the newest version's retention is over, but not with a problem", async () => {
  const broken = bench.endpoints.add(() => ({ status: 400 }));
  const definition = {
    initial: 'open',
    states: { open: {}, closed: { terminal: true }, filed: { terminal: true, hook: 'file' } },
    transitions: [
      { from: 'open', event: 'close', to: 'closed' },
      { from: 'open', event: 'file', to: 'filed' },
    ],
    hooks: { file: { url: broken.url, method: 'POST' } },
  };
  const [short, long] = await Promise.all([
    fleetOf(definition, 3),
    fleetOf({ ...definition, retention: '1ms' }, 1),
  ]);
  await bench.client.define(long.name, { ...definition, retention: '30d' });
  await Promise.all([long.send('t0', 'close'), short.send('t1', 'file')]);
  await short.send('t2', 'close');
  await short.waitFor('t1', 'filed');
  const { warnings } = await bench.client.define(short.name, { ...definition, retention: '1ms' });
  expect(warnings).toContainEqual(expect.objectContaining({ code: 'retention' }));
  await eventually(async () =>
    expect((await all(short.list())).map(({ id }) => id).sort()).toEqual(['t0', 't1']),
  );
  expect((await long.counts()).total).toBe(1);
  const { items } = (await bench.service.get(`/api/feed?cursor=oldest&machine=${short.name}&id=t2`)).body;
  expect(items.at(-1)).toMatchObject({ event: 'delete', by: 'retention' });
});

test("a deleted instance's history rows stay, and no key is left that opens their details", async () => {
  const tickets = await bench.define(ticket);
  await tickets.create({ id: 'one', data: { customer: 'Ingrid Example' } });
  const read = (table: string) => {
    const db = new Sqlite(join((bench.service as any).data, 'statehouse.db'), { readonly: true });
    const rows = db.prepare(`SELECT json FROM ${table} WHERE machine = ?`).all(tickets.name);
    db.close();
    return rows.map(({ json }: any) => JSON.parse(json));
  };
  const [{ body }] = read('instances');
  expect(unpackDetails(read('history')[0], body.instance)?.changes).toEqual([
    { field: 'customer', to: 'Ingrid Example' },
  ]);
  await tickets.delete('one');
  expect(read('history')).toHaveLength(2);
  const left = JSON.stringify(['instances', 'history', 'verdicts'].map(read));
  for (const text of ['Ingrid', body.instance.answerKey]) expect(left).not.toContain(text);
});
