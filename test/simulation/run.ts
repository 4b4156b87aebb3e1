import { invokeTimer } from '../../src/host/timer-triggers.js';
import { checkClaims, checkHistory, checkIndex, checkLeftovers, checkSizes, unfinished } from './checks.js';
import { Client } from './client.js';
import { DAY, MINUTE, SECOND } from './clock.js';
import type { Counts } from './coverage.js';
import { serveClientCalls } from './engine/client-endpoint.js';
import { Entities } from './engine/entities.js';
import { observeCommits } from './engine/observe.js';
import { Orchestrations } from './engine/orchestrations.js';
import { Queues } from './engine/queues.js';
import { faultyStore } from './faulty-store.js';
import { takeOverGlobals } from './globals.js';
import { MemoryStore } from './memory-store.js';
import { Network } from './network.js';
import { Workers } from './workers.js';
import { SHARES, WORKLOADS, type WorkloadName } from './workloads/index.js';
import type { Stage, Workload } from './workloads/workload.js';
import { type Violation, World } from './world.js';

const LONGEST_STORM_MS = 8 * MINUTE;
const SWEEP_EVERY_MS = 5 * MINUTE;
/** A lost hook is noticed after 10 minutes, and a message can be held for as long. */
const TIME_TO_SETTLE_MS = 45 * MINUTE;

/** Azure with one worker or two, and the embedded host. */
const ENGINES = [{ workers: 1 }, { workers: 2 }, { workers: 1, sharesCommits: true }];

export interface Outcome {
  readonly workload: WorkloadName;
  readonly violation: Violation | undefined;
  readonly counts: Counts;
  readonly fingerprint: string;
}

export interface RunOptions {
  /** In place of the one that the seed picks. */
  readonly workload?: WorkloadName;
  readonly trace?: (line: string) => void;
}

/** One workload under one storm of faults, then the calm, then the checks. */
export async function runSeed(seed: number, options: RunOptions = {}): Promise<Outcome> {
  const world = new World(seed, options.trace);
  const picked = world.random.weighted(SHARES);
  const workload = options.workload ?? picked;
  const crash = (error: unknown): void =>
    world.expect(false, 'harness', () => (error instanceof Error ? error.stack! : String(error)));

  const restore = takeOverGlobals(world);
  process.on('unhandledRejection', crash);
  let isOver = false;
  const giveUpAt = world.clock.now + 3 * DAY;
  try {
    new Run(world, workload)
      .play()
      .catch(crash)
      .finally(() => (isOver = true));
    await world.clock
      .run(() => isOver || world.violation !== undefined || world.clock.now > giveUpAt)
      .catch(crash);
  } finally {
    process.off('unhandledRejection', crash);
    restore();
  }
  world.expect(isOver, 'settles', () => 'The run waits for something that will never happen');
  return { workload, violation: world.violation, counts: world.counts, fingerprint: world.fingerprint() };
}

class Run {
  readonly #stage: Stage;
  readonly #workload: Workload;
  readonly #workers: Workers;
  readonly #queues: Queues;
  #isDriving = true;

  constructor(
    private readonly world: World,
    name: WorkloadName,
  ) {
    const store = new MemoryStore();
    const network = new Network(world, store);
    const parts = { store: faultyStore(world, store), outbound: network };
    const engine = world.random.pick(ENGINES);
    const workers = new Workers(world, engine.workers, () => ({
      ...parts,
      machines: this.#workload.machines?.(),
    }));
    const queues = new Queues(world);
    const observe = observeCommits(world);
    const entities = new Entities(world, workers, queues, (commit) => {
      observe(commit);
      this.#workload.observe?.(commit);
      if (commit.after?.claims.length) checkClaims(this.#stage);
    });
    const orchestrations = new Orchestrations(world, workers, queues, entities);
    if (engine.sharesCommits)
      entities.sharing = { store, start: (...start) => orchestrations.start(...start) };
    serveClientCalls(world, entities, orchestrations);
    const client = new Client(world, workers);
    this.#stage = { world, client, network, store, entities };
    this.#workload = WORKLOADS[name](this.#stage);
    this.#workers = workers;
    this.#queues = queues;

    for (const name of Object.keys(process.env)) if (name.startsWith('STATEHOUSE_')) delete process.env[name];
    Object.assign(process.env, this.#workload.env, {
      STATEHOUSE_CREDENTIALS: `tester:operator:${client.credential}`,
      STATEHOUSE_ENCRYPTION_KEY: world.random.bytes(32).toString('base64'),
    });
  }

