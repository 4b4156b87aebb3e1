import { type Duration, toMilliseconds } from '../base/duration.js';
import { messageOf } from '../base/errors.js';
import { extend } from '../base/extend.js';
import { quote } from '../base/text.js';
import { type Configuration, configurationAt, type Route } from './configuration.js';
import type { Step } from './definition.js';
import { hooksOf, stepOf } from './hook-runs.js';
import { LATEST_TIME, MAX_NOTE_LENGTH } from './limits.js';
import type { Machine, StateNode } from './machine.js';
import type {
  Address,
  ChildGroup,
  DeferredEvent,
  Effect,
  HookRun,
  KeptProblem,
  MachineEvent,
  RefusalCode,
  Snapshot,
  Timer,
} from './snapshot.js';
import { earliest, timersOf } from './timers.js';
import { activeStates } from './tree.js';

/**
 * Thrown to end a step with a refusal.
 * It is not an Error, since refusals are routine and need no stack trace.
 */
export class Refused {
  constructor(
    readonly code: RefusalCode,
    readonly message: string,
    readonly status?: number,
  ) {}
}

/** `state` is the one that a request is for. In a flat machine it is undefined, and means wherever the event leads. */
export interface HookRequest {
  readonly state: string | undefined;
  /** Null cancels. */
  readonly hook: Omit<HookRun, 'run' | 'attempt'> | null;
  /** An action asked for it, so replacing it would lose that request. */
  readonly isAsked: boolean;
}

export interface DeadlineRequest {
  readonly state: string | undefined;
  readonly at: number | null | 'renew';
}

/** Changes that one event's actions request. They are applied once the next state is known. */
export interface PendingChanges {
  hooks?: readonly HookRequest[];
  deadlines?: readonly DeadlineRequest[];
  target?: string;
  note?: string;
  error?: string;
  quiet?: boolean;
  superseded?: string;
}

export interface RaisedEvent extends MachineEvent {
  /** If no row takes it, the step goes on. */
  readonly isOptional?: boolean;
}

export const NONE: readonly never[] = [];

/**
 * A mutable copy of the snapshot, which a step edits and then accepts or discards.
 * Actions see it as their `Step`. Its lists are replaced and never changed, except for `effects`.
 */
export class Draft implements Step {
  readonly id: string;
  readonly parent: Address | null;
  state: string;
  configuration: Configuration;
  target: string | null;
  version: number;
  visit: number;
  enteredAt: number;
  timers: readonly Timer[];
  hooks: readonly HookRun[];
  hookStep: number;
  data: Readonly<unknown>;
  remembered: Snapshot['remembered'];
  deferred: readonly DeferredEvent[];
  children: readonly ChildGroup[];
  problems: readonly KeptProblem[];

  payload: unknown;
  previousData: Readonly<unknown>;
  /** The state on whose behalf the current action runs, where that is not `state`. */
  scope: StateNode | undefined;
  /** Undefined until something is asked for, which in most steps is never. */
  requests: PendingChanges | undefined;
  raised: readonly RaisedEvent[] = NONE;
  /** States that were entered, and whose children start once the instance has come to rest. */
  unstarted: readonly StateNode[] = NONE;
  effects: Effect[] | undefined;
  deleted = false;
  replyValue: unknown;

  constructor(
    readonly machine: Machine,
    readonly before: Snapshot,
    public event: RaisedEvent,
    readonly now: number,
  ) {
    this.id = before.id;
    this.parent = before.parent;
    this.configuration = configurationAt(machine, before);
    this.state = this.configuration.state;
    this.target = before.target;
    this.version = before.version;
    this.visit = before.visit;
    this.enteredAt = before.enteredAt;
    this.timers = timersOf(before);
    this.hooks = hooksOf(before);
    // The code may have gained nested states since this hook began.
    if (machine.isNested && before.hook && before.hook.state === undefined)
      this.hooks = [{ ...before.hook, state: before.state, step: stepOf(before, before.hook) }];
    this.hookStep = before.hookStep;
    this.data = this.previousData = before.data as Readonly<unknown>;
    this.remembered = before.remembered;
    this.deferred = before.deferred ?? NONE;
    this.children = before.children ?? NONE;
    this.problems = before.problems ?? NONE;
  }

  get active(): readonly string[] {
    return this.configuration.active;
  }

  get pending(): PendingChanges {
    this.requests ??= {};
    return this.requests;
  }

  get deadline(): number | null {
    return earliest(this.timers);
  }

  get hook(): string | null {
    const request = this.hookRequest();
    const run = request
      ? request.hook
      : (this.hooks.find(({ state }) => state === this.owner) ?? this.hooks[0]);
    return run?.name ?? null;
  }

  isIn(state: string): boolean {
    return activeStates(this.machine, this).includes(state);
  }

  update(fields: object): void {
    this.data = { ...this.data, ...fields };
  }

  replaceData(data: unknown): void {
    this.data = data as Readonly<unknown>;
  }

  raise(name: string, data?: unknown): void {
    this.enqueue({ name, data, error: this.event.error });
  }

