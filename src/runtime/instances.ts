import { MAX_PARKED } from '../base/limits.js';
import { tryLater } from '../base/problem.js';
import type { DataOf, Machine, StateOf } from '../core/index.js';
import type { MoveOrder } from '../core/move.js';
import { findProblem } from '../core/problems.js';
import type { Instance } from './instance.js';
import { InstanceReader } from './instance-reader.js';
import { createIntent, eventIntent, type NewInstance, type OutgoingEvent } from './intents.js';
import type { Descendant, Intent } from './operations.js';
import { idempotentRequestId, type RequestOptions, RequestSender } from './request-sender.js';
import { type Runtime, requireMachine, requireState } from './runtime.js';
import { noSuchInstance, noSuchMachine, type Verdict } from './verdict.js';

export type { OutgoingEvent };

export interface Answer<State extends string = string, Data = unknown> {
  /** As it was right after the request. */
  readonly instance: Instance<State, Data>;
  /** What an action gave to `reply`. */
  readonly reply: unknown;
  /** The event waits in the instance, until the state that defers it is left. */
  readonly isDeferred?: boolean;
}

interface Prepared {
  readonly intent: Intent;
  /** The instance as it was read before the request. */
  readonly before?: Instance;
}

export type InstancesOf<M extends Machine> = Instances<StateOf<M>, DataOf<M>>;

/**
 * Reads and changes one machine's instances. A write resolves once it is stored and reads show it.
 * It throws a `Problem` if it is refused, and `StillPending` if it is queued but slow.
 */
export class Instances<State extends string = string, Data = unknown> extends InstanceReader<State, Data> {
  private readonly sender: RequestSender;

  constructor(runtime: Runtime, machine: string) {
    super(runtime, machine);
    this.sender = new RequestSender(runtime);
  }

  async create(instance: NewInstance, options: RequestOptions): Promise<Answer<State, Data>> {
    const machine = await this.runtime.machines.find(this.machine, instance.machineVersion);
    if (!machine) throw noSuchMachine(this.machine, instance.machineVersion);
    return this.ask(
      instance.id,
      { intent: createIntent(machine, instance, this.runtime.secrets, Date.now()) },
      options,
    );
  }

  /** Sends an event or a command. Set `external` to hold it to what outside callers may send. */
  async send(id: string, event: OutgoingEvent, options: RequestOptions): Promise<Answer<State, Data>> {
    return this.ask(id, await this.prepare(id, event, options), options);
  }

  /** As `send`, but gives only the reply, which spares storing the instance's fields with it. */
  async call(id: string, event: OutgoingEvent, options: RequestOptions): Promise<unknown> {
    const { intent, before } = await this.prepare(id, event, options);
    return (await this.sender.deliver(this.address(id), intent, options, { before })).reply;
  }

  /** Queues an event without waiting for its verdict, and gives the request's id. */
  async enqueue(id: string, event: OutgoingEvent, options: RequestOptions): Promise<string> {
    return this.sender.enqueue(this.address(id), (await this.prepare(id, event, options)).intent, options);
  }

  /** What became of a request: undefined while it is queued, and a thrown `Problem` if it was refused. */
  async outcome(id: string, requestId: string): Promise<Omit<Answer, 'instance'> | undefined> {
    const acceptance = await this.sender.outcome(this.address(id), requestId);
    return acceptance && { reply: acceptance.reply, isDeferred: acceptance.isDeferred };
  }

  /** Whether a request with these options' idempotency key has been handled. */
  async hasAnswered(id: string, { idempotencyKey: key }: RequestOptions): Promise<boolean> {
    return (
      key !== undefined &&
      (await this.runtime.store.getVerdict(this.machine, id, idempotentRequestId(key))) !== undefined
    );
  }

  /** The descendants' deletions are sent in the same commit, and follow shortly. */
  delete(
    id: string,
    options: RequestOptions,
    descendants?: readonly Descendant[],
  ): Promise<Answer<State, Data>> {
    return this.order(id, { kind: 'delete', descendants }, options);
  }

  /** Moves an instance to a state, whatever its table says. */
  move(id: string, order: MoveOrder, options: RequestOptions): Promise<Answer<State, Data>> {
    return this.order(id, { kind: 'move', ...order }, options);
  }

  /** Makes the calls that were put off while the machine's hooks were paused. */
  resume(id: string, options: RequestOptions): Promise<Answer<State, Data>> {
    return this.order(id, { kind: 'resume' }, options);
  }

  /** Tries the instance's failed work again now. */
  retry(id: string, options: RequestOptions): Promise<Answer<State, Data>> {
    return this.order(id, { kind: 'retry' }, options);
  }

  /** Gives up the work of the instance's oldest problem. */
  dismiss(id: string, options: RequestOptions): Promise<Answer<State, Data>> {
    return this.order(id, { kind: 'dismiss' }, options);
  }

  /** Moves an instance to another version. Refused as `other-version` if it is there, or is not on `from`. */
  async migrate(
    id: string,
    plan: Omit<Extract<Intent, { kind: 'migrate' }>, 'kind'>,
    options: RequestOptions,
  ): Promise<void> {
    await this.sender.deliver(this.address(id), { kind: 'migrate', ...plan }, options);
  }

  /** `reseal` moves an instance's secrets to the first key; `reindex` writes its row and unique values again. */
  async maintain(id: string, kind: 'reseal' | 'reindex', options: RequestOptions): Promise<void> {
    await this.sender.deliver(this.address(id), { kind }, options);
  }

  private async order(id: string, intent: Intent, options: RequestOptions): Promise<Answer<State, Data>> {
    const before = await this.find(id);
    const { machineVersion } = before ?? (await this.recall(id, options));
    await requireMachine(this.runtime, this.machine, machineVersion);
    return this.ask(id, { intent, before }, options);
  }

  private async ask(
    id: string,
    { intent, before }: Prepared,
    options: RequestOptions,
  ): Promise<Answer<State, Data>> {
    const { instance, reply, isDeferred } = await this.sender.deliver(this.address(id), intent, options, {
      echo: true,
      before,
    });
    // Only a repeat of a request that was first queued without waiting has no instance in its verdict.
    return {
      instance: (instance as Instance<State, Data> | undefined) ?? (await this.get(id)),
      reply,
      isDeferred,
    };
  }

  private async prepare(id: string, event: OutgoingEvent, options: RequestOptions): Promise<Prepared> {
    const before = await this.find(id);
    const instance = before ?? (await this.recall(id, options));
    const machine = await requireMachine(this.runtime, this.machine, instance.machineVersion);
    if (before) refuseIfStuck(machine, before);
    return { intent: eventIntent(machine, instance, event, this.runtime.secrets), before };
  }

  /** A repeated request gets its first answer, without the data, even if the instance has been deleted since. */
  private async recall(id: string, { idempotencyKey: key }: RequestOptions): Promise<Instance> {
    const earlier: Verdict | undefined =
      key === undefined ? undefined : await this.sender.verdict(this.address(id), idempotentRequestId(key));
    if (earlier?.ok && earlier.instance) return earlier.instance;
    throw noSuchInstance(this.address(id));
  }
}

function refuseIfStuck(machine: Machine, instance: Instance): void {
  requireState(machine, instance);
  const parked = findProblem(instance, 'parked');
  if (parked && parked.waiting >= MAX_PARKED)
    throw tryLater(
      503,
      'overloaded',
      `${parked.waiting} events are waiting for this instance already: ${parked.cause}.`,
    );
}
