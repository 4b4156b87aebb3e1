import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, describe, expect, test } from 'vitest';
import { stringify } from 'yaml';
import { temporaryFolder } from '../../support/host/process.js';
import { useService } from '../../support/machines/bench.js';
import { runCli } from '../../support/machines/cli.js';
import { caller, renamedTicket, ticket } from '../../support/machines/samples.js';
import { eventually } from '../../support/service.js';

const bench = useService();
const cwd = temporaryFolder();
afterAll(() => rmSync(cwd, { recursive: true }));

const cli = (line: string, env = {}, input?: string) =>
  runCli(line.split(' '), { cwd, input, env: { STATEHOUSE_URL: bench.service.url, ...env } });
const save = (name: string, contents: string | Buffer) => writeFileSync(join(cwd, name), contents);

describe.concurrent('statehouse', () => {
  test('takes an instance from definition to deletion', async () => {
    save('ticket.yaml', Buffer.from(`\uFEFF${stringify(ticket).replaceAll('\n', '\r\n')}`, 'utf16le'));
    expect((await cli('define ticket.yaml')).stdout).toBe('Defined ticket, version 1.\n');
    expect(
      (await cli('create ticket one --data @- --set size=3 --json', {}, '{"team":"red"}')).json.data,
    ).toEqual({ team: 'red', size: 3 });
    expect((await cli('send ticket one ask')).stdout).toMatch(
      /state +waiting.*\ndeadline .*\(in (1h|5\dm\d*s?)\)\nallowed +answer, expire, close, note/,
    );
    expect((await cli('list ticket --state waiting --label team=red')).stdout).toMatch(
      /^ID +STATE .*\none +waiting .* team=red\n$/,
    );
    expect((await cli('history ticket one')).stdout).toMatch(/ask +open -> waiting +local\n$/);
    expect(
      (await cli('watch ticket --cursor oldest --no-follow --json')).stdout
        .trim()
        .split('\n')
        .map((line) => JSON.parse(line).event),
    ).toEqual(['create', 'ask']);
    expect((await cli('define - --json', {}, (await cli('get ticket')).stdout)).json.changed).toBe(false);
    expect((await cli('delete ticket one')).code).toBe(0);
    expect((await cli('undefine ticket')).code).toBe(0);
  });

  test('has an exit code for each kind of failure', async () => {
    const tickets = await bench.define(ticket);
    await tickets.create({ id: 'one' });
    const { name } = tickets;
    const failures = [
      [`create ${name} --data {amount:1}`, 2, /must be a JSON object/],
      [`send ${name} close`, 2, /an id and an event/],
      [`send ${name} one ask --wait wating`, 2, /"wating" is not a state/],
      [`send ${name} one ask --timeout 1s`, 2, /goes with --wait/],
      [`send ${name} ask --label team=red --label team=blue`, 2, /"team" twice/],
      [`subscriptions set everything ${bench.endpoints.origin} --machine=`, 1, /Give it a value/],
      [`delete ${name} ..`, 2, /not a valid id/],
      [`get ${name} two`, 3, /no instance "two"/],
      [`send ${name} one answer`, 4, /allows "ask"/],
      [`get ${name} one --wait closed --timeout 10ms`, 7, /still in "open"/],
      [`send ${name} answer --all`, 8, /one +refused/],
      [`send ${name} one close --wait waiting`, 4, /has ended in "closed"/],
    ] as const;
    for (const [line, code, message] of failures) {
      const ran = await cli(line);
      expect([line, ran.code, ran.stderr + ran.stdout]).toEqual([line, code, expect.stringMatching(message)]);
    }
  });

  test("an error that quotes users' text cannot steer the terminal", async () => {
    save('escape.json', JSON.stringify({ ...ticket, states: { ...ticket.states, '\x1b[2J': {} } }));
    const { stderr } = await cli('define escape.json');
    expect(stderr).toMatch(/is not valid:\nescape.json:1:\d+: error: states.\\u001b\[2J: /);
  });

  test('says so when the address answers for something else, or hangs up', async () => {
    expect(await cli('list', { STATEHOUSE_URL: bench.endpoints.origin })).toMatchObject({
      stderr: expect.stringMatching(/not as Statehouse does/),
    });
    const notTls = bench.endpoints.origin.replace('http', 'https');
    expect(await cli('list', { STATEHOUSE_URL: notTls })).toMatchObject({
      code: 6,
      stderr: expect.stringMatching(/Cannot reach/),
    });
  });

  test('migrate explains a refusal, and then moves the instances', async () => {
    const tickets = await bench.define(ticket);
    await tickets.create({ id: 'one', state: 'waiting' });
    await bench.client.define(tickets.name, renamedTicket);
    expect(await cli(`migrate ${tickets.name}`)).toMatchObject({
      code: 4,
      stdout: expect.stringMatching(/no place for: waiting/),
    });
    expect((await cli(`migrate ${tickets.name} --map waiting=pending --dry-run`)).stdout).toMatch(
      /1 +waiting +pending +1\n1 instance can move/,
    );
    expect((await cli(`migrate ${tickets.name} --map waiting=pending --json`)).json.migrated).toBe(1);
    expect((await cli(`list ${tickets.name} --counts`)).stdout).toMatch(/pending +1\n/);
  });

  test('check and graph need no service, and give places in YAML and TypeScript', async () => {
    save(
      'loose.yaml',
      'initial: a\nstates:\n  a: { stable: true }\n  b:\ntransitions:\n  - { from: a, event: go, to: b }\n',
    );
    save(
      'wrong.ts',
      readFileSync('examples/approval/approval.ts', 'utf8').replace(
        "initial: 'screening'",
        "initial: 'x' as any",
      ),
    );
    const warning = 'loose.yaml:4:3: warning: states.b: nothing leaves "b", and it is not marked terminal';
    expect(await cli('check loose.yaml')).toMatchObject({
      code: 0,
      stdout: `${warning}\nChecked 1 file: 0 errors, 1 warning.\n`,
    });
    expect((await cli('check loose.yaml --strict')).code).toBe(2);
    const { code, json } = await cli('check wrong.ts absent.json --json');
    expect([code, json.findings]).toMatchObject([
      2,
      [{ file: 'wrong.ts', line: 11, column: 3 }, { message: expect.stringMatching(/no such file/) }],
    ]);
    await cli('graph loose.yaml --out loose.svg --format SVG');
    expect(readFileSync(join(cwd, 'loose.svg'), 'utf8')).toMatch(/<svg[\s\S]*>go</);
  });

  test('define fills in variables, and a subscription gets a secret once', async () => {
    const { url, received } = bench.endpoints.add();
    save('calls.json', JSON.stringify(caller(url, { secret: ['$', '{KEY}'].join('') }), undefined, 1));
    expect(await cli('define calls.json')).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(/calls.json:\d+:4: error: .* variable KEY/),
    });
    expect((await cli('define calls.json', { KEY: (await cli('secret')).stdout })).code).toBe(0);

    const set = `subscriptions set audit ${url} --machine calls --json`;
    expect((await cli(set)).json.secret).toMatch(/^whsec_/);
    expect((await cli(set)).json.secret).toBe('******');
    await bench.client.machine('calls').create({ id: 'one' });
    await eventually(() =>
      expect(
        received()
          .map(({ type }) => type)
          .sort(),
      ).toEqual(['statehouse.hook', 'statehouse.instance.created']),
    );
    expect((await cli('subscriptions pause audit')).stdout).toMatch(/audit +paused/);
  });
});
