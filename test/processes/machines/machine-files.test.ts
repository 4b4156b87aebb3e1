import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { describe, expect, type TestContext, test } from 'vitest';
import { stringify } from 'yaml';
import { createClient } from '../../../src/client/index.js';
import { CLI, spawnHost, temporaryFolder } from '../../support/host/process.js';
import { folderForTest, serviceForTest } from '../../support/host/service.js';
import { runCli } from '../../support/machines/cli.js';
import { SECRET, startEndpoints } from '../../support/machines/endpoint.js';
import { renamedTicket, ticket } from '../../support/machines/samples.js';
import { startService } from '../../support/service.js';

/** Outside the repository, so that neither statehouse nor zod is installed there. An empty package.json acts as none. */
function folderWith({ onTestFinished }: TestContext, files: Record<string, string>): string {
  const folder = temporaryFolder();
  onTestFinished(() => rmSync(folder, { recursive: true }));
  for (const [name, contents] of Object.entries({ 'package.json': '{}', ...files })) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), contents);
  }
  return folder;
}

const definition = (name: string, extra = '') =>
  `defineMachine({ name: '${name}', ${extra} initial: 'a', states: { a: { stable: true }, b: { terminal: true } }, transitions: [{ from: 'a', event: 'go', to: 'b' }] })`;
const IMPORTS = "import { defineMachine } from 'statehouse';\nimport { z } from 'zod';\n";

