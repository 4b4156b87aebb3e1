import type { z } from 'zod';
import type { Duration } from '../base/duration.js';
import type { HookFunction, HookOptions } from './hook.js';
import type { Address, Change, ChildEnd, MachineEvent, UntakenAnswer } from './snapshot.js';
import type { Template } from './template.js';

/** What a guard sees. */
export interface StepView<Data = unknown, Payload = unknown, State extends string = string> {
  readonly id: string;
  readonly parent: Address | null;
  /** The old state in exit and transition actions, the new one in enter actions. */
  readonly state: State;
  /** The active leaves. */
  readonly active: readonly State[];
  /** Whether a state is active, as a leaf or as a parent. */
  isIn(state: State): boolean;
  readonly target: State | null;
  readonly enteredAt: number;
  readonly deadline: number | null;
  /** The name of the hook at work. */
  readonly hook: string | null;
  /** Never change it in place: use `update`. */
  readonly data: Readonly<Data>;
  readonly event: MachineEvent;
  /** The data as it was before this event's own fields were merged into it. */
  readonly previousData: Readonly<Data>;
  /** The event's data, after its schema. */
  readonly payload: Payload;
  readonly now: number;
}

/** What an action can do. None of it happens unless the whole step is accepted. */
export interface Step<
  Data = unknown,
  Payload = unknown,
  State extends string = string,
  Event extends string = string,
> extends StepView<Data, Payload, State> {
  /** Replaces the given top-level fields of the data. */
  update(fields: Partial<Data>): void;
  replaceData(data: Data): void;
  /** Handles another event or command right after this one, in the same step. */
  raise(event: Event, data?: unknown): void;
  /** Delivered once, and in order per destination. */
  send(to: Address, event: string, data?: unknown): void;
  /** Creates a child. With `child: false` it creates an instance with no parent, unless that exists. */
  spawn(to: Address, data?: unknown, options?: { child?: boolean }): void;
  /** Starts a hook in place of any at work, once in an event. It is superseded when its state is left. */
  runHook(name: string, input?: unknown, options?: { after?: Duration }): void;
  cancelHook(): void;
  /** Starts the state's timeout afresh. */
  renewTimeout(): void;
  /** Moves the state's deadline, or with null removes it. */
  setDeadline(at: number | null): void;
  /** Overrides the target with a stable state. */
  setTarget(target: State): void;
  /** Adds text to this event's history row. */
  note(text: string): void;
  noteError(text: string): void;
  /** Shows a `problem` that an operator has to put right, in place of the last one. Null ends it. */
  setProblem(cause: string | null): void;
  /** Leaves no history row, unless the state changes or something is noted. For heartbeats. */
  quiet(): void;
  /** Gives the sender a JSON value. */
  reply(value: unknown): void;
  /** Deletes the instance at the end of the step. */
  deleteInstance(): void;
  /** Ends the step with nothing changed. Over HTTP the status is 409 unless another 4xx is given. */
  refuse(message: string, status?: number): never;
}

export interface FieldValues {
  string: string;
  number: number;
  integer: number;
  boolean: boolean;
  timestamp: string;
  list: unknown[];
  object: Record<string, unknown>;
  any: unknown;
}
export type FieldType = keyof FieldValues;

export interface EventDefinition {
  /** Checks the event's data. An event without data is checked as `{}`. */
  readonly data?: z.ZodType;
  /** Only hooks, timers, actions, other instances and the app's own routes may send it. */
  readonly internal?: boolean;
  /** Fields of its data that are merged into the instance's, before any guard. "*" for all. */
  readonly accepts?: OneOrMany<string> | Readonly<Record<string, FieldType>>;
  /** Top-level text fields of its data, sealed before they are queued. */
  readonly secrets?: readonly string[];
  /** For secrets that lie deeper: returns the data with each of them passed through `seal`. */
  readonly sealNested?: (data: unknown, seal: (secret: string) => string) => unknown;
}

export type EventDefinitions = Readonly<Record<string, EventDefinition>>;

/** The data of an event whose `accepts` gives types. */
export type AcceptedData<Types extends Readonly<Record<string, FieldType>>> = {
  readonly [Field in keyof Types]?: FieldValues[Types[Field]];
};

export type PayloadOf<Events, Name> = Name extends keyof Events
  ? Events[Name] extends { data: infer Schema extends z.ZodType }
    ? z.output<Schema>
    : Events[Name] extends { accepts: infer Types extends Readonly<Record<string, FieldType>> }
      ? AcceptedData<Types>
      : unknown
  : unknown;

export interface TimeoutDefinition<Data = unknown, Event extends string = string> {
  readonly after: Duration;
  /** The event or command sent at the deadline. */
  readonly event: Event;
  /** One instance's own duration: undefined keeps `after`, null means never. */
  readonly override?: (data: Readonly<Data>) => Duration | null | undefined;
}

