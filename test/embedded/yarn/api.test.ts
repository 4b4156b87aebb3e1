import { afterAll, beforeAll, expect, test } from 'vitest';
import { eventually } from '../../support/service.js';
import {
  APPS,
  attemptOf,
  type Cluster,
  JOBS,
  jobOf,
  masterOf,
  startCluster,
  TEN_MACHINES,
} from '../../support/yarn/cluster.js';
import { ANY_JOB, handWorker, WORKERS } from '../../support/yarn/hand-worker.js';

const NODES = '/ws/v1/cluster/nodes';
const as = (token: string) => ({ authorization: `Bearer ${token}` });
const launch = (fields = {}) => ({ 'am-container-spec': { commands: { command: 'true' }, ...fields } });
const resource = (key: string, value: object) => launch({ 'local-resources': { entry: [{ key, value }] } });

let cluster: Cluster;
beforeAll(async () => {
  const STATEHOUSE_CREDENTIALS = 'ada:operator:ada-secret,rex:reader:rex-secret,node:worker:node-secret';
  cluster = await startCluster({ env: { STATEHOUSE_CREDENTIALS }, token: 'ada-secret' });
});
afterAll(() => cluster?.stop());

const metrics = async () => (await cluster.get('/ws/v1/cluster/metrics')).body.clusterMetrics;

test("an application's life, in Hadoop's shapes", async () => {
  const { clusterInfo } = (await cluster.get('/ws/v1/cluster/info')).body;
  expect(clusterInfo).toMatchObject({ state: 'STARTED', haState: 'ACTIVE' });
  expect((await cluster.get('/ws/v1/cluster')).body).toEqual({ clusterInfo });
  const worker = await handWorker(cluster);
  await worker.ready();

  const id = `application_${clusterInfo.id}_0001`;
  expect((await cluster.post(`${APPS}/new-application`)).body).toEqual({
    'application-id': id,
    'maximum-resource-capability': { memory: 4096, vCores: 4 },
  });
  const body = {
    'application-id': id,
    'application-name': 'first',
    'application-tags': { tag: ['Red', 'blue'] },
    'unmanaged-AM': 'false',
    'keep-containers-across-application-attempts': false,
    priority: null,
    resource: { memory: '1024', vCores: 2 },
    ...launch({
      commands: { command: 'true\r\ntrue 1><LOG_DIR>/out' },
      environment: { entry: { key: 'A', value: 1 } },
    }),
  };
  const answer = await cluster.post(APPS, `\ufeff${JSON.stringify(body)}`);
  expect([answer.status, answer.headers.get('location')]).toEqual([
    202,
    `${cluster.service.url}${APPS}/${id}`,
  ]);
  expect((await cluster.post(APPS, body)).status).toBe(202);
  for (const change of [launch(), { 'application-name': 'second' }, { 'max-app-attempts': 1 }])
    expect((await cluster.post(APPS, { ...body, ...change })).status).toBe(409);

  const order = await worker.next('launch');
  expect(order).toMatchObject({
    spec: { command: 'true\ntrue 1><LOG_DIR>/out', placeholders: true },
    environment: [['A', '1']],
  });
  await worker.launched(order);
  await cluster.reaches('rm-app', id, 'RUNNING');
  expect((await cluster.get(`${APPS}/${id}`)).body.app).toMatchObject({
    ...{ id, user: 'ada', name: 'first', queue: 'default', state: 'RUNNING', finalStatus: 'UNDEFINED' },
    ...{ applicationType: 'YARN', applicationTags: 'red,blue', clusterId: clusterInfo.id, finishedTime: 0 },
    ...{ allocatedMB: 1024, allocatedVCores: 2, runningContainers: 1 },
  });
  expect((await cluster.get(`${APPS}/${id}/appattempts`)).body.appAttempts.appAttempt).toMatchObject([
    { id: 1, appAttemptId: attemptOf(id), containerId: masterOf(id), nodeId: worker.node },
  ]);
  expect(await metrics()).toMatchObject({
    appsRunning: 1,
    allocatedMB: 1024,
    availableMB: 3072,
    totalVirtualCores: 4,
    activeNodes: 1,
  });
  expect((await cluster.get(`${NODES}?states=running`)).body.nodes.node).toMatchObject([
    { id: worker.node, state: 'RUNNING', numContainers: 1, usedMemoryMB: 1024, availableVirtualCores: 2 },
  ]);
  expect((await cluster.delete(`${APPS}/${id}`)).status).toBe(409);

  expect(await cluster.kill(id)).toMatchObject({ status: 202, body: { state: 'RUNNING' } });
  await worker.next('stop');
  await worker.exited(order, 143, { stopped: true });
  expect(await cluster.ended(id)).toMatchObject({ diagnostics: 'Killed by ada.', progress: 100 });
  expect(await cluster.kill(id)).toMatchObject({ status: 200, body: { state: 'KILLED' } });
  expect((await cluster.get(`${APPS}/${id}/state`)).body).toEqual({ state: 'KILLED' });
});

