import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { eventually } from '../../support/service.js';
import {
  type Cluster,
  isAlive,
  JOBS,
  jobOf,
  launch,
  masterOf,
  pidsIn,
  readParts,
  startCluster,
  waitForFile,
} from '../../support/yarn/cluster.js';
import { EXAMPLE } from '../../support/yarn/word-count.js';

let cluster: Cluster;
let worker: Awaited<ReturnType<Cluster['startWorker']>>;
let files: string;
const hits = new Map<string, number>();
const server = createServer(({ url = '' }, response) => {
  hits.set(url, (hits.get(url) ?? 0) + 1);
  if (url.startsWith('/moved')) response.writeHead(302, { location: '/script' }).end();
  else if (url === '/missing' || (url === '/flaky' && hits.get(url) === 1)) response.writeHead(404).end();
  else response.end('#!/bin/sh\nsed s/^/via-script-/\n');
});

beforeAll(async () => {
  cluster = await startCluster();
  worker = await cluster.startWorker({ cores: 8, memory: 8192 });
  await new Promise<void>((resolve) => server.listen(0, '127.0.0.1', resolve));
  files = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
});
afterAll(async () => {
  server.close();
  await cluster?.stop();
});

function paths(text = 'b\na\nc\n') {
  const folder = cluster.folder();
  writeFileSync(join(folder, 'in'), text);
  return { input: join(folder, 'in'), output: join(folder, 'out') };
}
const runJob = async (job: object) => cluster.ended(await cluster.submitJob(job));
const failure = (diagnostics: RegExp) => ({
  finalStatus: 'FAILED',
  diagnostics: expect.stringMatching(diagnostics),
});
const submit = (...args: string[]) => cluster.cli(['submit', ...args]).ended;

describe.concurrent('jobs', () => {
  test('without reduces, each map writes its own part, in the order of the input', async () => {
    const job = { ...paths(), mapper: 'cat /dev/stdin >/dev/stdout; echo note >/dev/stderr', maps: 3 };
    expect(await runJob(job)).toMatchObject({ finalStatus: 'SUCCEEDED' });
    expect(readParts(job.output)).toEqual(['b\n', 'a\n', 'c\n']);
  });

  test('an empty input gives an empty output, and a mapper may stop reading', async () => {
    const empty = { ...paths(''), mapper: 'false' };
    const early = { ...paths('line\n'.repeat(500_000)), mapper: 'head -n 1', reducer: 'cat' };
    expect(await Promise.all([empty, early].map(runJob))).toMatchObject([
      { finalStatus: 'SUCCEEDED' },
      { finalStatus: 'SUCCEEDED' },
    ]);
    expect([readdirSync(empty.output), readParts(early.output)]).toEqual([['_SUCCESS'], ['line\n']]);
  });

  test('only the winning attempt of a reduce counts, for the output and for the counters', async () => {
    const reducer = 'echo "try $ATTEMPT"; echo reporter:counter:Mine,Runs,1 >&2; cat; [ $ATTEMPT = 2 ]';
    const job = { ...paths(), mapper: 'cat', reducer };
    const { id } = await runJob(job);
    expect(readParts(job.output)).toEqual(['try 2\na\nb\nc\n']);
    const url = `${JOBS}/${jobOf(id)}`;
    expect((await cluster.get(`${url}/counters`)).body.jobCounters.counterGroup).toContainEqual({
      counterGroupName: 'Mine',
      counter: [{ name: 'Runs', totalCounterValue: 1 }],
    });
    const [task] = (await cluster.get(`${url}/tasks?type=r`)).body.tasks.task;
    expect(task).toMatchObject({
      type: 'REDUCE',
      state: 'SUCCEEDED',
      successfulAttempt: expect.stringMatching(/_r_000000_1$/),
    });
    expect(
      (await cluster.get(`${url}/tasks/${task.id}/attempts`)).body.taskAttempts.taskAttempt,
    ).toMatchObject([
      { state: 'FAILED', diagnostics: expect.stringMatching(/exited with code 1/) },
      { state: 'SUCCEEDED', progress: 100 },
    ]);
  });

  test('a map that always fails ends the job after four attempts, unless it is tolerated', async () => {
    const mapper = 'cat; [ $mapreduce_task_partition != 1 ] || { echo "no good" >&2; exit 9; }';
    const [strict, lenient] = [
      { ...paths(), mapper, maps: 3 },
      { ...paths(), mapper, maps: 3, reduces: 1, taskAttempts: 1, mapFailuresPercent: 34 },
    ];
    const [failed, passed] = await Promise.all([strict, lenient].map(runJob));
    expect(failed).toMatchObject(failure(/_m_000001 failed 4 times.*code 9.*\nno good$/s));
    expect(await cluster.job(failed.id)).toMatchObject({ state: 'FAILED', failedMapAttempts: 4 });
    expect(existsSync(strict.output)).toBe(false);
    expect([passed.finalStatus, readParts(lenient.output)]).toEqual(['SUCCEEDED', ['b\nc\n']]);
  });

  test('a missing input and an existing output fail by name, and touch nothing', async () => {
    const [missing, taken] = [
      { ...paths(), input: join(cluster.root, 'nowhere'), mapper: 'cat' },
      { ...paths(), mapper: 'cat' },
    ];
    mkdirSync(taken.output);
    writeFileSync(join(taken.output, 'part-00000'), 'precious');
    expect(await Promise.all([missing, taken].map(runJob))).toMatchObject([
      failure(/The input \S+\/nowhere does not exist/),
      failure(/The output folder \S+\/out already exists/),
    ]);
    expect([existsSync(missing.output), readParts(taken.output)]).toEqual([false, ['precious']]);
  });

  test('a task that reports its status is seen to move', async () => {
    const gate = join(cluster.folder(), 'gate');
    const app = await cluster.submitJob({
      ...paths(),
      mapper: `echo 'reporter:status:half way' >&2; ${waitForFile(gate)}`,
    });
    const attempt = await eventually(async () => {
      const [running] = await cluster.instancesOf('mr-task-attempt', app);
      expect(running.data.status).toBe('half way');
      return running;
    });
    expect(Date.parse(attempt.deadline)).toBeGreaterThan(Date.parse(attempt.enteredAt) + 600_000);
    writeFileSync(gate, '');
    expect((await cluster.ended(app)).finalStatus).toBe('SUCCEEDED');
  });

  test('paths stay text', async () => {
    const folder = join(cluster.folder(), `$(touch x) 'é"; *`);
    mkdirSync(folder);
    writeFileSync(join(folder, '-a b'), 'x\n');
    const job = {
      input: folder,
      output: join(folder, 'new', '`out`'),
      mapper: 'printf "%s\\n" "$mapreduce_map_input_file"',
    };
    await runJob(job);
    expect(readFileSync(join(job.output, 'part-00000'), 'utf8')).toBe(`${folder}/-a b\n`);
  });

  test('a kill stops every task, and leaves no process and no output', async () => {
    const pids = join(cluster.folder(), 'pids');
    const job = { ...paths(), mapper: `sleep 600 & echo $$ $! >>${pids}; wait`, maps: 3, parallelism: 2 };
    const app = await cluster.submitJob(job);
    const processes = await pidsIn(pids, 4);
    expect(await submit('--kill', jobOf(app))).toMatchObject({
      code: 0,
      stderr: expect.stringMatching(/^KILLED/m),
    });
    expect(processes.filter(isAlive)).toEqual([]);
    expect(existsSync(job.output)).toBe(false);
    expect((await cluster.instancesOf('mr-task', app)).map(({ state }) => state)).toEqual([
      'KILLED',
      'KILLED',
    ]);
  });
});

