import type { Machine, Step } from '../../../src/core/index.js';
import type { Outbound } from '../../../src/net/index.js';
import { fsm } from '../build.js';
import { SECOND } from '../clock.js';
import { LARGEST_SKEW_MS } from '../workers.js';
import { Ledger } from './ledger.js';
import { mayCallsOverlap, range, type Stage, type Workload } from './workload.js';

const INSTANCES = '/api/machines/order/instances';
const PATIENCE_MS = 8 * SECOND;

type OrderStep = Step<any, any>;
const noteToken = (step: OrderStep): void => step.note(step.payload.token);

/** An order is charged, and refunded if it is cancelled. A `faulty` one has a timeout that throws, and a bad spawn. */
function orderMachine(outbound: Outbound, origin: string): Machine {
  const post = (path: string, event: string) => ({
    timeout: '100s',
    async run({ id, assertCurrent, signal }: any) {
      const request = { url: `${origin}/${path}/${id}`, method: 'POST', beforeSend: assertCurrent, signal };
      const { status } = await outbound.request(request);
      return status === 200 ? fsm.done(event, { [path]: true }) : fsm.retry(`The bank answered ${status}`);
    },
    retry: { attempts: 2 },
    onAnswer: (step: OrderStep) => step.update(step.payload.data),
  });
  const keepData = (step: OrderStep): void => step.update(step.payload);
  return fsm.buildMachine({
    name: 'order',
    initial: 'placed',
    onCreate(step: OrderStep) {
      step.note(step.data.token);
      if (step.data.faulty) step.spawn({ machine: 'misspelt', id: step.id });
    },
    states: {
      placed: { timeout: { after: PATIENCE_MS, event: 'expire' } },
      charging: { hook: 'charge' },
      refunding: { hook: 'refund' },
      ended: { terminal: true },
    },
    transitions: [
      { from: 'placed', event: 'pay', to: 'charging', action: noteToken },
      {
        from: 'placed',
        event: 'expire',
        to: 'ended',
        action: ({ data }: OrderStep) => void (data.faulty && data.no.field),
      },
      { from: 'charging', event: 'cancel', to: 'refunding', action: noteToken },
      { from: ['charging', 'refunding'], event: 'done', to: 'ended', action: keepData },
    ],
    hooks: { charge: post('charged', 'done'), refund: post('refunded', 'done') },
  });
}

/** The eighth guarantee: whatever cannot take effect is refused, or kept in sight. */
export function orders(stage: Stage): Workload {
  const { world, network, store } = stage;
  const { clock, random } = world;
  const ledger = new Ledger(stage);
  const ids = range(random.between(2, 5)).map((number) => `o${number}`);
  const paidAt = new Map<string, number>();
  const reported = new Set<string>();
  const charged = new Set<string>();
  const open = new Set<string>();
  world.favour('a message is delayed', random.pick([0, 0.08, 0.2]));

  const origin = network.add('bank', {
    async serve({ path }) {
      const id = path.split('/')[2]!;
      world.expect(!open.has(id) || mayCallsOverlap(world), 3, () => `${id} has two calls open`);
      open.add(id);
      await clock.sleep(random.spread(10, 5 * SECOND));
      open.delete(id);
      return { status: 200 };
    },
  });

  async function play(id: string): Promise<void> {
    const path = `${INSTANCES}/${id}`;
    await ledger.create(INSTANCES, { id, data: { faulty: random.chance(0.25) }, machineVersion: 1 });
    if (random.chance(0.3)) return;
    await clock.sleep(random.pick([100, 100, PATIENCE_MS + 3 * LARGEST_SKEW_MS]));
    paidAt.set(id, clock.now);
    await ledger.send(path, 'pay');
    await clock.sleep(random.spread(50, 2 * SECOND));
    await ledger.send(path, 'cancel');
  }

  function check(id: string): void {
    const instance = store.peek('order', id)?.body.instance;
    if (!instance) return;
    const { data, state, deadline, createdAt, problems = [] } = instance;
    const rows = store.allHistory().filter((row) => row.id === id);
    const has = (event: string): boolean => rows.some((row) => row.event === event);
    const shows = (kind: string): boolean => problems.some((problem: any) => problem.kind === kind);

    const isLate = (paidAt.get(id) ?? 0) - LARGEST_SKEW_MS >= createdAt + PATIENCE_MS;
    if (isLate) world.count('an event came after its deadline');
    world.expect(!isLate || data.faulty || !has('pay'), 4, () => `${id} was paid after its deadline`);

    if (has('hook-answered')) world.count('a superseded call answered');
    world.expect(
      !charged.has(id) || data.charged || shows('answer'),
      8,
      () => `The answer of ${id}'s charge is recorded nowhere`,
    );
    const isStuck = state === 'charging' || state === 'refunding';
    world.expect(!isStuck || shows('hook'), 8, () => `${id} is stuck in ${state}, and shows no problem`);

    if (!data.faulty) return;
    world.count('a message was returned to its sender');
    world.expect(shows('message'), 8, () => `${id} was not told that its spawn failed`);
    if (state !== 'placed') return;
    world.count('a timeout failed and stayed');
    world.expect(deadline !== null && shows('timeout'), 8, () => `The timeout of ${id} is gone`);
  }

  return {
    machines: () => [orderMachine(network, origin)],
    drive: async () => void (await Promise.all(ids.map(play))),
    isDone: () =>
      store
        .allRows()
        .every(
          ({ body: { instance } }) =>
            instance.deadline === null || instance.problems?.some(({ kind }: any) => kind === 'timeout'),
        ),
    observe({ batch }) {
      for (const { input } of batch) {
        const { op, address, step, outcome } = JSON.parse(JSON.parse(input!).json);
        // A call that ran twice can report twice, and only its first report counts.
        if (op !== 'result' || reported.has(`${address.id} ${step}`)) continue;
        reported.add(`${address.id} ${step}`);
        if (outcome?.data?.charged) charged.add(address.id);
      }
    },
    async verify() {
      ids.forEach(check);
      await ledger.verify();
    },
  };
}
