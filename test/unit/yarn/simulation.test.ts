import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { MAX_DATA_BYTES } from '../../../src/base/limits.js';
import { at, jobId, MACHINES } from '../../../src/products/yarn/ids.js';
import { MAX_APPLICATIONS, MAX_DEMAND, MAX_NODES } from '../../../src/products/yarn/limits.js';
import { atFullSize } from '../../support/service.js';
import { JOB, machines } from '../../support/yarn/machines.js';
import { MemoryCluster } from '../../support/yarn/memory-cluster.js';
import { PretendWorker, run } from '../../support/yarn/pretend-worker.js';

const COMMAND = { kind: 'command', command: 'true' };
const RUNS = Number(process.env.YARN_SIMULATION_RUNS ?? (atFullSize ? 40 : 4));

function seeded(seed: number) {
  let state = (seed * 2_654_435_761) % 2_147_483_647;
  return (choices: number) => {
    state = (state * 48_271) % 2_147_483_647;
    return state % choices;
  };
}

const AT_REST = {
  app: ['FINISHED', 'FAILED', 'KILLED'],
  attempt: ['FINISHED', 'FAILED', 'KILLED'],
  job: ['SUCCEEDED', 'FAILED', 'KILLED'],
  task: ['SUCCEEDED', 'FAILED', 'KILLED'],
  taskAttempt: ['SUCCEEDED', 'FAILED', 'KILLED'],
  rmContainer: ['COMPLETED', 'EXPIRED', 'RELEASED', 'KILLED'],
  nmContainer: ['DONE'],
  nmApp: ['FINISHED'],
  resource: ['LOCALIZED', 'FAILED'],
};

function expectAtRest(cluster: MemoryCluster) {
  expect(cluster.faults).toEqual([]);
  const unfinished = Object.entries(AT_REST).flatMap(([kind, states]) =>
    cluster
      .all(kind as keyof typeof AT_REST)
      .flatMap(({ id, state }) => (states.includes(state) ? [] : [`${kind} ${id} ${state}`])),
  );
  expect(unfinished).toEqual([]);
  expect(cluster.scheduler).toMatchObject({ apps: [], admitted: 0, queue: [] });
  for (const { used } of cluster.scheduler.nodes) expect(used).toEqual([0, 0, 0]);
  for (const { data } of cluster.all('node'))
    expect(data).toMatchObject({ apps: [], containers: [], cleaning: [], orders: [] });
  for (const { data } of cluster.all('resource')) expect(data.containers).toEqual([]);
}

