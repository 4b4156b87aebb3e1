import type { Machine, Step } from '../../../src/core/index.js';
import type { Outbound } from '../../../src/net/index.js';
import { fsm } from '../build.js';
import { isUnknown } from '../client.js';
import { SECOND } from '../clock.js';
import { mayCallsOverlap, range, type Stage, type Workload } from './workload.js';

const INSTANCES = '/api/machines/tenant/instances';
const TICK_MS = 7 * SECOND;
const MOST_TICKS = 20;
const REGIONS: Record<string, string> = { disk: 'storage', backup: 'storage', zone: 'dns', undo: 'all' };

type TenantStep = Step<any, any>;

/** Three regions: two with hooks and one with children. A timer repeats above them, and one state defers. */
function chartMachines(outbound: Outbound, origin: string): Machine[] {
  const post = (name: string) => ({
    timeout: '100s',
    async run({ id, assertCurrent, signal }: any) {
      const { status } = await outbound.request({
        url: `${origin}/${name}/${id}`,
        method: 'POST',
        beforeSend: assertCurrent,
        signal,
      });
      return status === 200
        ? fsm.done('made', { [name]: true })
        : fsm.retry(`The provider answered ${status}`);
    },
    retry: { attempts: 3 },
    onAnswer: (step: TenantStep) => step.update(step.payload.data),
  });
  const end = { terminal: true };
  const tenant = fsm.buildMachine({
    name: 'tenant',
    initial: 'building',
    data: { ticks: 0, amended: [] },
    states: {
      building: {
        parallel: true,
        onDone: 'finish',
        timers: { tick: { every: TICK_MS, event: 'tick' } },
        states: {
          storage: {
            initial: 'disk',
            states: { disk: { hook: 'disk', defer: ['amend'] }, backup: { hook: 'backup' }, stored: end },
          },
          dns: { initial: 'zone', states: { zone: { hook: 'zone' }, named: end } },
          seats: {
            initial: 'seating',
            states: {
              seating: {
                children: { machine: 'seat', each: () => [1, 2], onDone: 'seated', cancel: 'cancel' },
              },
              full: end,
            },
          },
        },
      },
      undoing: { hook: 'undo' },
      live: {},
      abandoned: {},
    },
    events: { made: { accepts: '*' }, tick: {}, amend: {}, seated: {}, finish: {}, fail: {}, cancel: {} },
    transitions: [
      { from: 'disk', event: 'made', to: 'backup' },
      { from: 'backup', event: 'made', to: 'stored' },
      { from: 'zone', event: 'made', to: 'named' },
      { from: 'seating', event: 'seated', to: 'full' },
      { from: 'building', event: 'tick', set: { ticks: ({ data }: any) => data.ticks + 1 } },
      { from: 'building', to: 'undoing', guard: ({ data }: any) => data.ticks >= MOST_TICKS },
      { from: 'building', event: 'finish', to: 'live' },
      { from: 'building', event: ['cancel', 'fail'], to: 'undoing' },
      { from: 'undoing', event: 'made', to: 'abandoned' },
      {
        from: '*',
        event: 'amend',
        set: { amended: ({ data, payload }: any) => [...data.amended, payload.token] },
      },
    ],
    hooks: Object.fromEntries(Object.keys(REGIONS).map((name) => [name, post(name)])),
  });
  const seat = fsm.buildMachine({
    name: 'seat',
    initial: 'open',
    states: { open: { timeout: { after: 9 * SECOND, event: 'take' } }, taken: end, cancelled: end },
    transitions: [
      { from: 'open', event: 'take', to: 'taken' },
      { from: 'open', event: 'cancel', to: 'cancelled' },
    ],
  });
  return [tenant, seat];
}

