import { type Accepted, type Address, expire, type Snapshot, start, step } from '../../../src/core/index.js';
import { drop } from '../../../src/core/step.js';
import { at, MACHINES, SCHEDULER } from '../../../src/products/yarn/ids.js';
import { yarnMachines } from '../../../src/products/yarn/machines/index.js';
import { readYarnSettings } from '../../../src/products/yarn/settings.js';

export const machines = new Map(yarnMachines(readYarnSettings({})).map((machine) => [machine.name, machine]));
const keyOf = ({ machine, id }: Address) => `${machine}/${id}`;

export const JOB = {
  kind: 'job',
  input: ['/in'],
  output: '/out',
  mapper: 'cat',
  reducer: 'cat',
  maps: 3,
  reduces: 1,
  parallelism: 50,
  taskAttempts: 4,
  taskTimeout: null,
  mapFailuresPercent: 0,
  reduceFailuresPercent: 0,
};

/** YARN's machines without the service. Messages keep their order per pair and no other, as in the real one. */
export class World {
  now = 1_000_000;
  readonly instances = new Map<string, Snapshot<string, any>>();
  readonly history: {
    machine: string;
    id: string;
    event: string;
    from: string | null;
    to: string | null;
    error?: string;
  }[] = [];
  /** Messages that had no row, and those that had no instance or broke an action. */
  readonly dropped: string[] = [];
  readonly faults: string[] = [];
  readonly largest = new Map<string, number>();
  delivered = 0;
  readonly #channels = new Map<string, (() => void)[]>();
  #serial = 0;

  constructor(readonly pick: (choices: number) => number = () => 0) {
    this.#create(SCHEDULER, { cluster: 1 }, null);
  }

  get = (kind: keyof typeof MACHINES, id: string) => this.instances.get(keyOf(at(kind, id)))!;
  all = (kind: keyof typeof MACHINES) =>
    [...this.instances]
      .filter(([key]) => key.startsWith(`${MACHINES[kind]}/`))
      .map(([, instance]) => instance);
  get scheduler() {
    return this.get('scheduler', SCHEDULER.id).data;
  }

  addNode(id: string, vcores = 2) {
    this.#create(at('node', id), { name: id.split(':')[0], memoryMb: 4096, vcores }, null);
  }

  submit(spec: object, fields = {}): string {
    const id = `application_1_${String(++this.#serial).padStart(4, '0')}`;
    const needs = { memoryMb: 512, vcores: 1, resources: 1 };
    const data = {
      name: id,
      type: 'T',
      user: 'u',
      queue: 'q',
      tags: [],
      spec,
      needs,
      sealed: '',
      maxAttempts: 2,
      ...fields,
    };
    this.#create(at('app', id), data, null);
    return id;
  }

  send(to: Address, name: string, data?: unknown) {
    const [machine, snapshot] = [machines.get(to.machine)!, this.instances.get(keyOf(to))];
    if (!snapshot) return void this.faults.push(`${name} found no ${keyOf(to)}`);
    const result = step(machine, snapshot, { name, data }, this.now);
    if (result.ok) return this.#adopt(to, result);
    (result.code === 'not-allowed' ? this.dropped : this.faults).push(`${keyOf(to)}: ${result.message}`);
    this.#adopt(to, drop(machine, snapshot, { name }, `Dropped: ${result.message}`, this.now));
  }

