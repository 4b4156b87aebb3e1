import { type Duration, toMilliseconds } from '../base/duration.js';
import { quote } from '../base/text.js';
import type { NewInstance } from '../client/types.js';
import type { DataOf, EventOf, HookFunction, Machine } from '../core/index.js';
import { formatAddress } from '../runtime/address.js';
import { START } from './memory-driver.js';
import { TestInstance } from './test-instance.js';
import { type HookCall, type SentMessage, TestService } from './test-service.js';

/** By hook name. `'real'` runs the machine's own code. A hook with no entry waits for `answerHook`. */
export type FakeHooks<M extends Machine = Machine> = Readonly<
  Record<string, HookFunction<DataOf<M>, EventOf<M>> | 'real'>
>;

export interface TestOptions<M extends Machine> {
  readonly hooks?: FakeHooks<M>;
  /** Where the clock starts. Default: 1 January 2030. */
  readonly now?: number | Date;
}

/** Runs a machine in memory, with a clock that moves only when told. */
export function testMachine<M extends Machine>(
  machine: M,
  options: NoInfer<TestOptions<M>> = {},
): MachineTest<M> {
  return new MachineTest(machine, options.hooks ?? {}, new TestService(Number(options.now ?? START)));
}

export class MachineTest<M extends Machine = Machine> {
  readonly #service: TestService;
  /** The machine as the entities know it. */
  readonly #added: Machine;

  constructor(
    readonly machine: M,
    hooks: FakeHooks<M>,
    service: TestService,
  ) {
    this.#service = service;
    this.#added = service.catalog.add(machine, hooks as FakeHooks);
  }

  get now(): number {
    return this.#service.driver.now;
  }

  /** Every call of this machine's hooks so far. */
  get calls(): HookCall[] {
    return this.#service.calls.filter(({ machine }) => machine === this.machine.name);
  }

  /** Every event and spawn that this machine's instances have sent. */
  get sent(): SentMessage[] {
    return this.#service.sent.filter(({ from }) => from.machine === this.machine.name);
  }

  get instances(): TestInstance<M>[] {
    return [...this.#service.instances.values()]
      .filter(({ machine }) => machine.name === this.machine.name)
      .map((tracked) => new TestInstance(this.#service, tracked));
  }

  /** Another machine on the same clock. The instances of both can spawn and message each other. */
  with<Other extends Machine>(
    machine: Other,
    options: NoInfer<Pick<TestOptions<Other>, 'hooks'>> = {},
  ): MachineTest<Other> {
    return new MachineTest(machine, options.hooks ?? {}, this.#service);
  }

  /** Throws a `RefusedError`. */
  async create(instance: Omit<NewInstance<M>, 'machineVersion'> = {}): Promise<TestInstance<M>> {
    const tracked = this.#service.create(this.#added, instance);
    await this.advance(0);
    return new TestInstance(this.#service, tracked);
  }

  get(id: string): TestInstance<M> {
    const tracked = this.#service.instances.get(formatAddress({ machine: this.machine.name, id }));
    if (!tracked) throw new Error(`The machine ${quote(this.machine.name)} has no instance ${quote(id)}`);
    return new TestInstance(this.#service, tracked);
  }

  /** Moves the clock. Timeouts, retries and polls on the way happen in order, each at its own time. */
  advance(duration: Duration): Promise<void> {
    return this.#service.runUntil(this.#service.driver.now + toMilliseconds(duration));
  }
}
