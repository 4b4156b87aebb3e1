import { fileURLToPath } from 'node:url';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { eventually } from '../../support/service.js';
import { attemptOf, type Cluster, jobOf, masterOf, startCluster } from '../../support/yarn/cluster.js';
import { ANY_JOB, handWorker, WORKERS } from '../../support/yarn/hand-worker.js';

let cluster: Cluster;
beforeAll(async () => {
  const machines = fileURLToPath(new URL('../../support/yarn/messenger.mjs', import.meta.url));
  cluster = await startCluster({ machines, env: { STATEHOUSE_YARN_STOP_WAIT: '1h' } });
});
afterAll(() => cluster?.stop());

/** Sends the event once the instance is in the state, and gives the history row that it left. */
async function sendAt(state: string, machine: string, id: string, event: string, data?: object) {
  await cluster.reaches(machine, id, state);
  const letter = { to: { machine: `yarn-${machine}`, id }, event, data };
  const sender = (await cluster.post('/api/machines/messenger/instances', { data: letter })).body.id;
  return eventually(async () => {
    const row = (await cluster.history(machine, id)).find(({ by }) => by === `messenger/${sender}`);
    expect(row).toMatchObject({ event, from: state });
    return { to: row.to, error: row.error };
  });
}

const expectEnd = async (app: string, finalStatus: string) =>
  expect(await cluster.ended(app)).toMatchObject({ finalStatus });

test('START after KILL (YARN-7663)', async () => {
  const app = await cluster.submitApp('true');
  await cluster.kill(app);
  expect(await sendAt('KILLED', 'rm-app', app, 'START')).toEqual({ to: 'KILLED' });
  await expectEnd(app, 'KILLED');
});

test('ATTEMPT_ADDED at FINAL_SAVING (YARN-6948)', async () => {
  const worker = await handWorker(cluster);
  const app = await cluster.submitApp('true');
  const order = await worker.next('launch');
  await worker.launched(order);
  await cluster.kill(app);
  expect(await sendAt('FINAL_SAVING', 'rm-app-attempt', attemptOf(app), 'ATTEMPT_ADDED')).toEqual({
    to: 'FINAL_SAVING',
  });
  await worker.next('stop');
  await worker.exited(order, 143, { stopped: true });
  await expectEnd(app, 'KILLED');
});

test('REGISTERED before LAUNCHED (YARN-2416)', async () => {
  const worker = await handWorker(cluster);
  const app = await cluster.submitApp('true');
  expect(await sendAt('ALLOCATED', 'rm-app-attempt', attemptOf(app), 'REGISTERED')).toEqual({
    to: 'RUNNING',
  });
  expect(await sendAt('RUNNING', 'rm-app-attempt', attemptOf(app), 'LAUNCHED')).toEqual({ to: 'RUNNING' });
  await worker.run('launch');
  await expectEnd(app, 'SUCCEEDED');
  expect((await cluster.ended(app)).launchTime).toBeGreaterThan(0);
});

test('REGISTERED at FAILED (YARN-9194)', async () => {
  const worker = await handWorker(cluster);
  const app = await cluster.submitApp('true');
  await worker.run('launch', 1);
  expect(await sendAt('FAILED', 'rm-app-attempt', attemptOf(app), 'REGISTERED')).toEqual({ to: 'FAILED' });
  await worker.run('launch');
  await expectEnd(app, 'SUCCEEDED');
});

test('ACQUIRED at KILLED (YARN-9248)', async () => {
  const leaver = await handWorker(cluster);
  const app = await cluster.submitApp('true');
  await leaver.next('launch');
  await leaver.leave();
  expect(await sendAt('KILLED', 'rm-container', masterOf(app), 'ACQUIRED')).toEqual({ to: 'KILLED' });
  await (await handWorker(cluster)).run('launch');
  await expectEnd(app, 'SUCCEEDED');
});

test('JOB_TASK_COMPLETED at COMMITTING (MAPREDUCE-6826)', async () => {
  const worker = await handWorker(cluster);
  const app = await cluster.submitJob(ANY_JOB);
  await worker.run('plan', 0, { result: { maps: 1 } });
  await worker.run('task');
  expect(await sendAt('COMMITTING', 'mr-job', jobOf(app), 'JOB_TASK_COMPLETED', { state: 'FAILED' })).toEqual(
    { to: 'COMMITTING' },
  );
  await worker.run('commit');
  await expectEnd(app, 'SUCCEEDED');
  expect(await cluster.job(app)).toMatchObject({ mapsCompleted: 1, mapsFailed: 0 });
});

test('an event without a row is recorded and dropped, where Hadoop would fail the job', async () => {
  const worker = await handWorker(cluster);
  const app = await cluster.submitJob(ANY_JOB);
  await worker.run('plan', 0, { result: { maps: 1 } });
  const dropped = { to: 'RUNNING', error: expect.stringMatching(/^Dropped: .* is not allowed now/) };
  expect(await sendAt('RUNNING', 'mr-job', jobOf(app), 'JOB_START')).toEqual(dropped);
  await worker.run('task');
  await worker.run('commit');
  await expectEnd(app, 'SUCCEEDED');
});

test('orders wait until they are acknowledged and repeated reports count once, across a crash', async () => {
  const { node } = await handWorker(cluster);
  const app = await cluster.submitApp('true');
  const fetchOrders = async () => (await cluster.get(`${WORKERS}/${node}/orders?after=0&wait=60`)).body;
  const first = await fetchOrders();
  await cluster.service.kill();
  await cluster.service.restart();
  expect(await fetchOrders()).toEqual(first);

  const container = masterOf(app);
  const reports = [
    { seq: 1, kind: 'launched', container },
    { seq: 2, kind: 'exited', container, exitCode: 0 },
  ];
  for (const count of [1, 2, 2])
    await cluster.post(`${WORKERS}/${node}/heartbeat`, {
      received: first.last,
      reports: reports.slice(0, count),
    });
  await expectEnd(app, 'SUCCEEDED');
  expect((await cluster.history('nm-container', container)).map(({ to }) => to)).toEqual([
    'NEW',
    'SCHEDULED',
    'RUNNING',
    'EXITED_WITH_SUCCESS',
    'DONE',
  ]);
});