  /** Queues an event for this step, on behalf of the current one's sender. */
  enqueue(event: RaisedEvent): void {
    this.raised = [...this.raised, extend(event, { by: this.event.by })];
  }

  send(to: Address, event: string, data?: unknown): void {
    if (typeof event !== 'string') throw new Error(`${quote(event)} is not the name of an event`);
    this.emit({ kind: 'send', to: addressOf(to), event, data });
  }

  spawn(to: Address, data?: unknown, { child = true }: { child?: boolean } = {}): void {
    this.emit({ kind: 'spawn', to: addressOf(to), data, child });
  }

  runHook(name: string, input?: unknown, { after = 0 }: { after?: Duration } = {}): void {
    this.startHook(name, input, toMilliseconds(after), true);
  }

  /** Starts a hook that the table names. An action may still replace it. */
  startHook(name: string, input?: unknown, afterMs = 0, isAsked = false): void {
    const earlier = this.hookRequest();
    if (!this.machine.hooks.has(name)) throw new Error(`${quote(name)} is not a hook`);
    if (earlier?.hook && earlier.isAsked) {
      throw new Error(
        `one event can start one hook, and ${quote(name)} would replace ${quote(earlier.hook.name)}. Start it when that has answered, or call cancelHook first`,
      );
    }
    this.requestHook({ name, input, notBefore: this.now + afterMs }, isAsked);
  }

  cancelHook(): void {
    this.requestHook(null, false);
  }

  /** What this event has asked for so far, for the state in scope. */
  hookRequest(): HookRequest | undefined {
    return this.pending.hooks?.find(({ state }) => state === this.owner);
  }

  renewTimeout(): void {
    this.requestDeadline('renew');
  }

  setDeadline(at: number | null): void {
    if (at !== null && !(Number.isFinite(at) && Math.abs(at) <= LATEST_TIME))
      throw new Error(`${at} is not a time: give milliseconds since 1970, as in step.now`);
    this.requestDeadline(at === null ? null : Math.ceil(at));
  }

  setTarget(target: string): void {
    if (!this.machine.states.get(target)?.stable) {
      throw new Refused('invalid', `${quote(target)} is not a stable state, so it cannot be a target`);
    }
    this.pending.target = target;
  }

  note(text: string): void {
    this.pending.note = this.pending.note ? `${this.pending.note}; ${text}` : text;
  }

  noteError(text: string): void {
    this.pending.error = text;
  }

  setProblem(cause: string | null): void {
    const earlier = this.problems.find(({ kind }) => kind === 'reported');
    const others = this.problems.filter((problem) => problem !== earlier);
    const since = earlier?.since ?? this.now;
    this.problems =
      cause === null ? others : [...others, { kind: 'reported', cause: truncate(cause), since }];
  }

  quiet(): void {
    this.pending.quiet = true;
  }

  reply(value: unknown): void {
    this.replyValue = value;
  }

  deleteInstance(): void {
    this.deleted = true;
  }

  refuse(message: string, status?: number): never {
    throw new Refused('refused', message, status);
  }

  node(state: string = this.state): StateNode {
    const node = this.machine.nodes.get(state);
    if (!node) throw new Refused('invalid', `${quote(state)} is not a state of ${this.machine.name}`);
    return node;
  }

  /** Most steps have one effect, and pushing onto an empty list would make room for seventeen. */
  emit(effect: Effect): void {
    if (this.effects) this.effects.push(effect);
    else this.effects = [effect];
  }

  /** Makes the route's states the active ones, and runs nothing. */
  arrive({ to, remembered }: Route): void {
    this.configuration = to;
    this.state = to.state;
    this.remembered = remembered ?? this.remembered;
  }

  /** Saves what actions can change, and returns a function that restores it. */
  checkpoint(): () => void {
    const { data, problems, timers, raised, deleted, replyValue } = this;
    const saved = { requests: { ...this.requests }, effects: this.effects?.slice() };
    return () => void Object.assign(this, saved, { data, problems, timers, raised, deleted, replyValue });
  }

  private get owner(): string | undefined {
    return this.machine.isNested ? (this.scope?.name ?? this.state) : undefined;
  }

  requestHook(hook: HookRequest['hook'], isAsked: boolean): void {
    const others = this.pending.hooks?.filter(({ state }) => state !== this.owner) ?? NONE;
    this.pending.hooks = [...others, { state: this.owner, hook, isAsked }];
  }

  private requestDeadline(at: DeadlineRequest['at']): void {
    const others = this.pending.deadlines?.filter(({ state }) => state !== this.owner) ?? NONE;
    this.pending.deadlines = [...others, { state: this.owner, at }];
  }
}

function addressOf({ machine, id }: Address): Address {
  if (typeof machine !== 'string') throw new Error(`${quote(machine)} is not the name of a machine`);
  return { machine, id };
}

/** An action in JavaScript can note any value, so this also converts it to text. */
export function truncate(noted: string): string {
  const text = messageOf(noted);
  return text.length > MAX_NOTE_LENGTH ? `${text.slice(0, MAX_NOTE_LENGTH)}…` : text;
}
