import type { EventFields, Optional } from '../client/types.js';
import {
  type Change,
  type DataOf,
  type EventOf,
  type HookOutcome,
  type Machine,
  migrate,
  remove,
  type Snapshot,
  type StateOf,
  type StepResult,
  step,
} from '../core/index.js';
import { eventRefusal } from '../core/step.js';
import { accepted, asStored, RefusedError, type Resident, type World } from './world.js';

const TESTER = 'test';

/** A live view of one instance. Each method resolves once all that it sets off without delay is done. */
export class TestInstance<M extends Machine = Machine> {
  readonly #world: World;
  readonly #resident: Resident;

  constructor(world: World, resident: Resident) {
    this.#world = world;
    this.#resident = resident;
  }

  get snapshot(): Snapshot<StateOf<M>, DataOf<M>> {
    return this.#resident.snapshot;
  }

  get id(): string {
    return this.snapshot.id;
  }

  get state(): StateOf<M> {
    return this.snapshot.state;
  }

  get data(): DataOf<M> {
    return this.snapshot.data;
  }

  get deadline(): number | null {
    return this.snapshot.deadline;
  }

  /** The name of the hook at work. */
  get hook(): string | null {
    return this.snapshot.hook?.name ?? null;
  }

  get history(): readonly Change[] {
    return this.#resident.history;
  }

  get deleted(): boolean {
    return this.#resident.deleted;
  }

  /** Sends as an outside caller, unless `internal` is set, and gives the reply. Throws a `RefusedError`. */
  async send<Event extends EventOf<M>>(
    event: Event,
    ...[options]: Optional<EventFields<M, Event> & { readonly internal?: boolean }>
  ): Promise<unknown> {
    const { data, to, internal }: { data?: unknown; to?: string; internal?: boolean } = options ?? {};
    const { machine, snapshot } = this.#resident;
    const plain = { name: event, data: asStored(data), to, by: TESTER, external: !internal };
    const sealed = {
      ...plain,
      data: this.#world.secrets.sealEvent(plain.data, machine.events.get(event)),
    };
    return this.apply(
      eventRefusal(machine, snapshot, plain) ?? step(machine, snapshot, sealed, this.#world.now),
    );
  }

  /** Answers for the hook at work, which has no fake. */
  async answerHook(outcome: HookOutcome<EventOf<M>>): Promise<void> {
    await this.#world.callHook(this.#resident, () => outcome);
    await this.#world.runUntil(this.#world.now);
  }

  async migrate<To extends Machine>(
    to: To,
    states: Partial<Record<StateOf<M>, StateOf<To>>> = {},
  ): Promise<TestInstance<To>> {
    const { machine, snapshot } = this.#resident;
    const plan = { states: states as Record<string, string>, by: TESTER };
    await this.apply(migrate(machine, to, snapshot, plan, this.#world.now), to);
    return new TestInstance(this.#world, this.#resident);
  }

  async delete(): Promise<void> {
    await this.apply(remove(this.#resident.machine, this.snapshot, TESTER, this.#world.now));
  }

  private async apply(result: StepResult, machine?: Machine): Promise<unknown> {
    if (this.deleted) throw new RefusedError({ code: 'not-found', message: `${this.id} has been deleted.` });
    this.#world.adopt(this.#resident, result, machine);
    await this.#world.runUntil(this.#world.now);
    return accepted(result).reply;
  }
}