test('lists are filtered as in Hadoop', async () => {
  const fields = { queue: 'listed', 'application-type': 'Backup' };
  const a = await cluster.submitApp('true', { ...fields, 'application-tags': { tag: 'nightly' } });
  const b = await cluster.submitApp('true', { ...fields, 'application-name': 'b' });
  const c = await cluster.submitJob({ ...ANY_JOB, queue: 'listed' });
  await cluster.kill(a);
  const { finishedTime } = await cluster.ended(a);
  await Promise.all([b, c].map((id) => cluster.reaches('rm-app', id, 'ACCEPTED')));
  const expected = {
    '': [a, b, c],
    'states=accepted, Running': [b, c],
    'state=KILLED': [a],
    'finalStatus=killed': [a],
    'applicationTypes=backup,other': [a, b],
    'applicationTags=NIGHTLY': [a],
    'name=b': [b],
    'user=rex': [],
    'limit=2': [a, b],
    'startedTimeEnd=1': [],
    [`finishedTimeBegin=${finishedTime}`]: [a],
  };
  for (const [query, ids] of Object.entries(expected)) {
    const { app } = (await cluster.get(`${APPS}?queue=listed&${query}`)).body.apps;
    expect(
      app.map(({ id }: any) => id),
      query,
    ).toEqual(ids);
  }
  await Promise.all([b, c].map(cluster.kill));
  expect((await cluster.ended(c)).state).toBe('KILLED');
  expect(await cluster.job(c)).toMatchObject({ state: 'KILLED' });
  await cluster.ended(b);
});

test('containers go where there is room, and the rest wait their turn', async () => {
  const [small, large] = [
    await handWorker(cluster, { memoryMb: 1000 }),
    await handWorker(cluster, { memoryMb: 2000 }),
  ];
  await Promise.all([small.ready(), large.ready()]);
  const submit = (memory: number) => cluster.submitApp('true', { resource: { memory } });
  const first = await submit(2000);
  const order = await large.next('launch');
  const second = await submit(1500);
  await eventually(async () =>
    expect(await metrics()).toMatchObject({ containersPending: 1, containersAllocated: 1 }),
  );
  const third = await submit(1000);
  expect((await small.run('launch')).app).toBe(third);
  expect((await cluster.instance('rm-container', masterOf(second))).state).toBe('NEW');
  await large.launched(order);
  await large.exited(order);
  expect([order.app, (await large.run('launch')).app]).toEqual([first, second]);

  expect(await cluster.ended(await submit(2001))).toMatchObject({
    state: 'FAILED',
    diagnostics: expect.stringMatching(
      /^No node could hold a container of 2001 MB and 1 core.*has 2000 MB and 4 cores/,
    ),
  });
  const job = await cluster.submitJob({ ...ANY_JOB, resource: { vCores: 5 } });
  await cluster.ended(job);
  expect(await cluster.job(job)).toMatchObject({
    state: 'FAILED',
    diagnostics: expect.stringMatching(/5 cores/),
  });
});