/** Give one of `after`, `every` and `at`. */
export interface TimerDefinition<Data = unknown, Event extends string = string> {
  readonly after?: Duration;
  readonly every?: Duration;
  /** Read again whenever the data changes. `now` is when the state was entered. Null means never. */
  readonly at?: (
    view: Pick<StepView<Data>, 'id' | 'data' | 'now'>,
  ) => Date | string | number | null | undefined;
  readonly event: Event;
}

/** What a `set` may give to each field: a value, or a function that makes one. */
export type Assignments<Data, View> = unknown extends Data
  ? Readonly<Record<string, Template<[View]>>>
  : {
      readonly [Field in keyof Data]?: unknown extends Data[Field]
        ? Template<[View]>
        : Data[Field] | ((step: View) => Data[Field]);
    };

export type Raise<Event extends string = string> =
  Event | { readonly event: Event; readonly after?: Duration };

/** What a row, an entry or an exit can do with no action. */
export interface Statements<
  Data = unknown,
  Payload = unknown,
  State extends string = string,
  Event extends string = string,
> {
  /** Every function sees the data as it was before any of them. */
  readonly set?: Assignments<Data, StepView<Data, Payload, State>>;
  /** Unlike `step.raise`, it is not refused if no row takes it. */
  readonly raise?: OneOrMany<Raise<Event>>;
}

/** The payload of the events that a state's children cause. */
export interface ChildReport extends ChildEnd {
  readonly index: number;
  /** How many are still running. */
  readonly running: number;
}

export interface ChildrenDefinition<
  Data = unknown,
  State extends string = string,
  Event extends string = string,
> {
  readonly machine: string;
  /** Starts a child for each item. Without it there is one child. */
  readonly each?: (step: StepView<Data, unknown, State>) => readonly unknown[];
  /** A child's starting data. Default: its item. */
  // biome-ignore lint/suspicious/noExplicitAny: the caller may name the type of an item
  readonly data?: Template<[step: StepView<Data, unknown, State>, item: any, index: number]>;
  /** Sent for each child that finishes. */
  readonly onEach?: Event;
  /** Sent for each child that fails. Default: `fail`, where allowed. */
  readonly onFailure?: Event;
  /** Sent once none is running. */
  readonly onDone?: Event;
  /** The event that running children get when the state is left. Without it they run on. */
  readonly cancel?: string;
}

/** A state, apart from those inside it. */
export interface StateRules<Data = unknown, State extends string = string, Event extends string = string> {
  /** A place to rest. Only stable states can be targets. */
  readonly stable?: boolean;
  /** No row of its own leaves it. Inside another state, it makes that one done. */
  readonly terminal?: boolean;
  /** A child that ends in this terminal state has failed. */
  readonly failed?: boolean;
  readonly target?: State;
  readonly timeout?: TimeoutDefinition<Data, Event>;
  readonly timers?: Readonly<Record<string, TimerDefinition<Data, Event>>>;
  readonly enter?:
    | ((step: Step<Data, unknown, State, Event>) => void)
    | Statements<Data, unknown, State, Event>;
  readonly exit?:
    | ((step: Step<Data, unknown, State, Event>) => void)
    | Statements<Data, unknown, State, Event>;
  /** An event raised on entry. */
  readonly react?: Event | ((step: StepView<Data, unknown, State>) => Event | undefined);
  /** A hook started on entry. */
  readonly hook?: string;
  /** Events that wait until this state is left. */
  readonly defer?: OneOrMany<Event>;
  readonly children?: ChildrenDefinition<Data, State, Event>;
  /** The state inside it that is entered first. Of a history state: where to go before its parent has been left. */
  readonly initial?: State;
  /** The states inside it are regions, which are all active at once. */
  readonly parallel?: boolean;
  /** Raised when the state inside it is terminal, or every region is done. */
  readonly onDone?: Event;
  /** Makes it a target that leads back to where its parent last was. */
  readonly history?: 'shallow' | 'deep';
}

export interface StateDefinition<Data = unknown, State extends string = string, Event extends string = string>
  extends StateRules<Data, State, Event> {
  readonly states?: Readonly<Record<string, StateDefinition<Data, State, Event>>>;
}

export type OneOrMany<Name> = Name | readonly Name[];

export interface TransitionRules<Data, Payload, State extends string, Event extends string>
  extends Statements<Data, Payload, State, Event> {
  /** "*" is every state that is not terminal. */
  readonly from: OneOrMany<State | '*'>;
  /** Of several, the action returns one. Without an action, the sender picks with `to`. */
  readonly to?: OneOrMany<State>;
  /** In place of `to`: states of different regions, which are entered together. */
  readonly toAll?: readonly State[];
  /** Leaves `from` and enters it again, even if the target is that state or inside it. */
  readonly reenter?: boolean;
  /** True lets the event through. After false, or a reason, the next row is tried. */
  readonly guard?: (step: StepView<Data, Payload, State>) => boolean | string;
  // biome-ignore lint/suspicious/noConfusingVoidType: most actions pick nothing and have no return statement
  readonly action?: (step: Step<Data, Payload, State, Event>) => State | void;
  /** A hook started with the event's data as its input. */
  readonly hook?: string;
  /** Takes the place of the earlier rows for the same state and event. */
  readonly replace?: boolean;
}

