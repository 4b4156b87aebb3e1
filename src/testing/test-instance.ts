import { Problem } from '../base/problem.js';
import { quote } from '../base/text.js';
import type { EventFields, Optional } from '../client/types.js';
import {
  activeStates,
  type Change,
  type DataOf,
  type EventOf,
  type HookOutcome,
  hooksOf,
  type Machine,
  type Snapshot,
  type StateOf,
} from '../core/index.js';
import type { MoveOrder } from '../core/move.js';
import { type InstanceProblem, problemsOf } from '../core/problems.js';
import { NO_OPTIONAL_FIELDS, type Timer } from '../core/snapshot.js';
import { dueTimers } from '../core/timeouts.js';
import { leavesOf } from '../core/tree.js';
import { eventIntent } from '../runtime/intents.js';
import type { Intent } from '../runtime/operations.js';
import { orRefused, RefusedError } from './refused-error.js';
import { asSent, type TestService, type Tracked } from './test-service.js';

const SNAPSHOT_FIELDS = [
  ...([
    'id',
    'parent',
    'state',
    'target',
    'version',
    'visit',
    'enteredAt',
    'deadline',
    'hook',
    'hookStep',
    'data',
  ] as const),
  ...(Object.keys(NO_OPTIONAL_FIELDS) as (keyof Snapshot)[]),
];

/** A live view of one instance. Each method resolves once all that it sets off without delay is done. */
export class TestInstance<M extends Machine = Machine> {
  readonly #service: TestService;
  readonly #tracked: Tracked;

  constructor(service: TestService, tracked: Tracked) {
    this.#service = service;
    this.#tracked = tracked;
  }

  get snapshot(): Snapshot<StateOf<M>, DataOf<M>> {
    const { instance } = this.#tracked;
    const fields = SNAPSHOT_FIELDS.filter((field) => field in instance).map((field) => [
      field,
      instance[field],
    ]);
    return Object.fromEntries(fields);
  }

  get id(): string {
    return this.snapshot.id;
  }

  get state(): StateOf<M> {
    return this.snapshot.state;
  }

  /** The active leaves. */
  get active(): readonly StateOf<M>[] {
    return leavesOf(this.snapshot);
  }

  /** Whether the state is active, as a leaf or as a parent. */
  isIn(state: StateOf<M>): boolean {
    return activeStates(this.#tracked.machine, this.snapshot).includes(state);
  }

  get data(): DataOf<M> {
    return this.snapshot.data;
  }

  get deadline(): number | null {
    return this.snapshot.deadline;
  }

  /** Earliest first. */
  get timers(): Timer[] {
    return dueTimers(this.snapshot, Infinity);
  }

  /** The names of the events that wait. */
  get deferred(): string[] {
    return this.snapshot.deferred?.map(({ name }) => name) ?? [];
  }

  /** The names of the hooks at work. */
  get hooks(): string[] {
    return hooksOf(this.snapshot).map(({ name }) => name);
  }

  /** The first of those. */
  get hook(): string | null {
    return this.snapshot.hook?.name ?? null;
  }

  get problem(): InstanceProblem | null {
    return problemsOf(this.snapshot)[0] ?? null;
  }

  get history(): readonly Change[] {
    return this.#tracked.history;
  }

  get deleted(): boolean {
    return this.#tracked.deleted;
  }

  /** Sends as an outside caller, unless `internal` is set, and gives the reply. Throws a `RefusedError`. */
  async send<Event extends EventOf<M>>(
    event: Event,
    ...[options]: Optional<EventFields<M, Event> & { readonly internal?: boolean }>
  ): Promise<unknown> {
    const { data, to, internal }: { data?: unknown; to?: string; internal?: boolean } = options ?? {};
    const { machine, instance } = this.#tracked;
    const outgoing = { name: event, data: orRefused(() => asSent(data)), to, external: !internal };
    return this.request(
      orRefused(() => eventIntent(machine, instance, outgoing, this.#service.driver.secrets)),
    );
  }

  /** Answers for a hook at work, which has no fake. Name it if there are several. */
  async answerHook(outcome: HookOutcome<EventOf<M>>, hook?: string): Promise<void> {
    const [run, second] = hooksOf(this.snapshot).filter(({ name }) => name === (hook ?? name));
    if (!run)
      throw new Error(
        `${quote(this.id)} has no hook ${hook ? `${quote(hook)} ` : ''}at work in the state ${quote(this.state)}`,
      );
    if (second && !hook) throw new Error(`Name the hook that answers: ${this.hooks.map(quote).join(' or ')}`);
    await this.#service.callHook(this.#tracked, run, () => outcome);
    await this.#service.runUntil(this.#service.driver.now);
  }

  /** Answers for the hook that was last superseded, or for the one named, as a call that had already left would. */
  async answerLate(outcome: HookOutcome<EventOf<M>>, hook?: string): Promise<void> {
    this.#service.answerLate(this.#tracked, outcome, hook);
    await this.#service.runUntil(this.#service.driver.now);
  }

  async retry(): Promise<void> {
    await this.request({ kind: 'retry' });
  }

  async dismiss(): Promise<void> {
    await this.request({ kind: 'dismiss' });
  }

  /** As an operator's move. */
  async move(to: StateOf<M>, options: Omit<MoveOrder, 'to'>): Promise<void> {
    await this.request({ kind: 'move', to, ...options });
  }

  async migrate<To extends Machine>(
    to: To,
    states: Partial<Record<StateOf<M>, StateOf<To>>> = {},
    { drop }: { drop?: readonly string[] } = {},
  ): Promise<TestInstance<To>> {
    const { version } = this.#service.catalog.add(to, undefined, this.#tracked.machine.name);
    await this.request({ kind: 'migrate', to: version, states: states as Record<string, string>, drop });
    return new TestInstance(this.#service, this.#tracked);
  }

  async delete(): Promise<void> {
    await this.request({ kind: 'delete' });
  }

  private async request(intent: Intent): Promise<unknown> {
    // Another instance may have this id by now.
    if (this.deleted) throw new RefusedError(new Problem(404, 'not-found', `${this.id} has been deleted.`));
    const reply = this.#service.request(this.#tracked.instance, intent);
    await this.#service.runUntil(this.#service.driver.now);
    return reply;
  }
}