/** Statecharts: a hook in each region, a join, children, a repeating timer and deferred events. */
export function charts({ world, network, store, client }: Stage): Workload {
  const { clock, random } = world;
  const ids = range(random.between(1, 3)).map((number) => `t${number}`);
  const open = new Set<string>();
  const reported = new Map<string, string | undefined>();
  /** By token, how often each `amend` may have taken effect. */
  const amends = new Map<string, number[]>();
  world.favour('a message is delayed', random.pick([0, 0.08, 0.2]));

  const origin = network.add('provider', {
    async serve({ path }) {
      const [, hook, id] = path.split('/');
      const beside = Object.keys(REGIONS).filter((other) => open.has(`${other} ${id}`));
      const rival = beside.find(
        (other) => [REGIONS[hook!], 'all'].includes(REGIONS[other]) || hook === 'undo',
      );
      world.expect(!rival || mayCallsOverlap(world), 3, () => `${id} called ${hook} while ${rival} was open`);
      if (beside.length > 0 && !rival) world.count('two regions had a call open');
      open.add(`${hook} ${id}`);
      await clock.sleep(random.spread(10, 6 * SECOND));
      open.delete(`${hook} ${id}`);
      return { status: 200 };
    },
  });

  async function play(id: string): Promise<void> {
    await client.once('POST', INSTANCES, { id });
    const send = (event: string, data = {}) =>
      client.once('POST', `${INSTANCES}/${id}/events`, { event, data });
    for (const number of range(random.between(0, 3))) {
      const token = `${id}.${number}`;
      const reply = await send('amend', { token });
      const isDeferred = reply.body?.status === 'deferred';
      if (isDeferred) world.count('an event was deferred');
      amends.set(
        token,
        reply.status === 200 || isDeferred ? [1] : reply.status === 202 || isUnknown(reply) ? [0, 1] : [0],
      );
    }
    await clock.sleep(random.spread(50, 8 * SECOND));
    if (random.chance(0.5)) await send('cancel');
  }

  function check(id: string): void {
    const instance = store.peek('tenant', id)?.body.instance;
    if (!instance) return;
    const { data, state, createdAt, problems = [] } = instance;
    const shows = (kind: string): boolean => problems.some((problem: any) => problem.kind === kind);
    world.expect(
      ['live', 'abandoned'].includes(state) || shows('hook'),
      8,
      () => `${id} is stuck in ${state}, and shows no problem`,
    );

    for (const [call, hook] of reported)
      if (hook && call.startsWith(`${id} `))
        world.expect(
          data[hook] || shows('answer'),
          8,
          () => `The answer of ${id}'s ${hook} is recorded nowhere`,
        );
    for (const [token, times] of amends) {
      const found = data.amended.filter((each: string) => each === token).length;
      world.expect(
        !token.startsWith(`${id}.`) || times.includes(found),
        1,
        () => `${token} took effect ${found} times`,
      );
    }

    const turns = store
      .allHistory()
      .flatMap((row) =>
        row.id === id && row.event === 'tick' ? Math.floor((row.at - createdAt) / TICK_MS) : [],
      );
    world.expect(
      turns.every((turn, index) => turn > (turns[index - 1] ?? 0)),
      4,
      () => `${id} ticked early or twice in a turn: ${turns}`,
    );

    const seats = store
      .allRows()
      .filter(({ machine, body }) => machine === 'seat' && body.instance.parent.id === id);
    world.expect(seats.length === 2, 1, () => `${id} has ${seats.length} children`);
    if (state !== 'live') return;
    world.count('regions joined');
    const isWhole = data.disk && data.backup && data.zone && seats.every((seat) => seat.state === 'taken');
    world.expect(isWhole, 1, () => `${id} joined before its regions were done`);
  }

  return {
    machines: () => chartMachines(network, origin),
    drive: async () => void (await Promise.all(ids.map(play))),
    isDone: () => store.allRows().every(({ body }) => body.instance.deadline === null),
    observe({ batch }) {
      for (const { input } of batch) {
        const { op, address, step, outcome } = JSON.parse(JSON.parse(input!).json);
        // A call that ran twice can report twice, and only its first report counts.
        if (op === 'result' && !reported.has(`${address.id} ${step}`))
          reported.set(`${address.id} ${step}`, Object.keys(outcome?.data ?? {})[0]);
      }
    },
    verify: async () => ids.forEach(check),
  };
}
