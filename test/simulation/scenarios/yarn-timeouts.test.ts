import { expect, onTestFinished, test } from 'vitest';
import { eventually } from '../../support/service.js';
import { attemptOf, clusterOn, masterOf } from '../../support/yarn/cluster.js';
import { ANY_JOB, joinByHand } from '../../support/yarn/hand-worker.js';
import { onVirtualClock, type VirtualService } from '../virtual-service.js';

type VirtualCluster = ReturnType<typeof clusterOn> & { service: VirtualService };

const onCluster = (env: Record<string, string>, body: (cluster: VirtualCluster) => Promise<void>) => () =>
  onVirtualClock(env, (service) => {
    const cluster = clusterOn(service);
    onTestFinished(cluster.stopWorkers);
    return body({ ...cluster, service });
  });

const waitOf = ({ deadline, enteredAt }: any) => (Date.parse(deadline) - Date.parse(enteredAt)) / 60_000;

test(
  "deadlines are Hadoop's by default, and idle heartbeats move them without adding history",
  onCluster({}, async (cluster) => {
    const worker = await joinByHand(cluster);
    const before = await cluster.instance('rm-node', worker.node);
    expect(waitOf(before)).toBe(10);
    for (let count = 0; count < 20; count++) await worker.report();
    const after = await cluster.instance('rm-node', worker.node);
    expect(after.deadline > before.deadline).toBe(true);
    expect(await cluster.history('rm-node', worker.node)).toHaveLength(before.version);

    const app = await cluster.submitApp('true');
    expect(waitOf(await cluster.reaches('rm-container', masterOf(app), 'ACQUIRED'))).toBe(10);
    await worker.launched(await worker.next('command'));
    const attempt = await cluster.reaches('rm-app-attempt', attemptOf(app), 'RUNNING');
    expect(waitOf(attempt)).toBe(15);
    await worker.report({ kind: 'progress', container: masterOf(app) });
    const renewed = await eventually(async () => {
      const now = await cluster.instance('rm-app-attempt', attempt.id);
      expect(now.deadline > attempt.deadline).toBe(true);
      return now;
    });
    expect(renewed.version).toBe(attempt.version);

    const job = await cluster.submitJob(ANY_JOB);
    await worker.run('plan', 0, { result: { maps: 1 } });
    await worker.launched(await worker.next('task'));
    const id = `${job.replace('application', 'attempt')}_m_000000_0`;
    expect(waitOf(await cluster.reaches('mr-task-attempt', id, 'RUNNING'))).toBe(10);
  }),
);

test(
  'a silent master expires, even across a crash of the service',
  onCluster({ STATEHOUSE_YARN_AM_LIVENESS: '2s', STATEHOUSE_YARN_STOP_WAIT: '1s' }, async (cluster) => {
    const worker = await joinByHand(cluster);
    const app = await cluster.submitApp('true', { 'max-app-attempts': 1 });
    await worker.launched(await worker.next('launch'));
    cluster.service.restart();
    expect(await cluster.ended(app)).toMatchObject({
      state: 'FAILED',
      diagnostics: expect.stringMatching(/master timed out/),
    });
    expect(await worker.next('stop')).toMatchObject({ container: masterOf(app) });
  }),
);

test(
  'an allocation that is not launched expires, and a request waits only so long for a large enough node',
  onCluster(
    {
      STATEHOUSE_YARN_ALLOCATION_EXPIRY: '1s',
      STATEHOUSE_YARN_STOP_WAIT: '1s',
      STATEHOUSE_YARN_PLACEMENT_WAIT: '1s',
    },
    async (cluster) => {
      const large = await cluster.submitApp('true', { resource: { memory: 5000 } });
      await cluster.reaches('rm-container', masterOf(large), 'NEW');
      await joinByHand(cluster);
      const app = await cluster.submitApp('true', { 'max-app-attempts': 1 });
      expect((await cluster.ended(app)).diagnostics).toMatch(/expired: .* did not launch it in time/);
      expect((await cluster.instance('rm-container', masterOf(app))).state).toBe('EXPIRED');
      expect((await cluster.ended(large)).diagnostics).toMatch(/No node could hold a container of 5000 MB/);
    },
  ),
);
