import type { FeedRow } from '../../../src/store/store.js';
import { livesIn } from '../checks.js';
import type { Reply } from '../client.js';
import { MINUTE, SECOND } from '../clock.js';
import { HELD, leaseMachine } from './lease-machine.js';
import { Ledger } from './ledger.js';
import { range, type Stage, type Workload } from './workload.js';

const INSTANCES = '/api/machines/lease/instances';
const NAMES = ['ash', 'birch', 'cedar'];
/** The hops between a deadline and its event, when nothing is wrong. */
const ON_TIME_MS = 500;

/** Parked requests can end a life and begin the next in one millisecond. A worker without the machine shows no data. */
const isSameLife = (shown: any, written: any): boolean =>
  shown?.createdAt === written.createdAt &&
  (!shown.data || !written.data || shown.data.life === written.data.life);

/** Some callers share a few instances of a user's machine, and do everything to them at once, or only fight over their names. */
export function leases(stage: Stage, { overNames = false } = {}): Workload {
  const { world, client, network, store } = stage;
  const { clock, random } = world;
  const ledger = new Ledger(stage);
  const ids = range(random.between(overNames ? 2 : 1, 3)).map((number) => `l${number}`);
  const passwords = [world.plant('planted-password-one'), world.plant('planted-password-two')];
  const deleted = new Set<string>();
  let creates = 0;
  const unlocked = new Set<string>();
  const weights: Record<string, number> = overNames
    ? { rename: 10 }
    : { open: 4, close: 2, add: 2, beat: 2, rename: 1, rekey: 0.5 };
  const lifecycle = { delete: random.pick([0, 1.5]), migrate: random.pick([0, 0.5]) };
  // The long one is beyond the view of the frequent sweep.
  const holdMs = random.chance(0.25) ? 20 * MINUTE : 30 * SECOND;
  if (holdMs > MINUTE) world.favour('an alarm is lost', 0.4);
  if (overNames) world.favour('a store call is slow', 0.12);
  const abortable = random.chance(0.5);
  const longestPause = random.pick([300, 3 * SECOND, 25 * SECOND]);

  const origin = network.add('lock', {
    serve({ method, path, headers }) {
      world.expect(passwords.includes(headers.authorization!), 7, () => 'A hook could not open its secret');
      if (method === 'PUT') unlocked.add(path);
      return { status: unlocked.has(path) ? 200 : 404 };
    },
  });

  async function create(id: string): Promise<void> {
    const data = {
      life: ++creates,
      password: passwords[0],
      name: overNames || random.chance(0.3) ? random.pick(NAMES) : undefined,
    };
    await readBack(id, await ledger.create(INSTANCES, { id, data, machineVersion: 1 }));
  }

  async function act(id: string): Promise<void> {
    const action = random.weighted<string>({ ...weights, ...lifecycle });
    if (action === 'migrate') {
      await client.once('POST', '/api/machines/lease/migrations', { to: 2, states: { held: 'leased' } });
    } else if (action === 'delete') {
      deleted.add(id);
      const { status, body } = await client.once('DELETE', `${INSTANCES}/${id}`);
      const shown = status === 200 && (await client.once('GET', `${INSTANCES}/${id}`)).body;
      world.expect(!shown || !isSameLife(shown, body), 5, () => `${id} is shown after its deletion`);
    } else {
      // A rename that crashes, and is out of date when it returns, leaves its claim behind.
      const ifVersion =
        action === 'rename' && random.chance(0.3)
          ? store.peek('lease', id)?.body.instance.version
          : undefined;
      const name = ifVersion ? random.uuid() : random.pick(NAMES);
      const data = { rename: { name }, rekey: { password: passwords[1] } }[action];
      const reply = await ledger.send(`${INSTANCES}/${id}`, action, data, ifVersion);
      if (reply.body?.code === 'not-unique') world.count('a unique value was refused');
      await (reply.status === 404 ? create(id) : readBack(id, reply));
    }
  }

  async function readBack(id: string, { status, body: written }: Reply): Promise<void> {
    if ((status !== 200 && status !== 201) || !random.chance(0.3)) return;
    const read = await client.once('GET', random.pick([INSTANCES, `${INSTANCES}/${id}`]));
    if (read.status !== 200 && read.status !== 404) return;
    const shown = (read.body.items ?? [read.body]).find((item: any) => item.id === id);
    const shows = isSameLife(shown, written) ? shown.version >= written.version : deleted.has(id);
    world.expect(
      shows,
      5,
      () => `After version ${written.version} of ${id}, a read gave ${JSON.stringify(shown)}`,
    );
  }

  /** Replays one instance's history, and returns how late its last timeout fired. */
  function checkLife(rows: FeedRow[]): number | undefined {
    let opening: string | undefined;
    let stepsHeard = 0;
    let deadline = Infinity;
    let lateness: number | undefined;
    for (const row of rows) {
      const { event, note, at, from, to } = row;
      const what = (): string => JSON.stringify(row);
      if (event === 'open') [opening, stepsHeard] = [note, 0];
      if (event === 'halfway' || event === 'opened') {
        const step = ['first', 'second'][stepsHeard++];
        const isCurrent = note === opening && step === (event === 'halfway' ? 'first' : 'second');
        world.expect(isCurrent, 3, () => `A stale answer of a hook took effect: ${what()}`);
        world.expect(unlocked.has(`/${note}/${step}`), 2, () => `The hook never did its work: ${what()}`);
      }
      if (event === 'beat' && HELD.includes(to!)) world.count('a heartbeat moved a deadline');
      if (event === 'migrate') world.count('an instance was migrated');
      if (event === 'opened' || event === 'beat') deadline = at + holdMs;
      if (event !== 'expire') continue;
      world.count('a timeout fired');
      world.expect(
        HELD.includes(from!) && at >= deadline,
        4,
        () => `A timeout fired early or again: ${what()}`,
      );
      lateness = at - deadline;
    }
    const { id, incarnation } = rows[0]!;
    const instance = store.peek('lease', id)?.body.instance;
    const total = rows.filter(({ event }) => event === 'add').length;
    const agrees = instance?.incarnation !== incarnation || (instance.data.total ?? 0) === total;
    world.expect(
      agrees,
      1,
      () => `The data of ${id} counts ${instance.data.total} events, its history ${total}`,
    );
    return lateness;
  }

  /** Whatever the faults left behind in an entity, its next timeout has to be on time. */
  async function checkPunctuality(id: string): Promise<void> {
    const send = (event: string): Promise<unknown> =>
      client.must('POST', `${INSTANCES}/${id}/events`, { event, data: { token: 'calm' } });
    await send('open');
    await clock.sleep(holdMs / 2);
    await send('beat');
    // Its hook may be waiting out a superseded call that was lost, for that call's timeout and 15 seconds.
    for (let waited = 0; waited < 90 && store.peek('lease', id)?.state === 'opening'; waited++)
      await clock.sleep(1000);
    await clock.sleep(2 * holdMs);
    const life = livesIn(store).findLast(([first]) => first!.machine === 'lease' && first!.id === id)!;
    const lateness = life.at(-1)?.event === 'expire' ? checkLife(life)! : Infinity;
    world.expect(
      lateness <= ON_TIME_MS,
      4,
      () => `With no fault about, a timeout of ${id} was ${lateness} ms late`,
    );
  }

  return {
    machines: () =>
      (world.strikes('a worker lacks a definition') ? ([1] as const) : ([1, 2] as const)).map((version) =>
        leaseMachine(version, network, origin, holdMs, abortable),
      ),
    async drive() {
      await Promise.all(ids.map(create));
      const callers = range(random.between(2, 3)).map(async () => {
        for (const _ of range(random.between(4, 8))) {
          await act(random.pick(ids));
          await clock.sleep(random.spread(1, longestPause));
        }
      });
      await Promise.all(callers);
    },
    isDone: () => store.allRows().every(({ machine, state }) => machine !== 'lease' || state === 'idle'),
    async verify() {
      for (const life of livesIn(store)) if (life[0]!.machine === 'lease') checkLife(life);
      const alive = ids.filter((id) => store.peek('lease', id));
      // An entity waits for the alarm that it has, so a lost one holds up later timeouts until the sweep.
      const canBePunctual = alive.length > 0 && !world.hasSeen('an alarm is lost');
      if (canBePunctual && random.chance(0.3)) await checkPunctuality(random.pick(alive));
      await ledger.verify();
    },
  };
}
