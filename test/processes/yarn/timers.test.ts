import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { eventually } from '../../support/service.js';
import {
  APPS,
  isAlive,
  pidsIn,
  startCluster,
  TEN_MACHINES,
  waitForFile,
} from '../../support/yarn/cluster.js';
import { WORKERS } from '../../support/yarn/hand-worker.js';
import { wordCount } from '../../support/yarn/word-count.js';

async function clusterWith(settings: Record<string, string>) {
  const env = Object.fromEntries(
    Object.entries(settings).map(([name, value]) => [`STATEHOUSE_YARN_${name}`, value]),
  );
  const cluster = await startCluster({ env });
  onTestFinished(cluster.stop);
  return cluster;
}

test('when a killed worker is missed, its tasks run again elsewhere and the output is the same', async () => {
  const cluster = await clusterWith({ NODE_LIVENESS: '5s' });
  const folder = cluster.folder();
  const [text, doomed] = await Promise.all([wordCount(folder, 1), cluster.startWorker({ name: 'doomed' })]);
  const [output, pids] = [join(folder, 'counts'), join(folder, 'pids')];
  const mapper = `case $NODE_ID in doomed:*) echo wrong; echo $$ >>${pids}; sleep 600;; esac; ./map.sh`;
  const app = await cluster.submitJob({ ...text.job(output, mapper), taskAttempts: 1 });
  const processes = await pidsIn(pids, 2);
  await doomed.end('SIGKILL');
  await cluster.startWorker({ cores: 4 });
  expect(await cluster.ended(app)).toMatchObject({ finalStatus: 'SUCCEEDED' });
  await text.expectIn(output);
  expect(processes.filter(isAlive)).toEqual([]);
  expect((await cluster.instance('rm-node', doomed.node)).state).toBe('LOST');
  expect((await cluster.post(`${WORKERS}/${doomed.node}/heartbeat`, {})).status).toBe(410);
});

test('a worker that was given up for lost stops its containers and joins as a new node', async () => {
  const cluster = await clusterWith({ NODE_LIVENESS: '5s' });
  const worker = await cluster.startWorker();
  const [pids, gate] = ['pids', 'gate'].map((name) => join(cluster.root, name)) as [string, string];
  const app = await cluster.submitApp(
    `[ $ATTEMPT != 1 ] || { echo $$ >${pids}; sleep 600; }; ${waitForFile(gate)}`,
  );
  const processes = await pidsIn(pids, 1);
  worker.child.kill('SIGSTOP');
  await cluster.reaches('rm-node', worker.node, 'LOST');
  worker.child.kill('SIGCONT');
  writeFileSync(gate, '');
  const { finalStatus, amHostHttpAddress } = await cluster.ended(app);
  expect(finalStatus).toBe('SUCCEEDED');
  expect(amHostHttpAddress).not.toBe(worker.node);
  expect(processes.filter(isAlive)).toEqual([]);
});

test('a task that makes no progress times out; after the retention nothing of the job is left', async () => {
  const cluster = await clusterWith({ RETENTION: '1h' });
  await cluster.startWorker();
  const folder = cluster.folder();
  writeFileSync(join(folder, 'in'), 'a\n');
  const job = {
    input: join(folder, 'in'),
    output: join(folder, 'out'),
    mapper: 'sleep 600',
    taskAttempts: 1,
    taskTimeout: '1s',
  };
  const stuck = await cluster.ended(await cluster.submitJob(job));
  expect(stuck).toMatchObject({
    finalStatus: 'FAILED',
    diagnostics: expect.stringMatching(/_m_000000_0 timed out/),
  });

  await cluster.service.restart({ STATEHOUSE_YARN_RETENTION: '1s' });
  const files = [{ name: 'f', url: 'data:,x' }];
  await cluster.submitJob({ ...job, files, mapper: 'cat', reducer: 'cat', taskTimeout: '0s' });
  expect((await cluster.delete(`${APPS}/${stuck.id}`)).status).toBe(204);
  await eventually(async () => {
    for (const machine of TEN_MACHINES.filter((name) => name !== 'rm-node'))
      expect((await cluster.get(`/api/machines/yarn-${machine}/instances`)).body.items).toEqual([]);
  });
  expect(cluster.service.logs()).not.toMatch(/was dropped/);
});