describe.concurrent('resources and containers', () => {
  const withFile = (value: object) => ({ 'local-resources': { entry: { key: 'run', value } } });

  test('a node downloads a resource once for all the tasks of a job', async () => {
    const job = {
      ...paths(),
      mapper: './run',
      maps: 3,
      parallelism: 2,
      files: [{ name: 'run', url: `${files}/moved` }],
    };
    await runJob(job);
    expect(readParts(job.output).join('')).toBe('via-script-b\nvia-script-a\nvia-script-c\n');
    expect(hits.get('/moved')).toBe(1);
  });

  test('a public resource is kept for later applications, until its timestamp changes', async () => {
    const counts = [];
    for (const timestamp of [1, 1, 2]) {
      const app = await cluster.submitApp(
        './run',
        {},
        withFile({ resource: `${files}/kept`, visibility: 'PUBLIC', timestamp }),
      );
      expect((await cluster.ended(app)).finalStatus).toBe('SUCCEEDED');
      counts.push(hits.get('/kept'));
    }
    expect(counts).toEqual([1, 1, 2]);
  });

  test('a bad URL fails by name, and a failed download is tried afresh by the next attempt', async () => {
    const urls = [`${files}/missing`, `file://${cluster.root}/absent`, `${files}/flaky`];
    const apps = await Promise.all(
      urls.map((resource) => cluster.submitApp('./run', {}, withFile({ resource }))),
    );
    expect(await Promise.all(apps.map(cluster.ended))).toMatchObject([
      failure(/"run" could not be fetched from \S+\/missing: the server answered 404 Not Found/),
      failure(/\/absent: ENOENT/),
      { finalStatus: 'SUCCEEDED' },
    ]);
    expect((await cluster.instancesOf('nm-localized-resource', apps[2]!)).map(({ state }) => state)).toEqual([
      'FAILED',
      'LOCALIZED',
    ]);
  });

  test('a program that waits for all its children has none of ours', async () => {
    const app = await cluster.submitApp(`exec perl -e '1 while wait > 0'`);
    expect((await cluster.ended(app)).finalStatus).toBe('SUCCEEDED');
  });

  test('what a command leaves running ends with it, and its folder goes too', async () => {
    const pids = join(cluster.folder(), 'pids');
    // Perl moves the second process into a group of its own, as `timeout` would.
    const escapee = `perl -e 'setpgrp; open F, ">>${pids}"; print F "$$\\n"; close F; sleep 600' &`;
    const app = await cluster.submitApp(
      `sleep 600 & echo $! >${pids}; ${escapee} until [ $(wc -l <${pids}) = 2 ]; do sleep 0.1; done; pwd`,
    );
    expect((await cluster.ended(app)).finalStatus).toBe('SUCCEEDED');
    expect((await pidsIn(pids, 2)).filter(isAlive)).toEqual([]);
    expect((await cluster.instance('nm-container', masterOf(app))).data.stdout).toContain(
      join(worker.folder, 'apps', app, masterOf(app)),
    );
    await eventually(() => expect(existsSync(join(worker.folder, 'apps', app))).toBe(false));
  });
});

