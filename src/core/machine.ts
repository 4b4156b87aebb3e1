import type { z } from 'zod';
import type {
  EventDefinition,
  MachineOptions,
  StateDefinition,
  Step,
  TimeoutDefinition,
  TransitionRules,
} from './definition.js';
import type { HookContext, HookFunction } from './hook.js';

export type Action = (step: Step) => void;

/** One (state, event) cell of the table. */
export interface Row
  extends Pick<TransitionRules<unknown, unknown, string, string>, 'guard' | 'action' | 'hook'> {
  readonly from: string;
  readonly event: string;
  readonly to: readonly string[];
}

export interface StateNode extends Pick<StateDefinition, 'enter' | 'exit' | 'react' | 'hook'> {
  readonly name: string;
  readonly stable: boolean;
  readonly terminal: boolean;
  readonly target: string | null;
  readonly timeout: (Omit<TimeoutDefinition, 'after'> & { readonly after: number }) | undefined;
  readonly rows: ReadonlyMap<string, Row>;
  /** The table's events that outside callers may send here. */
  readonly allowed: readonly string[];
}

export interface Hook {
  readonly run: HookFunction;
  readonly attempts: number;
  readonly delay: number;
  readonly maxDelay: number;
  readonly timeout: number;
  readonly onFailure: string | undefined;
  readonly abortable: boolean;
  readonly onAnswer: Action | undefined;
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
  readonly states: ReadonlyMap<string, StateNode>;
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

export function rowsOf(machine: Machine): Row[] {
  return [...machine.states.values()].flatMap((state) => [...state.rows.values()]);
}

/** The event that is sent when a hook fails for good. */
export function failureEventOf(machine: Machine, hook: string): string {
  return machine.hooks.get(hook)?.onFailure ?? 'fail';
}

/** Whether a row of the state, or a command, takes the event. */
export function handles(machine: Machine, state: string, event: string): boolean {
  return machine.states.get(state)?.rows.has(event) || machine.commands.has(event);
}
