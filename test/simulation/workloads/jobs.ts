import type { LaunchOrder } from '../../../src/products/yarn/protocol.js';
import { SECOND } from '../clock.js';
import type { Stage, Workload } from './workload.js';
import { SimulatedWorker } from './yarn-worker.js';

/** One YARN job on one worker. A task may fail once, and the job may be killed. */
export function jobs(stage: Stage): Workload {
  const { world, client, store, entities } = stage;
  const { clock, random } = world;
  const [maps, reduces] = [random.between(1, 2), random.between(0, 1)];
  const isKilled = random.chance(0.45);
  let failuresLeft = random.pick([0, 0, 1]);
  const succeeded: string[] = [];
  const token = world.plant('planted-job-variable');
  let id = '';

  const worker = new SimulatedWorker(stage, ({ work, environment }: LaunchOrder) => {
    world.expect(
      work.kind !== 'task' || environment[0]?.[1] === token,
      7,
      () => 'A container did not get its sealed variable',
    );
    if (work.kind === 'task' && failuresLeft-- > 0) return { exitCode: 1 };
    succeeded.push(work.kind === 'task' ? `${work.task.type}${work.task.index}` : work.kind);
    return { exitCode: 0, result: work.kind === 'plan' ? { maps } : undefined };
  });
  const app = () => store.peek('yarn-rm-app', id)?.body.instance;
  const hasEnded = (): boolean => ['FINISHED', 'FAILED', 'KILLED'].includes(app()?.state);
  /** All that belongs to the application has come to a state that waits for no worker. */
  const isOver = (): boolean =>
    hasEnded() &&
    worker.running.size === 0 &&
    entities.states().every(({ instance, messages, parked, early }) => {
      const isHeld = instance?.machine === 'yarn-nm-application' && instance.state !== 'FINISHED';
      return !isHeld && messages.length + parked.length + early.length === 0;
    });

  async function submit(): Promise<void> {
    const job = { id, input: '/in', output: '/out', mapper: 'cat', reduces, environment: { TOKEN: token } };
    await client.must('POST', '/ws/v1/mapreduce/jobs', job);
    if (!isKilled) return;
    await clock.sleep(random.spread(10, 20 * SECOND));
    await client.insist('PUT', `/ws/v1/cluster/apps/${id}/state`, { state: 'KILLED' });
  }

  return {
    async prepare() {
      await worker.register();
      id = (await client.must('POST', '/ws/v1/cluster/apps/new-application'))['application-id'];
    },
    async drive() {
      await Promise.all([worker.work(isOver), submit()]);
    },
    isDone: hasEnded,
    async verify() {
      const { finalStatus, diagnostics } = app().data;
      const story = (): string => `The job is ${finalStatus} (${diagnostics}) after [${succeeded}]`;
      // Faults may outlast one of YARN's time limits, and then a task runs again or the job fails.
      const timedOut = store.allHistory().some(({ by, error }) => by === 'timer' && error);
      if (!timedOut && !isKilled) world.expect(finalStatus === 'SUCCEEDED', 1, story);
      if (finalStatus === 'SUCCEEDED') {
        world.count('a job succeeded');
        const done = timedOut ? new Set(succeeded).size : succeeded.length;
        world.expect(done === maps + reduces + 2 && succeeded.at(-1) === 'commit', 1, story);
      }
      if (finalStatus === 'KILLED') world.count('a job was killed');
      const { clusterMetrics } = await client.must('GET', '/ws/v1/cluster/metrics');
      const held = clusterMetrics.containersAllocated + clusterMetrics.containersPending;
      world.expect(held === 0, 'settles', () => `The scheduler still counts ${held} containers`);
    },
  };
}
