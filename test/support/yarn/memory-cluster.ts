import type { Address, Change } from '../../../src/core/index.js';
import { at, MACHINES, SCHEDULER } from '../../../src/products/yarn/ids.js';
import { formatAddress } from '../../../src/runtime/address.js';
import { instanceOf } from '../../../src/runtime/entity/state.js';
import type { Instance } from '../../../src/runtime/instance.js';
import type { Intent } from '../../../src/runtime/operations.js';
import { type Commit, MemoryDriver } from '../../../src/testing/memory-driver.js';
import { machines } from './machines.js';

/** YARN's machines on the driver of `testMachine`. Messages arrive in the order that `pick` chooses. */
export class MemoryCluster {
  readonly instances = new Map<string, Instance<string, any>>();
  readonly history: (Address & Change)[] = [];
  /** Messages that had no row, and those that had no instance or broke an action. */
  readonly dropped: string[] = [];
  readonly faults: string[] = [];
  /** By machine, the longest that an instance's data has been. */
  readonly largest = new Map<string, number>();
  delivered = 0;
  readonly #driver = new MemoryDriver(
    1_000_000,
    (name) => machines.get(name),
    (commit) => this.#observe(commit),
  );
  #apps = 0;
  #requests = 0;

  constructor(
    readonly pick: (choices: number) => number = () => 0,
    scheduler = {},
  ) {
    this.#request(SCHEDULER, { kind: 'create', data: { cluster: 1, ...scheduler } });
  }

  get = (kind: keyof typeof MACHINES, id: string) => this.instances.get(formatAddress(at(kind, id)))!;
  all = (kind: keyof typeof MACHINES) =>
    [...this.instances.values()].filter(({ machine }) => machine === MACHINES[kind]);
  get scheduler() {
    return this.get('scheduler', SCHEDULER.id).data;
  }

  addNode(id: string, vcores = 2) {
    this.#request(at('node', id), {
      kind: 'create',
      data: { name: id.split(':')[0], memoryMb: 4096, vcores },
    });
  }

  submit(spec: object): string {
    const id = `application_1_${String(++this.#apps).padStart(4, '0')}`;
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
    };
    this.#request(at('app', id), { kind: 'create', data });
    return id;
  }

  send(to: Address, name: string, data?: unknown) {
    this.#request(to, { kind: 'event', name, data });
  }

  /** False if no message is waiting. */
  deliverOne(): boolean {
    const { inFlight } = this.#driver;
    if (inFlight.length === 0) return false;
    const [message] = inFlight.splice(this.pick(inFlight.length), 1);
    this.delivered++;
    this.#driver.signal(message!.address, message!);
    return true;
  }

  /** Moves the clock on and fires what is then due. */
  advance(ms: number) {
    const now = this.#driver.now + ms;
    this.#driver.now = now;
    for (const instance of [...this.instances.values()])
      if ((instance.deadline ?? Infinity) <= now) this.#driver.signal(instance, { op: 'wake', at: now });
  }

  /** Sent as an instance would, so that a refusal is reported like any other. */
  #request(address: Address, intent: Intent) {
    const stamp = { id: `test-${++this.#requests}`, at: this.#driver.now };
    this.#driver.signal(address, {
      op: 'request',
      address,
      ...stamp,
      intent,
      by: 'test',
      fromInstance: true,
    });
  }

  #observe({ state, changes, reports }: Commit) {
    const { address } = state;
    const instance = instanceOf(state);
    if (instance) this.instances.set(formatAddress(address), instance);
    else this.instances.delete(formatAddress(address));
    const size = state.instance?.data.length ?? 0;
    this.largest.set(address.machine, Math.max(size, this.largest.get(address.machine) ?? 0));
    for (const change of changes) this.history.push({ ...address, ...change });
    for (const report of reports) {
      if (report.kind !== 'dropped' || report.problem.code === 'exists') continue;
      // A node that has ended may be deleted before its applications, whose order to remove logs then finds nobody.
      const { intent } = report.request;
      if (report.problem.code === 'not-found' && 'data' in intent && Object(intent.data).kind === 'purge')
        continue;
      const list = report.problem.code === 'not-allowed' ? this.dropped : this.faults;
      list.push(`${formatAddress(address)}: ${report.problem.message}`);
    }
  }
}
