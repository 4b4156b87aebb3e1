import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { eventually } from '../../support/service.js';
import { APPS, type Cluster, masterOf, startCluster, waitForFile } from '../../support/yarn/cluster.js';

const TOKEN = 'the-token-of-the-worker';
const MB = 2 ** 20;

let cluster: Cluster;
let worker: Awaited<ReturnType<Cluster['startWorker']>>;
beforeAll(async () => {
  const STATEHOUSE_CREDENTIALS = `ada:operator:ada-secret,node:worker:${TOKEN}`;
  cluster = await startCluster({ env: { STATEHOUSE_CREDENTIALS }, token: 'ada-secret' });
  const JAVA_HOME = join(cluster.folder(), 'a jdk');
  mkdirSync(join(JAVA_HOME, 'bin'), { recursive: true });
  writeFileSync(join(JAVA_HOME, 'bin/java'), '#!/bin/sh\nprintf "[%s]" "$@" "$CLASSPATH"', { mode: 0o755 });
  worker = await cluster.startWorker({ cores: 8, memory: 8192, env: { JAVA_HOME, STATEHOUSE_TOKEN: TOKEN } });
});
afterAll(() => cluster?.stop());

async function run(command: string, launch = {}) {
  const id = await cluster.submitApp(command, { 'max-app-attempts': 1 }, launch);
  const app = await cluster.ended(id);
  return { ...(await cluster.instance('nm-container', masterOf(id))).data, ...app };
}
const logsOf = (app: string) => join(worker.folder, 'logs', app, masterOf(app));

describe.concurrent("Hadoop's placeholders", () => {
  test('are filled in, in the command and in variables', async () => {
    const entry = [
      { key: 'CLASSPATH', value: '{{CLASSPATH}}<CPS>{{PWD}}/*' },
      { key: 'OPTS', value: '-a -b' },
    ];
    const command = '{{JAVA_HOME}}/bin/java {{OPTS}} -cp {{PWD}}<CPS>app.jar 1><LOG_DIR>/AppMaster.stdout';
    const { id, stdout } = await run(command, { environment: { entry } });
    const cwd = join(worker.folder, 'apps', id, masterOf(id), 'work');
    expect(stdout).toBe(`[-a][-b][-cp][${cwd}:app.jar][:${cwd}/*]`);
  });

  test.each([
    ['{{SPARK_HOME}}/bin/run', /\{\{SPARK_HOME\}\}, but SPARK_HOME is set neither/],
    ['{{JAVA_HOME}}/bin/jaba 2><LOG_DIR>/AppMaster.stderr', /127.*jaba: not found/s],
  ])('%s fails with its cause', async (command, cause) => {
    expect(await run(command)).toMatchObject({
      finalStatus: 'FAILED',
      diagnostics: expect.stringMatching(cause),
    });
  });
});

test('600 MB of logs are cut to their start and their end, as they grow, and go with the application', async () => {
  const [printed, gate] = [join(cluster.folder(), 'printed'), join(cluster.folder(), 'gate')];
  const flood = (megabytes: number) => `{ echo first; yes | head -c ${megabytes * MB}; echo last; }`;
  const command = `echo short >&2; ${flood(500)}; ${flood(100)} ><LOG_DIR>/own; touch ${printed}; ${waitForFile(gate)}`;
  const app = await cluster.submitApp(command);
  const total = (sizeOf: (path: string) => number) =>
    readdirSync(logsOf(app)).reduce((sum, name) => sum + sizeOf(join(logsOf(app), name)), 0);
  await eventually(() => {
    expect(existsSync(printed)).toBe(true);
    expect(total((path) => statSync(path).blocks * 512)).toBeLessThan(33 * MB);
  });
  writeFileSync(gate, '');
  expect((await cluster.ended(app)).finalStatus).toBe('SUCCEEDED');
  expect(total((path) => statSync(path).size)).toBeLessThanOrEqual(32 * MB);
  const shapeOf = (name: string) => readFileSync(join(logsOf(app), name), 'latin1').replace(/[y\n]+/g, ' ');
  for (const name of ['stdout', 'own'])
    expect(shapeOf(name)).toMatch(/^first \[\d+ b tes are left out[^\]]*\] last $/);
  expect(shapeOf('stderr')).toBe('short ');

  expect((await cluster.request('DELETE', `${APPS}/${app}`)).status).toBe(204);
  await eventually(() => expect(existsSync(join(worker.folder, 'logs', app))).toBe(false));
});

describe.concurrent("the worker's credential", () => {
  const environ = () => `/proc/${worker.child.pid}/environ`;

  test('is in /proc, but not for a command', async () => {
    expect(readFileSync(environ(), 'latin1')).toContain(TOKEN);
    const { stdout, stderr } = await run(`env; cat ${environ()}; head -c 1 /proc/${worker.child.pid}/mem`);
    expect(stdout).not.toContain(TOKEN);
    expect(stderr).toMatch(/environ: Permission denied.*mem.*Permission denied/s);
  });

  test('nor for a task, a resource or a link among the logs', async () => {
    const folder = cluster.folder();
    writeFileSync(join(folder, 'in'), 'a\n');
    const job = {
      input: join(folder, 'in'),
      output: join(folder, 'out'),
      mapper: `cat ${environ()}`,
      taskAttempts: 1,
    };
    const resource = {
      'local-resources': { entry: { key: 'e', value: { resource: 'file:///proc/self/environ' } } },
    };
    expect(
      await Promise.all([
        cluster.submitJob(job).then(cluster.ended),
        run('cat e', resource),
        run('ln -sf /proc/self/environ "$LOG_DIRS/stdout"'),
      ]),
    ).toMatchObject([
      { diagnostics: expect.stringContaining('Permission denied') },
      { diagnostics: expect.stringContaining('under /proc') },
      { finalStatus: 'SUCCEEDED', stdout: '' },
    ]);
  });

  test("nor through Node's debugger", async () => {
    worker.child.kill('SIGUSR1');
    await run('true');
    expect(worker.output.stderr).not.toMatch(/debugger|inspector/i);
  });

  test.skipIf(process.getuid?.() !== 0)('nor when the worker is not root', async () => {
    const script = `
      import { isolation } from '${new URL('../../../dist/src/products/yarn/worker/isolation.js', import.meta.url)}';
      process.setgid(65534);
      process.setuid(65534);
      console.log((await isolation()).join(' '));`;
    const words = String(
      execFileSync(process.execPath, ['--input-type=module', '--eval', script], { cwd: '/' }),
    ).trim();
    const parent = spawn(
      'sh',
      ['-c', `grep -c TOKEN /proc/$$/environ; ${words} cat /proc/$$/environ 2>&1; :`],
      {
        uid: 65534,
        gid: 65534,
        env: { TOKEN },
        cwd: '/',
      },
    );
    const [printed] = await Promise.all([parent.stdout.toArray(), once(parent, 'close')]);
    expect(printed.join('')).toMatch(/^1\ncat: \S+ Permission denied\n$/);
  });
});