describe.concurrent('--machines', () => {
  test('loads modules from any kind of folder, and their webhooks call', async (context) => {
    const endpoints = await startEndpoints();
    context.onTestFinished(() => endpoints.close());
    const { url, calls } = endpoints.add();
    const files = {
      'plain/typed.ts': `${IMPORTS}import { size } from './part.js';\nexport default [${definition('typed', 'data: z.object({ size }),')}];`,
      'plain/untyped.js': `${IMPORTS}export const one = ${definition('untyped')};`,
      'common/typed.ts': `${IMPORTS}const ready: number = await 1;\nexport const one = ${definition('common-typed')};`,
      'common/untyped.js': `${IMPORTS}export const one = ${definition('common-untyped')};`,
      'with space #1/calls.mts': `import { defineMachine, webhook } from 'statehouse';
        export const calls = defineMachine({ name: 'calls', secrets: ['token'],
          present: (data) => (data.isHidden ? null : data), initial: 'a', states: { a: { hook: 'call' }, b: {} },
          transitions: [{ from: 'a', event: 'go', to: 'b' }],
          hooks: { call: webhook({ url: ({ data }) => String(data.url), secret: { env: 'KEY' }, onSuccess: 'go' }) } });`,
      'stored.json': JSON.stringify(ticket),
    };
    const folder = folderWith(context, {
      ...files,
      'plain/part.ts':
        "import { z } from 'statehouse';\nexport const size: z.ZodType = z.number().default(3);",
      'common/package.json': '{"type": "commonjs"}',
    });
    const STATEHOUSE_MACHINES = Object.keys(files)
      .map((file) => join(folder, file))
      .join(delimiter);
    const service = await startService({ env: { STATEHOUSE_MACHINES, KEY: SECRET } });
    context.onTestFinished(() => service.stop());
    const client = createClient({ url: service.url });

    expect((await client.machine('typed').create()).data).toEqual({ size: 3 });
    for (const name of ['untyped', 'common-typed', 'common-untyped'])
      expect((await client.machine(name).create()).state).toBe('a');
    expect((await client.machine('stored').create()).state).toBe('open');
    await client.machine('calls').create({ id: 'one', data: { url, token: 'a secret token' } });
    await client.machine('calls').waitFor('one', 'b');
    await client.machine('calls').create({ id: 'two', data: { url, isHidden: true } });
    await client.machine('calls').waitFor('two', 'b');
    expect(calls).toMatchObject([
      { signed: true, body: { data: { token: '******' } } },
      { body: { data: null } },
    ]);
  });

  test('an edited YAML file is a new version, and code can take over from it', async (context) => {
    const folder = folderWith(context, {
      'ticket.yaml': stringify(ticket),
      'first.mjs': `${IMPORTS}export default ${definition('ticket')};`,
      'third.mjs': `${IMPORTS}export default ${definition('ticket', 'version: 3,')};`,
      'fourth.mjs': `${IMPORTS}export default ${definition('ticket', 'version: 4,')};`,
    });
    const using = (file: string) => ({ STATEHOUSE_MACHINES: join(folder, file) });
    const service = await startService({ env: using('ticket.yaml') });
    context.onTestFinished(() => service.stop());
    const client = createClient({ url: service.url });
    const tickets = client.machine('ticket');
    await tickets.create({ id: 'old' });
    await expect(client.define('ticket', renamedTicket)).rejects.toMatchObject({ status: 409 });

    writeFileSync(join(folder, 'ticket.yaml'), stringify(renamedTicket));
    await service.restart();
    expect((await tickets.definition()).version).toBe(2);
    expect((await tickets.send('old', 'ask')).state).toBe('waiting');

    await expect(service.restart(using('first.mjs'))).rejects.toThrow(/"version: 3" to take over/);
    await service.restart(using('third.mjs'));
    expect((await tickets.migrate({ states: { waiting: 'a' } })).migrated).toBe(1);
    expect((await tickets.send('old', 'go')).state).toBe('b');

    // An instance whose version is gone does not keep an event from the others.
    await service.restart(using('fourth.mjs'));
    await tickets.create({ id: 'new' });
    for (const dryRun of [true, false])
      expect(await tickets.sendAll('go', { all: true, dryRun })).toMatchObject([
        { id: 'old', outcome: 'refused', code: 'machine-not-loaded' },
        { id: 'new', outcome: 'accepted' },
      ]);
  });

  test('a file that cannot run stops the service, and the message says why', async (context) => {
    const cwd = folderWith(context, {
      'approval.ts': readFileSync('examples/approval/approval.ts', 'utf8'),
      'empty.ts': 'export const answer = 42;',
      'cut.ts': 'export const = ;',
      'required.cjs': "require('statehouse');",
    });
    const causes = {
      'approval.ts':
        /approval.ts:\d+:7: error: hooks.screen.secret: needs the environment variable WEBHOOK_SECRET/,
      'empty.ts': /exports no machine/,
      'cut.ts': /cut.ts:1:13/,
      'required.cjs': /npm install/,
    };
    for (const [file, cause] of Object.entries(causes)) {
      const { code, stderr } = await runCli(['serve', '--port', '0', '--machines', file], {
        cwd,
        env: { WEBHOOK_SECRET: '' },
      });
      expect([code > 0, stderr]).toEqual([true, expect.stringMatching(cause)]);
    }
  });
});

test("one call runs a machine in a user's own function app", async (context) => {
  const host = spawnHost([
    CLI,
    'serve',
    '--port',
    '0',
    '--data',
    folderWith(context, {}),
    '--app',
    'test/support/machines/own-app.mjs',
  ]);
  try {
    const url = await host.ready;
    const doors = createClient({ url }).machine('door');
    await doors.create({ id: 'front' });
    expect((await doors.waitFor('front', 'closed')).data).toEqual({ closedBy: 'a hook' });
  } finally {
    await host.end('SIGKILL');
  }
});

test('the start logs a file whose events could change any field before, and now cannot', async () => {
  const file = join(folderForTest(), 'ticket.json');
  writeFileSync(file, JSON.stringify({ ...ticket, events: { note: { accepts: '*' } } }));
  const service = await serviceForTest({ machines: file });
  writeFileSync(file, JSON.stringify(ticket));
  expect(service.logs()).not.toContain('may only add fields');
  await service.restart();
  expect(service.logs()).toMatch(/may only add fields.*ticket\.json.*"events":\["note"\]/);
});