describe.concurrent('statehouse submit', () => {
  test('runs a program with its arguments as they are, with files and variables', async () => {
    const script = join(cluster.folder(), 'saved on windows.sh');
    writeFileSync(script, '\ufeff#!/bin/sh\r\nprintf "[%s]" "$GREETING" "$@"\r\necho\r\n');
    const args = ['--file', `${script}#show`, '--env', 'GREETING=a=b', '--', './show', "it's", '$HOME *', ''];
    expect(await submit(...args)).toMatchObject({ code: 0, stdout: "[a=b][it's][$HOME *][]\n" });
  });

  test('exits with 1 and the diagnostics when the work fails', async () => {
    const { code, stdout, stderr } = await submit(
      '--json',
      '--attempts',
      '1',
      'printf "\\033[2Jboom" >&2; exit 4',
    );
    expect([code, JSON.parse(stdout)]).toMatchObject([1, { state: 'FAILED', attempts: 1 }]);
    expect(stderr).toMatch(/failed once.*code 4.*\\u001b\[2Jboom/s);
  });

  test('can detach and follow later, with paths taken from where it runs', async () => {
    writeFileSync(join(cluster.root, 'words'), 'x\ny\nx\n');
    const id = (
      await submit(
        '--detach',
        '--input',
        'words',
        '--output',
        'counted',
        '--mapper',
        'cat',
        '--reducer',
        'uniq',
      )
    ).stdout.trim();
    expect(await submit('--follow', id)).toMatchObject({
      code: 0,
      stderr: expect.stringMatching(/SUCCEEDED: maps 1\/1, reduces 1\/1/),
    });
    expect(readParts(join(cluster.root, 'counted'))).toEqual(['x\ny\n']);
  });

  test.each([
    [[], /either a command, or/],
    [['--mapper', 'cat'], /needs --input, --output and --mapper/],
    [['--file', 'absent', 'true'], /absent is not a file/],
    [['--memory', '0', 'true'], /--memory: Too small/],
  ])('refuses %j', async (args, message) => {
    expect(await submit(...args)).toMatchObject({ code: 2, stderr: expect.stringMatching(message) });
  });
});

test('the example runs as its README says', async () => {
  await worker.end();
  const { code, stdout, stderr } = await launch('sh', [join(EXAMPLE, 'run.sh'), '1'], cluster.env).ended;
  expect(code, stderr).toBe(0);
  expect(stdout).toMatch(/All \d+ counts equal/);
});

test('a worker that is told to stop hands its work back, at no cost in attempts', async () => {
  const pids = join(cluster.folder(), 'pids');
  const first = await cluster.startWorker({ name: 'leaver' });
  const twin = await cluster.cli(['worker', '--name', 'leaver', '--folder', join(first.folder, '..')]).ended;
  expect(twin).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/A worker named leaver is running here/),
  });
  const app = await cluster.submitApp(`case $ATTEMPT in 1) echo $$ >${pids}; sleep 600;; 2) exit 1;; esac`);
  const processes = await pidsIn(pids, 1);
  expect((await first.end('SIGTERM')).code).toBe(0);
  expect(processes.filter(isAlive)).toEqual([]);
  expect((await cluster.instance('rm-node', first.node)).state).toBe('SHUTDOWN');
  const second = await cluster.startWorker();
  expect((await cluster.ended(app)).finalStatus).toBe('SUCCEEDED');

  await cluster.put(`/ws/v1/cluster/nodes/${second.node}/state`, { state: 'DECOMMISSIONING' });
  expect(await second.ended).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/it is DECOMMISSIONED/),
  });
});

test('a worker that cannot write to its folder is UNHEALTHY, and its work moves', async () => {
  const sick = await cluster.startWorker();
  writeFileSync(join(sick.folder, 'apps'), 'a file where a folder has to be');
  const app = await cluster.submitApp('true');
  await cluster.reaches('rm-node', sick.node, 'UNHEALTHY');
  expect((await cluster.get(`/ws/v1/cluster/nodes/${sick.node}`)).body.node.healthReport).toMatch(
    /cannot write/,
  );
  await cluster.startWorker();
  expect((await cluster.ended(app)).finalStatus).toBe('SUCCEEDED');
});