test('a node that is decommissioned gracefully finishes its work first, and takes no more', async () => {
  const worker = await handWorker(cluster);
  const app = await cluster.submitApp('true');
  const order = await worker.next('launch');
  const ask = (state: string) => cluster.put(`${NODES}/${worker.node}/state`, { state });
  expect((await ask('decommissioning')).body).toEqual({ state: 'DECOMMISSIONING' });
  await eventually(async () =>
    expect(await metrics()).toMatchObject({ availableMB: 0, decommissioningNodes: 1 }),
  );
  await worker.launched(order);
  await worker.exited(order);
  await worker.next('clean');
  await worker.report({ kind: 'cleaned', app });
  expect((await cluster.ended(app)).finalStatus).toBe('SUCCEEDED');
  expect((await cluster.get(`${NODES}/${worker.node}`)).body.node.state).toBe('DECOMMISSIONED');
  expect((await ask('RUNNING')).body.RemoteException.message).toMatch(
    /is DECOMMISSIONED, so it cannot become RUNNING/,
  );
});

test.each<[string, string, unknown, number, RegExp]>([
  ['POST', APPS, {}, 400, /am-container-spec/],
  ['POST', APPS, '<application-submission-context/>', 400, /not valid JSON/],
  ['POST', APPS, launch({ commands: { command: ' ' } }), 400, /command.*must not be empty/],
  ['POST', APPS, launch({ commands: { command: 'a\0b' } }), 400, /NUL/],
  ['POST', APPS, launch({ environment: { A: 'b' } }), 400, /environment/],
  ['POST', APPS, launch({ environment: { entry: [{ key: 'A=B', value: '' }] } }), 400, /name of a variable/],
  ['POST', APPS, launch({ environment: { entry: [{ key: 'a.b', value: '' }] } }), 400, /name of a variable/],
  ['POST', JOBS, { ...ANY_JOB, environment: { 'a.b': '' } }, 400, /name of a variable/],
  ['POST', APPS, { ...launch(), 'application-id': '../x' }, 400, /from new-application/],
  ['POST', APPS, { ...launch(), 'unmanaged-AM': true }, 400, /unmanaged-AM/],
  [
    'POST',
    APPS,
    launch({ 'application-acls': { entry: [{ key: 'VIEW_APP', value: 'kim' }] } }),
    400,
    /acls.*by role/,
  ],
  ['POST', APPS, { ...launch(), resource: { memory: 0 } }, 400, /memory/],
  ['POST', APPS, resource('a', { resource: 'hdfs://namenode/a' }), 400, /http, https, file or data URL/],
  ['POST', APPS, resource('../a', { resource: 'data:,' }), 400, /without a slash/],
  ['POST', APPS, resource('a', { resource: 'data:,', type: 'PATTERN' }), 400, /type.*FILE/],
  ['POST', APPS, resource('a', { resource: `data:,${'x'.repeat(170_000)}` }), 413, /over the limit/],
  ['POST', JOBS, { ...ANY_JOB, input: 'in' }, 400, /input.*absolute path/],
  ['POST', JOBS, { ...ANY_JOB, input: [] }, 400, /input.*must name/],
  ['POST', JOBS, { ...ANY_JOB, reducers: 2 }, 400, /reducers/],
  ['POST', JOBS, { ...ANY_JOB, maps: 10_001 }, 400, /maps.*10000/],
  ['POST', JOBS, { ...ANY_JOB, reducer: 'cat', reduces: 0 }, 400, /would never run/],
  [
    'POST',
    JOBS,
    { ...ANY_JOB, files: [1, 2].map(() => ({ name: 'a', url: 'data:,' })) },
    400,
    /different name/,
  ],
  ['POST', JOBS, [], 400, /object/],
  ['POST', WORKERS, { protocol: 1 }, 400, /same release/],
  ['GET', `${APPS}?states=DONE`, undefined, 400, /FINISHED/],
  ['GET', `${APPS}?limit=0`, undefined, 400, /limit/],
  ['GET', `${APPS}?startedTimeBegin=2&startedTimeEnd=1`, undefined, 400, /must not end before/],
  ['GET', `${APPS}/app_1`, undefined, 400, /is not an id/],
  ['GET', `${APPS}/application_1_0009`, undefined, 404, /was not found/],
  ['GET', `${NODES}/no%20such`, undefined, 404, /no node/],
  ['GET', `${WORKERS}/gone:1/orders`, undefined, 410, /unknown/],
])('bad request %#: %s %s', async (method, path, body, status, message) => {
  const answer = await cluster.request(method, path, body);
  expect(answer.body.RemoteException.message).toMatch(message);
  expect(answer.status).toBe(status);
});

