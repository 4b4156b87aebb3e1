import { existsSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { eventually } from '../../support/service.js';
import {
  type Cluster,
  isAlive,
  jobOf,
  pidsIn,
  startCluster,
  TEN_MACHINES,
  waitForFile,
} from '../../support/yarn/cluster.js';
import { wordCount } from '../../support/yarn/word-count.js';

const MEGABYTES = 20;

let cluster: Cluster;
let text: Awaited<ReturnType<typeof wordCount>>;
let workers: Awaited<ReturnType<Cluster['startWorker']>>[];

beforeAll(async () => {
  cluster = await startCluster();
  [text, ...workers] = await Promise.all([
    wordCount(cluster.folder(), MEGABYTES),
    cluster.startWorker({ name: 'one', cores: 4 }),
    cluster.startWorker({ name: 'two', cores: 4 }),
  ]);
});
afterAll(() => cluster?.stop());

describe.concurrent('on a healthy cluster', () => {
  test(`a word count of ${MEGABYTES} MB equals sort | uniq -c, and goes through all ten machines`, async () => {
    const output = join(cluster.folder(), 'counts');
    const app = await cluster.submitJob(text.job(output));
    expect(await cluster.ended(app)).toMatchObject({
      state: 'FINISHED',
      finalStatus: 'SUCCEEDED',
      diagnostics: '',
    });
    expect(statSync(text.input).size).toBeGreaterThanOrEqual(MEGABYTES * 2 ** 20);
    await text.expectIn(output);
    expect(await cluster.job(app)).toMatchObject({
      state: 'SUCCEEDED',
      mapsCompleted: 8,
      reducesCompleted: 2,
      failedMapAttempts: 0,
    });

    const { nodes } = (await cluster.instance('rm-app', app)).data;
    expect(nodes.toSorted()).toEqual(workers.map(({ node }) => node));
    await Promise.all(
      nodes.map((node: string) => cluster.reaches('nm-application', `${app}@${node}`, 'FINISHED')),
    );
    const ends = await Promise.all(
      TEN_MACHINES.map(async (machine) => {
        const ids =
          { 'rm-app': [app], 'rm-node': nodes }[machine] ??
          (await cluster.instancesOf(machine, app)).map(({ id }) => id);
        const histories: any[][] = await Promise.all(ids.map((id: string) => cluster.history(machine, id)));
        expect(histories.flat().filter(({ error }) => error)).toEqual([]);
        return [machine, `${ids.length} ${[...new Set(histories.map((rows) => rows.at(-1).to))]}`];
      }),
    );
    expect(Object.fromEntries(ends)).toEqual({
      'rm-app': '1 FINISHED',
      'rm-app-attempt': '1 FINISHED',
      'rm-container': '12 COMPLETED',
      'rm-node': '2 RUNNING',
      'nm-application': '2 FINISHED',
      'nm-container': '12 DONE',
      'nm-localized-resource': '2 LOCALIZED',
      'mr-job': '1 SUCCEEDED',
      'mr-task': '10 SUCCEEDED',
      'mr-task-attempt': '10 SUCCEEDED',
    });
    const { items } = (await cluster.get(`/api/machines/yarn-mr-job/instances/${jobOf(app)}/children`)).body;
    expect(items.filter(({ machine }: any) => machine === 'yarn-mr-task')).toHaveLength(10);
  });

  test('a command that always fails ends FAILED after its attempts, with its stderr', async () => {
    const app = await cluster.submitApp('echo "try $ATTEMPT went wrong" >&2; exit 3');
    const { state, finalStatus, diagnostics } = await cluster.ended(app);
    expect([state, finalStatus]).toEqual(['FAILED', 'FAILED']);
    expect(diagnostics).toMatch(/failed 2 times.*exited with code 3.*\ntry 2 went wrong$/s);
  });

  test('a kill ends KILLED and leaves no process', async () => {
    const pids = join(cluster.folder(), 'pids');
    const app = await cluster.submitApp(`trap '' TERM; sleep 600 & echo $$ $! >${pids}; wait`);
    const processes = await pidsIn(pids, 2);
    expect((await cluster.kill(app)).status).toBe(202);
    expect(await cluster.ended(app)).toMatchObject({ state: 'KILLED', finalStatus: 'KILLED' });
    expect(processes.filter(isAlive)).toEqual([]);
  });
});

test('the output is the same when a map fails once, a worker is killed and the service is killed', async () => {
  const folder = cluster.folder();
  const [output, pids, gate] = ['counts', 'pids', 'gate'].map((name) => join(folder, name)) as [
    string,
    string,
    string,
  ];
  // Each first attempt prints a wrong word, and waits. Map 3 fails instead.
  const mapper = `case $mapreduce_task_partition.$ATTEMPT.$NODE_ID in
    3.1.*) echo wrong; exit 1 ;;
    *.1.one:*) echo wrong; echo $$ >>${pids}.$mapreduce_task_partition; sleep 600 ;;
    esac; ${waitForFile(gate)}; ./map.sh`;
  const app = await cluster.submitJob(text.job(output, mapper));
  await eventually(async () => expect((await cluster.job(app)).failedMapAttempts).toBe(1));
  const attempts = () => cluster.instancesOf('mr-task-attempt', app);
  await eventually(async () =>
    expect((await attempts()).filter(({ state }) => state === 'RUNNING')).toHaveLength(8),
  );
  const doomed = (await attempts()).filter(
    ({ data }) => data.node === workers[0]!.node && data.number === 0 && data.task.index !== 3,
  );
  const processes = (
    await Promise.all(doomed.map(({ data }) => pidsIn(`${pids}.${data.task.index}`, 1)))
  ).flat();
  expect(processes.length).toBeGreaterThan(0);

  await workers[0]!.end('SIGKILL');
  await eventually(() => expect(processes.filter(isAlive)).toEqual([]));
  await cluster.startWorker({ name: 'one', cores: 4 });
  await cluster.service.kill();
  writeFileSync(gate, '');
  await eventually(() =>
    expect(workers[1]!.output.stdout).toMatch(new RegExp(`${app.slice(12)}_01_00000[2-9] exited with 0`)),
  );
  expect(existsSync(join(output, '_SUCCESS'))).toBe(false);
  await cluster.service.restart();

  expect(await cluster.ended(app)).toMatchObject({ finalStatus: 'SUCCEEDED' });
  await text.expectIn(output);
  const job = await cluster.job(app);
  expect(job.failedMapAttempts).toBe(1);
  expect(job.killedMapAttempts).toBeGreaterThanOrEqual(doomed.length);
  expect((await cluster.instance('rm-node', workers[0]!.node)).state).toBe('REBOOTED');
});
