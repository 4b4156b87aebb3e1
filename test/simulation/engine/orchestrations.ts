import {
  type ActivityCall,
  type Orchestration,
  replay,
  type TaskResult,
} from '../../../src/host/engine/replay.js';
import { toJsonText } from '../../../src/host/worker-protocol.js';
import { MINUTE, NOBODY } from '../clock.js';
import type { Workers } from '../workers.js';
import type { World } from '../world.js';
import type { Entities } from './entities.js';
import type { Queues } from './queues.js';

export interface Run extends Orchestration {
  status: 'Running' | 'Completed' | 'Failed' | 'Terminated';
}

type Outcome = Pick<TaskResult, 'value' | 'error'>;

/** Runs orchestrations, their timers and their activities, each at least once. */
export class Orchestrations {
  readonly all = new Map<string, Run>();

  constructor(
    private readonly world: World,
    private readonly workers: Workers,
    private readonly queues: Queues,
    private readonly entities: Entities,
  ) {}

  /** False if one with this id is running. A finished one is overwritten, and runs again. */
  start(name: string, id: string, input: string): boolean {
    if (this.all.get(id)?.status === 'Running') return false;
    const { world } = this;
    const run: Run = {
      id,
      name,
      input,
      createdAt: world.clock.now,
      actions: 0,
      results: [],
      status: 'Running',
    };
    this.all.set(id, run);
    world.note(`start ${name} ${id}`, input);
    this.queues.after(this.queues.delay(), () => this.#advance(run));
    return true;
  }

  async #advance(run: Run): Promise<void> {
    const { world, queues } = this;
    if (run.status === 'Terminated') return;
    if (world.strikes(run.name.startsWith('alarm') ? 'an alarm is lost' : 'a call of a hook is lost')) {
      run.status = 'Failed';
      return;
    }
    const decision = await this.workers.run((app) => replay(app, run));
    if (!decision) return queues.sendBack(() => this.#advance(run));
    const { status, actions, signals, dueAt, activity, output } = decision;
    world.expect(status !== 'Failed', 'settles', () => `The orchestration ${run.name} failed: ${output}`);

    const finish = (outcome: Outcome): void => queues.send(() => this.#receive(run, actions - 1, outcome));
    for (const signal of signals) this.entities.signal(signal);
    if (dueAt !== undefined) world.clock.after(dueAt - world.clock.now, () => finish({}), NOBODY);
    if (activity) this.#dispatch(activity, finish);

    if (world.strikes('an orchestration crashes before its commit'))
      queues.sendBack(() => this.#advance(run));
    else Object.assign(run, { status, actions });
  }

  /** The first result of a task counts. One that comes before its task is committed is dropped. */
  async #receive(run: Run, task: number, outcome: Outcome): Promise<void> {
    if (run.status !== 'Running' || task !== run.actions - 1 || run.results.at(-1)?.task === task) return;
    run.results.push({ task, at: this.world.clock.now, ...outcome });
    await this.#advance(run);
  }

  #dispatch(activity: ActivityCall, finish: (outcome: Outcome) => void): void {
    const { world, queues } = this;
    const execute = (): Promise<void> => this.#execute(activity, finish);
    const delay = queues.delay();
    queues.after(delay, execute);
    if (world.strikes('an activity runs twice at once'))
      queues.after(delay + world.random.spread(1, 100), execute);
    if (world.strikes('an activity runs again later'))
      queues.after(world.random.spread(100, 10 * MINUTE), execute);
  }

  async #execute(activity: ActivityCall, finish: (outcome: Outcome) => void): Promise<void> {
    const { world } = this;
    const { name, input } = activity;
    const call = JSON.parse((input as { call: string }).call);
    const owner = { call, readsStale: world.strikes('an activity reads a stale index') };
    const invoke = this.workers.run(
      async (app) => toJsonText(await app.invoke(name, { string: JSON.stringify(input) })),
      owner,
    );
    const value = await invoke;
    if (value === undefined) return this.queues.sendBack(() => this.#execute(activity, finish));
    world.note('activity', value);
    finish(world.strikes('an activity fails in the host') ? { error: 'The host timed out.' } : { value });
  }
}