test('a submission is told which of its fields have no effect', async () => {
  const { body } = await cluster.post(APPS, { ...launch({ 'service-data': {} }), priority: 5, queue: 'q' });
  expect(body.unused).toEqual(['priority', 'service-data']);
  await cluster.put(`${APPS}/${body['application-id']}/state`, { state: 'KILLED' });
  await cluster.ended(body['application-id']);
});

test('only operators submit and kill, and only workers fetch orders', async () => {
  const app = await cluster.submitApp('true');
  const statuses = async (method: string, path: string, body?: object) => {
    const answers = ['wrong', 'rex-secret', 'node-secret'].map((token) =>
      cluster.request(method, path, body, as(token)),
    );
    return (await Promise.all(answers)).map(({ status }) => status);
  };
  expect(await statuses('POST', `${APPS}/new-application`)).toEqual([401, 403, 403]);
  expect(await statuses('POST', APPS, launch())).toEqual([401, 403, 403]);
  expect(await statuses('POST', JOBS, ANY_JOB)).toEqual([401, 403, 403]);
  expect(await statuses('PUT', `${APPS}/${app}/state`, { state: 'KILLED' })).toEqual([401, 403, 403]);
  expect(await statuses('GET', APPS)).toEqual([401, 200, 403]);
  expect(await statuses('GET', `${WORKERS}/a:1/orders`)).toEqual([401, 403, 410]);
  expect((await cluster.put(`${APPS}/${app}/state`, { state: 'RUNNING' })).status).toBe(400);
  expect((await cluster.get(`${JOBS}/${jobOf(app)}`)).status).toBe(404);

  const around = await cluster.post(`/api/machines/yarn-rm-app/instances/${app}/events`, {
    event: 'ATTEMPT_FINISHED',
  });
  expect(around.body.code).toBe('internal-event');
  for (const machine of TEN_MACHINES) {
    expect((await cluster.post(`/api/machines/yarn-${machine}/instances`, {})).body.code).toBe('managed');
    expect((await cluster.get(`/api/machines/yarn-${machine}/graph?format=mermaid`)).status).toBe(200);
  }
  await cluster.kill(app);
  await cluster.ended(app);
});

test("a container gets the user's secrets and not the worker's, and neither is stored or shown", async () => {
  const refused = await cluster.cli(['worker', '--folder', cluster.folder()], {
    STATEHOUSE_TOKEN: 'rex-secret',
  }).ended;
  expect(refused).toMatchObject({ code: 5, stderr: expect.stringMatching(/needs the role worker/) });

  await cluster.startWorker({ env: { STATEHOUSE_TOKEN: 'node-secret', OTHER: 'the-workers-own' } });
  const environment = { entry: [{ key: 'PASSWORD', value: 'hunter2-hunter2' }] };
  const app = await cluster.submitApp(
    'env | grep -v ^PASSWORD=; echo length $(printf %s "$PASSWORD" | wc -c)',
    {},
    { environment },
  );
  await cluster.ended(app);
  const { stdout } = (await cluster.instance('nm-container', masterOf(app))).data;
  expect(stdout).toMatch(/^CONTAINER_ID=container_.*length 15\n$/ms);
  expect(stdout).not.toMatch(/STATEHOUSE|node-secret|the-workers-own/);

  // With credentials on, loopback is not open to downloads. The address is this test's own service.
  const url = `${cluster.service.url.replace('//', '//user:hunter2-hunter2@')}/health?key=hunter2-hunter2`;
  const download = await cluster.submitApp('true', resource('file', { resource: url }));
  expect((await cluster.ended(download)).diagnostics).toMatch(/\/health: 127.0.0.1 is a loopback address/);
  const everything = `${await cluster.service.storedBytes()}${cluster.service.logs()}`;
  expect(everything.includes('hunter2')).toBe(false);
});