  /** False if no message is waiting. */
  deliverOne(): boolean {
    if (this.#channels.size === 0) return false;
    const [key, channel] = [...this.#channels][this.pick(this.#channels.size)]!;
    const deliver = channel.shift()!;
    if (channel.length === 0) this.#channels.delete(key);
    this.delivered++;
    deliver();
    return true;
  }

  /** Moves the clock on and fires what is then due. */
  advance(ms: number) {
    this.now += ms;
    for (const [key, snapshot] of [...this.instances]) {
      const address = { machine: key.split('/')[0]!, id: snapshot.id };
      const result = expire(machines.get(address.machine)!, snapshot, this.now);
      if (result) this.#adopt(address, result);
    }
  }

  #create(address: Address, data: unknown, parent: Address | null) {
    if (this.instances.has(keyOf(address))) return;
    const result = start(machines.get(address.machine)!, { id: address.id, data, parent }, this.now);
    if (result.ok) this.#adopt(address, result);
    else this.faults.push(`${keyOf(address)}: ${result.message}`);
  }

  #adopt(from: Address, { snapshot, effects }: Accepted) {
    const json = JSON.stringify(snapshot.data);
    this.largest.set(from.machine, Math.max(json.length, this.largest.get(from.machine) ?? 0));
    this.instances.set(keyOf(from), { ...snapshot, data: JSON.parse(json) });
    for (const effect of effects) {
      if (effect.kind === 'record') this.history.push({ ...from, ...effect.change });
      if (effect.kind === 'delete') this.instances.delete(keyOf(from));
      if (effect.kind !== 'send' && effect.kind !== 'spawn') continue;
      const data = effect.data && JSON.parse(JSON.stringify(effect.data));
      const key = `${keyOf(from)} ${keyOf(effect.to)}`;
      const deliver = () =>
        effect.kind === 'send'
          ? this.send(effect.to, effect.event, data)
          : this.#create(effect.to, data, from);
      this.#channels.set(key, [...(this.#channels.get(key) ?? []), deliver]);
    }
  }
}

/** A worker in a `World`, whose processes end when they are told to. */
export class PretendWorker {
  /** By container, the launch order of each process. */
  readonly running = new Map<string, any>();
  isDead = false;
  exitCodeFor: (order: any) => number = () => 0;
  downloadWorks = () => true;
  #received = 0;
  #seq = 0;

  constructor(
    readonly world: World,
    readonly id: string,
    readonly vcores = 2,
  ) {
    world.addNode(id, vcores);
  }

  get isServing() {
    return (
      !this.isDead &&
      ['RUNNING', 'UNHEALTHY', 'DECOMMISSIONING'].includes(this.world.get('node', this.id)?.state)
    );
  }

  heartbeat(bodies: object[] = [], trouble = '') {
    const reports = bodies.map((body) => ({ ...body, seq: ++this.#seq }));
    const send = () =>
      this.world.send(at('node', this.id), 'STATUS_UPDATE', { received: this.#received, trouble, reports });
    send();
    // An answer may be lost, and the worker then says it all again.
    if (this.world.pick(10) === 1 && this.isServing) send();
  }

  /** False if there were none. */
  takeOrders(): boolean {
    const orders = this.isServing ? this.world.get('node', this.id).data.orders : [];
    if (orders.length === 0) return false;
    this.#received = orders.at(-1).seq;
    this.heartbeat(orders.flatMap((order: any) => this.#obey(order)));
    return true;
  }

  /** Lets one process end by itself. False if there is none. */
  finishOne(only: (order: any) => boolean = () => true): boolean {
    const orders = this.isServing ? [...this.running.values()].filter(only) : [];
    if (orders.length === 0) return false;
    const order = orders[this.world.pick(orders.length)];
    const exitCode = this.exitCodeFor(order);
    const isPlan = order.work.kind === 'plan' && exitCode === 0;
    const result = isPlan ? { maps: this.world.get('app', order.app).data.spec.maps } : undefined;
    this.running.delete(order.container);
    this.heartbeat([{ kind: 'exited', container: order.container, exitCode, result }]);
    return true;
  }

  #obey(order: any): object[] {
    const { kind, container, resource, app } = order;
    if (kind === 'clean') return [{ kind: 'cleaned', app }];
    if (kind === 'download')
      return [
        { kind: this.downloadWorks() ? 'downloaded' : 'download-failed', resource, name: 'r', bytes: 1 },
      ];
    if (kind === 'stop')
      return this.running.delete(container)
        ? [{ kind: 'exited', container, exitCode: 143, stopped: true }]
        : [];
    this.running.set(container, order);
    return [{ kind: 'launched', container }];
  }
}

/** Runs until nothing is left to do, letting `only` those processes end. */
export function run(
  world: World,
  workers: PretendWorker[],

  only?: (order: any) => boolean,
) {
  for (;;) {
    const isBusy =
      world.deliverOne() || workers.some((worker) => worker.takeOrders() || worker.finishOne(only));
    if (!isBusy) return;
  }
}