export interface TransitionDefinition<
  Data = unknown,
  State extends string = string,
  Event extends string = string,
  Payload = unknown,
> extends TransitionRules<Data, Payload, State, Event> {
  /** Without one, the row is taken as soon as its guard passes. */
  readonly event?: OneOrMany<Event>;
}

/** A hook's `run`, with what the machine does about its answers. */
export interface HookDefinition<Data = unknown, Event extends string = string>
  extends HookOptions<Data, Event> {
  /** Gets an answer that no event takes: a late one, or data with no event. Without it, such data is a problem. */
  readonly onAnswer?: (step: Step<Data, UntakenAnswer, string, Event>) => void;
}

/** A `send` or a `spawn` that did not take effect. */
export interface Undelivered {
  readonly to: Address;
  /** Undefined for a spawn. */
  readonly event?: string;
  readonly data?: unknown;
  /** As in the machine API's errors, such as `not-found` or `exists`. */
  readonly code: string;
}

/** Told of each change once it is stored, at least once. It cannot affect the instance. */
export type Watcher = (change: Change, instance: Address) => void;

/** The parts of a definition that only refer to state and event names. */
export interface MachineBehaviour<Data, State extends string, Event extends string> {
  readonly initial: State;
  readonly hooks?: Readonly<Record<string, HookFunction<Data, Event> | HookDefinition<Data, Event>>>;
  readonly onCreate?: (step: Step<Data, unknown, State, Event>) => void;
  /** May refuse. Not run for `deleteInstance`. */
  readonly onDelete?: (step: Step<Data, unknown, State, Event>) => void;
  /** Hears of a message that did not take effect. If there is none, or it refuses, the message is a problem. */
  readonly onUndelivered?: (step: Step<Data, Undelivered, State, Event>) => void;
}

export type InvariantView<Data = unknown> = Pick<
  StepView<Data>,
  'id' | 'state' | 'active' | 'isIn' | 'data' | 'now'
>;

/** How the service treats a machine's instances. */
export interface MachineOptions<Data = unknown> {
  /** Top-level text fields of the starting data, sealed before they are queued. */
  readonly secrets?: readonly string[];
  /** Values that lists can be filtered by. */
  readonly labels?: (data: Readonly<Data>) => Readonly<Record<string, string | null | undefined>>;
  /** Values, by kind, that no two instances may share. A step that would share one is refused. */
  readonly unique?: (data: Readonly<Data>) => Readonly<Record<string, string | null | undefined>>;
  /** The data as the machine API shows it. Sealed secrets are masked in any case. */
  readonly present?: (data: Readonly<Data>) => unknown;
  /** Instances are deleted this long after they have ended. The newest version's setting counts for all. */
  readonly retention?: Duration;
  /** By name, what must be true after every step. `verify` checks them, and the service does not. */
  readonly invariants?: Readonly<Record<string, (instance: InvariantView<Data>) => boolean>>;
  /** The route that creates and deletes instances, when the machine API may not. */
  readonly managedBy?: string;
  /** A command that deletes an instance and all that belongs to it. The machine API sends it in place of deleting. */
  readonly deleteCommand?: string;
  /** Left out of the list of machines. For internal machines that users need not see. */
  readonly unlisted?: boolean;
  readonly watchers?: readonly Watcher[];
}

export interface MachineIdentity<Data> {
  readonly name: string;
  /** Default 1. An instance stays on the version that it began with, until it is migrated. */
  readonly version?: number;
  readonly description?: string;
  /** A schema that checks the starting data and every later change, and fills in defaults. Or only the defaults. */
  readonly data?: z.ZodType<Data> | Data;
  /** Makes this version's data from the previous version's, when an instance is migrated. */
  // biome-ignore lint/suspicious/noExplicitAny: its type belongs to another version, and the caller may name it
  readonly convert?: (data: any) => unknown;
}

/** A definition whose names are plain strings. `defineMachine` takes the same shape, and infers them. */
export interface MachineDefinition
  extends MachineIdentity<unknown>,
    MachineBehaviour<unknown, string, string>,
    MachineOptions {
  readonly states: Readonly<Record<string, StateDefinition>>;
  /** Every event and command. Needed only if one has a schema, has secrets or is internal. */
  readonly events?: EventDefinitions;
  readonly transitions: readonly TransitionDefinition[];
  /** Events handled in every state, outside the table. They move the instance only by raising an event. */
  readonly commands?: Readonly<Record<string, (step: Step) => void>>;
}