  async play(): Promise<void> {
    const { world } = this;
    const stage = this.#stage;
    await stage.client.must('GET', '/health');
    await this.#workload.prepare?.();
    await this.#storm();
    await this.#settle();
    for (const check of [checkHistory, checkIndex, checkSizes, checkClaims]) check(stage);
    await this.#workload.verify();

    await this.#nextDay();
    world.expect(await this.#comesToRest(), 'settles', () => this.#backlog()!);
    for (const check of [checkHistory, checkIndex, checkClaims, checkLeftovers]) check(stage);
  }

  async #storm(): Promise<void> {
    const { world } = this;
    const { clock, random } = world;
    world.calm = false;
    this.#workers.unsettle();
    void this.#sweepRegularly();
    const driving = this.#workload.drive().then(() => {
      this.#isDriving = false;
      return clock.sleep(random.spread(10, MINUTE));
    });
    await Promise.race([driving, clock.sleep(LONGEST_STORM_MS)]);
    world.calm = true;
    world.note('--', 'The faults stop');
    this.#workers.heal(world.hasSeen('a worker lacks a definition'));
  }

  /** The sweep is a backstop. Once the faults stop, it runs only if the engine has lost or refused something. */
  async #sweepRegularly(): Promise<void> {
    const { world } = this;
    await world.clock.sleep(world.random.between(0, SWEEP_EVERY_MS));
    while (!world.calm || this.#mayNeedSweep()) {
      this.#queues.after(0, () => this.#sweep());
      await world.clock.sleep(SWEEP_EVERY_MS);
    }
  }

  #mayNeedSweep(): boolean {
    return this.world.hasSeen(
      'an alarm is lost',
      'a worker could not start',
      'a call of a hook is lost',
      'an engine call fails before it takes effect',
    );
  }

  async #sweep(): Promise<void> {
    await this.#workers
      .run((app) => invokeTimer(app, 'sweep'))
      .catch((error) => {
        if (!this.world.hasSeen('a worker could not start')) throw error;
      });
  }

  async #settle(): Promise<void> {
    const { world } = this;
    if (await this.#comesToRest()) return;
    // The frequent sweep looks only at entities that were touched lately.
    world.expect(this.#mayNeedSweep(), 'settles', () => this.#backlog()!);
    await this.#nextDay();
    world.expect(await this.#comesToRest(), 'settles', () => this.#backlog()!);
  }

  /** The service is stopped for a day, so all that falls due meanwhile happens once, late. */
  async #nextDay(): Promise<void> {
    await this.#waitFor(() => this.#queues.busy === 0);
    this.world.clock.now += DAY + MINUTE;
    await this.#sweep();
  }

  #comesToRest(): Promise<boolean> {
    return this.#waitFor(() => this.#backlog() === undefined);
  }

  async #waitFor(holds: () => boolean): Promise<boolean> {
    const { clock } = this.world;
    const giveUpAt = clock.now + TIME_TO_SETTLE_MS;
    for (let pause = SECOND; !holds(); pause = Math.min(pause * 1.5, 20 * SECOND)) {
      if (clock.now > giveUpAt) return false;
      await clock.sleep(pause);
    }
    return true;
  }

  #backlog(): string | undefined {
    for (const state of this.#stage.entities.states()) {
      const what = unfinished(state, this.world.clock.now);
      if (what) return `${state.address.machine}/${state.address.id} never gets past its ${what}`;
    }
    if (this.#isDriving || this.#workload.isDone?.() === false) return 'The work never ends';
    return this.#queues.busy > 0 ? 'The engine never falls quiet' : undefined;
  }
}
