import type { Duration } from '../base/duration.js';
import { toMilliseconds } from '../base/duration.js';
import { quote } from '../base/text.js';
import type { NewInstance } from '../client/types.js';
import type { DataOf, EventOf, HookFunction, Machine } from '../core/index.js';
import { formatAddress } from '../runtime/address.js';
import { TestInstance } from './test-instance.js';
import { type HookCall, type Letter, World } from './world.js';

const DEFAULT_START = Date.UTC(2030, 0, 1);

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
  const fakes = new Map<Machine, FakeHooks>();
  const machines: Machine[] = [];
  const hookFor = (running: Machine, name: string): HookFunction | undefined => {
    const hooks = fakes.get(running) ?? [...fakes].find(([other]) => other.name === running.name)?.[1] ?? {};
    const fake = Object.hasOwn(hooks, name) ? hooks[name] : undefined;
    return fake === 'real' ? running.hooks.get(name)?.run : fake;
  };
  const world = new World(machines, hookFor, Number(options.now ?? DEFAULT_START));
  const enrol = (added: Machine, hooks: FakeHooks): void => {
    for (const name of Object.keys(hooks))
      if (!added.hooks.has(name)) throw new Error(`${quote(name)} is not a hook of ${added.name}`);
    machines.push(added);
    fakes.set(added, hooks);
  };
  return new MachineTest(machine, options.hooks ?? {}, world, enrol);
}

export class MachineTest<M extends Machine = Machine> {
  readonly #world: World;
  readonly #enrol: (machine: Machine, hooks: FakeHooks) => void;

  constructor(
    readonly machine: M,
    hooks: FakeHooks<M>,
    world: World,
    enrol: (machine: Machine, hooks: FakeHooks) => void,
  ) {
    this.#world = world;
    this.#enrol = enrol;
    enrol(machine, hooks as FakeHooks);
  }

  get now(): number {
    return this.#world.now;
  }

  /** Every call of this machine's hooks so far. */
  get calls(): HookCall[] {
    return this.#world.calls.filter(({ machine }) => machine === this.machine.name);
  }

  /** Every event and spawn that this machine's instances have sent. */
  get sent(): Letter[] {
    return this.#world.letters.filter(({ from }) => from.machine === this.machine.name);
  }

  get instances(): TestInstance<M>[] {
    return [...this.#world.residents.values()]
      .filter(({ machine }) => machine.name === this.machine.name)
      .map((resident) => new TestInstance(this.#world, resident));
  }

  /** Another machine on the same clock. The instances of both can spawn and message each other. */
  with<Other extends Machine>(
    machine: Other,
    options: NoInfer<Pick<TestOptions<Other>, 'hooks'>> = {},
  ): MachineTest<Other> {
    return new MachineTest(machine, options.hooks ?? {}, this.#world, this.#enrol);
  }

  /** Throws a `RefusedError`. */
  async create(instance: Omit<NewInstance<M>, 'machineVersion'> = {}): Promise<TestInstance<M>> {
    const resident = this.#world.create(this.machine, { ...instance, by: 'test' });
    await this.advance(0);
    return new TestInstance(this.#world, resident);
  }

  get(id: string): TestInstance<M> {
    const resident = this.#world.residents.get(formatAddress({ machine: this.machine.name, id }));
    if (!resident) throw new Error(`The machine ${quote(this.machine.name)} has no instance ${quote(id)}`);
    return new TestInstance(this.#world, resident);
  }

  /** Moves the clock. Timeouts, retries and polls on the way happen in order, each at its own time. */
  advance(duration: Duration): Promise<void> {
    return this.#world.runUntil(this.#world.now + toMilliseconds(duration));
  }
}