/** By machine, what the manual lists as never triggered. */
const manual = readFileSync(new URL('../../../docs/yarn-machines.md', import.meta.url), 'utf8');
const names = (cell = '') => cell.match(/\w+/g) ?? ([] as string[]);
const listed = new Map(
  [...manual.matchAll(/^\| `(yarn-[\w-]+)` \| (`.*)\|(.*)\|$/gm)].map(([, machine, events, states]) => [
    machine!,
    { events: names(events), states: names(states) },
  ]),
);
const isListed = ({ machine, event, to }: MemoryCluster['history'][number]) =>
  listed.get(machine)?.events.includes(event) || listed.get(machine)?.states.includes(to ?? '');

type Mishap = 'kills' | 'failures' | 'lost nodes' | 'slowness';

/** Interleaves messages, workers and mishaps at random, then lets everything finish. */
function simulate(seed: number, mishaps: Mishap[]) {
  const pick = seeded(seed);
  const cluster = new MemoryCluster(pick);
  const workers: PretendWorker[] = [];
  const serving = () => workers.filter((worker) => worker.isServing);
  const happens = (mishap: Mishap, oneIn: number) => mishaps.includes(mishap) && pick(oneIn) === 0;
  function addWorker() {
    const worker = new PretendWorker(cluster, `w:${workers.length}`);
    worker.exitCodeFor = () => (happens('failures', 6) ? [1, 137][pick(2)]! : 0);
    worker.downloadWorks = () => !happens('failures', 6);
    workers.push(worker);
  }
  function passTime(ms: number) {
    for (const worker of serving()) worker.heartbeat();
    cluster.advance(ms);
  }

  addWorker();
  addWorker();
  const apps = [
    cluster.submit({
      ...JOB,
      maps: pick(6),
      reduces: pick(3),
      parallelism: 1 + pick(4),
      taskAttempts: 1 + pick(3),
    }),
    cluster.submit(COMMAND),
    cluster.submit({ ...JOB, mapFailuresPercent: 50 }),
  ];
  for (let turn = 0; turn < 700; turn++) {
    const worker = workers[pick(workers.length)]!;
    const choice = pick(10);
    if (choice < 7) cluster.deliverOne();
    else if (choice < 9) worker.takeOrders();
    else worker.finishOne();

    if (happens('kills', 200)) cluster.send(at('app', apps[pick(apps.length)]!), 'KILL');
    if (happens('slowness', 60)) passTime(400_000);
    if (happens('lost nodes', 150) && worker.isServing) {
      const ends = ['EXPIRE', 'SHUTDOWN', 'REBOOTING', 'GRACEFUL_DECOMMISSION', 'unhealthy', 'silence'];
      const end = ends[pick(ends.length)]!;
      if (end === 'silence') worker.isDead = true;
      else if (end === 'unhealthy') worker.heartbeat([], 'The disk is full.');
      else cluster.send(at('node', worker.id), end);
      addWorker();
    }

    if (mishaps.includes('slowness')) continue;
    for (const { running, vcores } of serving()) {
      const orders = [...running.values()];
      if (orders.reduce((sum, { size }) => sum + size.vcores, 0) > vcores)
        throw new Error('A node is overfull');
      const stray = orders.find(({ app }) => cluster.get('app', app).data.finishedAt > 0);
      if (stray) throw new Error(`${stray.container} has outlived its application`);
    }
  }
  for (let round = 0; round < 8; round++) {
    run(cluster, workers);
    passTime(400_000);
  }
  run(cluster, workers);
  return { cluster, workers, apps };
}

function forEachSeed(mishaps: Mishap[], check: (outcome: ReturnType<typeof simulate>) => void) {
  for (let seed = 1; seed <= RUNS; seed++) {
    try {
      const outcome = simulate(seed, mishaps);
      expectAtRest(outcome.cluster);
      expect(outcome.cluster.history.filter(isListed)).toEqual([]);
      check(outcome);
    } catch (error) {
      (error as Error).message = `Seed ${seed}: ${(error as Error).message}`;
      throw error;
    }
  }
}

const expectSuccess = ({ cluster, apps }: ReturnType<typeof simulate>) =>
  expect(apps.map((app) => cluster.get('app', app).data.finalStatus)).toEqual(apps.map(() => 'SUCCEEDED'));

test('in any order of messages, healthy work succeeds and no event is dropped', () => {
  forEachSeed([], (outcome) => {
    expectSuccess(outcome);
    expect(outcome.cluster.dropped).toEqual([]);
  });
});

test('the loss of nodes never fails anything, and the job knows each winner', () => {
  forEachSeed(['lost nodes'], (outcome) => {
    expectSuccess(outcome);
    for (const { data } of outcome.cluster.all('task')) {
      const { winners } = outcome.cluster.get('job', jobId(data.app)).data;
      expect(winners[data.task.index + (data.task.type === 'map' ? 0 : 10_000)] ?? 0).toBe(data.winner);
    }
  });
});

test.each<[Mishap[]]>([
  [['kills']],
  [['kills', 'failures', 'lost nodes']],
  [['kills', 'failures', 'lost nodes', 'slowness']],
])('with %j everything ends, and retention then removes all of it', (mishaps) => {
  forEachSeed(mishaps, ({ cluster, workers }) => {
    cluster.advance(30 * 86_400_000);
    run(cluster, workers);
    const left = [...cluster.instances.keys()].map((key) => key.split('/')[0]);
    expect(left.filter((machine) => machine !== MACHINES.node)).toEqual([MACHINES.scheduler]);
    expect(cluster.faults).toEqual([]);
  });
});

test('what the manual lists as never triggered exists', () => {
  expect(listed.size).toBe(10);
  for (const [name, { events, states }] of listed) {
    expect([...machines.get(name)!.events.keys()]).toEqual(expect.arrayContaining(events));
    expect([...machines.get(name)!.states.keys()]).toEqual(expect.arrayContaining(states));
  }
});

test.runIf(atFullSize)(
  'a job of 1,000 tasks takes ten times the messages of 100, and no instance grows with it',
  () => {
    const [small, large] = [100, 1000].map((maps) => {
      const cluster = new MemoryCluster();
      const app = cluster.submit({ ...JOB, maps });
      run(cluster, [new PretendWorker(cluster, 'w:1', 4)]);
      expect(cluster.get('app', app).data.finalStatus).toBe('SUCCEEDED');
      expect(
        cluster.history.filter(({ machine }) => [MACHINES.node, MACHINES.scheduler].includes(machine as any))
          .length,
      ).toBeLessThan(10);
      return cluster;
    }) as [MemoryCluster, MemoryCluster];
    expect(large.delivered).toBeLessThanOrEqual(small.delivered * 10);
    for (const [machine, size] of large.largest)
      expect(size, machine).toBeLessThan(small.largest.get(machine)! * 1.2);
  },
);

test('at its limits the scheduler’s data still fits, and the next application is turned away', () => {
  const node = `${'n'.repeat(60)}:1700000000000`;
  const times = (count: number, item: unknown) => Array.from({ length: count }, () => item);
  const cluster = new MemoryCluster(undefined, {
    nodes: times(MAX_NODES, { id: node, size: [1_048_576, 512], used: [1_048_576, 512, 512], usable: true }),
    apps: times(MAX_APPLICATIONS, ['application_1700000000000_10000', 1]),
    admitted: MAX_APPLICATIONS,
    queue: times(MAX_DEMAND, ['container_1700000000000_10000_01_300000', 1_048_576, 512, node]),
  });
  const app = cluster.submit(COMMAND);
  run(cluster, []);
  expect(cluster.get('app', app).data.diagnostics).toMatch(/1000 applications are unfinished/);
  expect(cluster.largest.get(MACHINES.scheduler)).toBeLessThan(MAX_DATA_BYTES);
});

test('deleting an application whose task has yet to stop still gives the room back', () => {
  const cluster = new MemoryCluster();
  const worker = new PretendWorker(cluster, 'w:1');
  const app = cluster.submit({ ...JOB, maps: 2, taskAttempts: 1 });
  run(cluster, [worker], ({ work }) => work.kind === 'plan');
  worker.exitCodeFor = () => 1;
  worker.finishOne();
  run(cluster, []);
  for (const event of ['JOB_FAIL_WAIT_TIMEDOUT', 'JOB_ABORT_COMPLETED'])
    cluster.send(at('job', jobId(app)), event);
  run(cluster, []);
  expect(cluster.get('app', app).data.diagnostics).toMatch(/output folder may be left behind/);
  cluster.send(at('app', app), 'PURGE');
  run(cluster, []);
  run(cluster, [worker]);
  expect(cluster.scheduler.nodes[0].used).toEqual([0, 0, 0]);
  expect([...cluster.instances.keys()]).toEqual(['cluster-scheduler/default', 'yarn-rm-node/w:1']);
});

test('jobs that could ask for too many containers wait in SUBMITTED, and start in order', () => {
  const cluster = new MemoryCluster();
  const apps = [1, 2, 3].map(() => cluster.submit({ ...JOB, parallelism: 500 }));
  const states = () => apps.map((app) => cluster.get('app', app).state);
  run(cluster, []);
  expect(states()).toEqual(['ACCEPTED', 'ACCEPTED', 'SUBMITTED']);
  run(cluster, [new PretendWorker(cluster, 'w:1')]);
  expect(states()).toEqual(['FINISHED', 'FINISHED', 'FINISHED']);
});
