import type { z } from 'zod';
import type {
  ChildrenDefinition,
  EventDefinition,
  MachineOptions,
  StateRules,
  Step,
  TimeoutDefinition,
  TimerDefinition,
  TransitionRules,
} from './definition.js';
import type { HookContext, HookFunction } from './hook.js';

export type Action = (step: Step) => void;

/** The `from` of a row of the root. */
export const ANY_STATE = '*';
/** The `event` of an eventless row. No event's name is empty. */
export const NO_EVENT = '';
/** The name of the timer that a state's `timeout` makes. */
export const TIMEOUT = 'timeout';
/** What is sent for a failed hook or child, unless the machine names another event. */
export const DEFAULT_FAILURE_EVENT = 'fail';

/** One row for one state and event. */
export interface Row
  extends Pick<
    TransitionRules<unknown, unknown, string, string>,
    'guard' | 'set' | 'action' | 'raise' | 'hook' | 'reenter'
  > {
  readonly from: string;
  readonly event: string;
  /** Empty only for a row of the root that has no target. */
  readonly to: readonly string[];
  /** Its targets are entered together, and are no choice. */
  readonly isFork: boolean;
  /** The row that is tried if this one's guard does not pass. */
  readonly otherwise?: Row;
}

/** A timer, with its durations in milliseconds. */
export interface TimerRule
  extends Pick<TimerDefinition, 'at' | 'event'>,
    Pick<TimeoutDefinition, 'override'> {
  readonly name: string;
  readonly after?: number;
  readonly every?: number;
}

/** A state in the tree. The root has no parent, is never left, and holds the rows from "*". */
export interface StateNode
  extends Pick<StateRules, 'enter' | 'exit' | 'react' | 'hook' | 'initial' | 'onDone' | 'history'> {
  readonly name: string;
  readonly parent: StateNode | undefined;
  /** The states directly inside it, but for the history states. */
  readonly substates: readonly StateNode[];
  readonly histories: readonly StateNode[];
  /** Its place in the order of the definition, and that of its last descendant. */
  readonly order: number;
  readonly last: number;
  readonly parallel: boolean;
  readonly stable: boolean;
  readonly terminal: boolean;
  readonly failed: boolean;
  readonly target: string | null;
  readonly timeout: TimerRule | undefined;
  /** Its `timeout` included. */
  readonly timers: readonly TimerRule[];
  readonly defer: readonly string[];
  readonly children: ChildrenDefinition | undefined;
  /** Its own first row for each event. */
  readonly rows: ReadonlyMap<string, Row>;
  /** The events that outside callers may send here, by its own rows or its ancestors'. */
  readonly allowed: readonly string[];
}

export interface Hook {
  readonly run: HookFunction;
  readonly attempts: number;
  /** False if `attempts` is the default. */
  readonly hasOwnAttempts: boolean;
  readonly delay: number;
  readonly maxDelay: number;
  readonly timeout: number;
  readonly onFailure: string | undefined;
  readonly abortable: boolean;
  readonly onAnswer: Action | undefined;
  /** A call that ends with no answer may have changed something outside, on which the machine relies. */
  readonly isWrite?: boolean;
  /** Whom a call goes to, if that is known. Calls to one endpoint share their part of the slots. */
  readonly endpoint?: (hook: HookContext) => string;
}

/** Checked, frozen, and shared by all its instances. Made by `defineMachine`. */
export interface Machine<
  State extends string = string,
  Event extends string = string,
  Data = unknown,
  Events = unknown,
> {
  readonly name: string;
  readonly version: number;
  readonly description: string | undefined;
  readonly initial: State;
  readonly root: StateNode;
  /** Every state that can be active, at any depth, in the order of the definition. */
  readonly states: ReadonlyMap<string, StateNode>;
  /** Those, and the history states: all that a row can lead to. */
  readonly nodes: ReadonlyMap<string, StateNode>;
  readonly isNested: boolean;
  readonly hasEventlessRows: boolean;
  readonly hasExitActions: boolean;
  /** Takes an event's data into the instance's, before any guard. It may refuse. */
  readonly merge: Action | undefined;
  /** Commands included. */
  readonly events: ReadonlyMap<string, EventDefinition>;
  readonly commands: ReadonlyMap<string, Action>;
  readonly hooks: ReadonlyMap<string, Hook>;
  readonly dataSchema: z.ZodType | undefined;
  readonly onCreate: Action | undefined;
  readonly onDelete: Action | undefined;
  readonly onUndelivered: Action | undefined;
  readonly convert: ((data: unknown) => unknown) | undefined;
  readonly options: MachineOptions;
  /** Carries types only; never set. */
  readonly types?: {
    readonly state: State;
    readonly event: Event;
    readonly data: Data;
    readonly events: Events;
  };
}

export type StateOf<M extends Machine> = NonNullable<M['types']>['state'];
export type EventOf<M extends Machine> = NonNullable<M['types']>['event'];
export type DataOf<M extends Machine> = NonNullable<M['types']>['data'];

/** A state's own rows, in the order in which they are tried. */
export function ownRows({ rows }: Pick<StateNode, 'rows'>): Row[] {
  return [...rows.values()].flatMap(withAlternatives);
}

export function withAlternatives(first: Row | undefined): Row[] {
  const rows: Row[] = [];
  for (let row = first; row; row = row.otherwise) rows.push(row);
  return rows;
}

export function rowsOf(machine: Machine): Row[] {
  return [...machine.states.values(), machine.root].flatMap(ownRows);
}

/** The event that is sent when a hook fails for good. */
export function failureEventOf(machine: Machine, hook: string): string {
  return machine.hooks.get(hook)?.onFailure ?? DEFAULT_FAILURE_EVENT;
}
