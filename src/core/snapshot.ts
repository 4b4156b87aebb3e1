export interface Address {
  readonly machine: string;
  readonly id: string;
}

/**
 * Everything there is to know about one instance. Plain JSON; times are milliseconds since the epoch.
 * An optional field is absent where it has nothing to add.
 */
export interface Snapshot<State extends string = string, Data = unknown> {
  readonly id: string;
  /** The instance that spawned this one. */
  readonly parent: Address | null;
  /** The deepest state that holds every active leaf, or the leaf itself. */
  readonly state: State;
  /** The active leaves, in the order of the definition. Only in a machine with nested states. */
  readonly active?: readonly State[];
  /** The stable state that the instance is heading for. */
  readonly target: State | null;
  /** The number of history rows so far. */
  readonly version: number;
  /** Counts entries into states. Commands and self-loops leave it alone. */
  readonly visit: number;
  /** When a state was last entered. */
  readonly enteredAt: number;
  /** The earliest timer. */
  readonly deadline: number | null;
  /** Absent if `deadline` says it all. Read them with `timersOf`. */
  readonly timers?: readonly Timer[];
  /** The first hook at work. Read them all with `hooksOf`. */
  readonly hook: HookRun | null;
  readonly otherHooks?: readonly HookRun[];
  /** Counts hook calls, so that a result from an earlier one is recognised as stale. */
  readonly hookStep: number;
  readonly data: Data;
  /** By history state: where its parent was when that was last left. */
  readonly remembered?: Readonly<Record<string, readonly string[]>>;
  /** Events that wait for a state to be left, oldest first. */
  readonly deferred?: readonly DeferredEvent[];
  readonly children?: readonly ChildGroup[];
  /** Work that could not be done, oldest first. */
  readonly problems?: readonly KeptProblem[];
}

/** Every optional field of a snapshot, for code that lays one snapshot over another. */
export const NO_OPTIONAL_FIELDS = {
  active: undefined,
  timers: undefined,
  otherHooks: undefined,
  remembered: undefined,
  deferred: undefined,
  children: undefined,
  problems: undefined,
} as const satisfies Partial<Snapshot>;

export interface Timer {
  /** Of a delayed `raise`, this is its event. */
  readonly name: string;
  /** Absent from a delayed `raise`, which outlives its state. */
  readonly state?: string;
  /** Null for an `at` timer that has no time or has fired. A change of the data can set it again. */
  readonly at: number | null;
  /** When its state was entered. */
  readonly since: number;
  /** The time for which an `at` timer has fired. */
  readonly firedFor?: number;
}

export interface DeferredEvent extends MachineEvent {
  readonly since: number;
}

/** The children that one visit of a state has started. A child's id is the prefix and its index. */
export interface ChildGroup {
  readonly state: string;
  readonly machine: string;
  readonly prefix: string;
  readonly count: number;
  readonly running: readonly number[];
}

/** How one of those children ended. */
export interface ChildEnd extends Address {
  /** Null if it was deleted, or could not be created. */
  readonly state: string | null;
  readonly failed: boolean;
  readonly data?: unknown;
  readonly error?: string;
}

export interface HookRun {
  readonly name: string;
  /** The `hookStep` of its first call: the same across polls and retries. */
  readonly run: number;
  /** The number of its current call. If absent, that is the snapshot's `hookStep`. */
  readonly step?: number;
  /** The state that it works for. Only in a machine with nested states. */
  readonly state?: string;
  /** Each parallel state above that one, followed by the region that it is in. */
  readonly regions?: readonly string[];
  readonly input?: unknown;
  /** What the hook left for itself when it last answered "still working". */
  readonly memo?: unknown;
  /** 1, plus the retries since it last made progress. */
  readonly attempt: number;
  readonly notBefore: number;
  /** Absent from runs that 0.1.0 began. */
  readonly startedAt?: number;
  /** A call failed in a way that leaves open whether it took effect, and none has answered since. */
  readonly inDoubt?: boolean;
  /** The run that it goes on from, and whose id it has, since a migration renamed that hook. */
  readonly formerly?: { readonly name: string; readonly run: number };
  /** Set from a call that did not succeed until one does. */
  readonly failure?: HookFailure;
  /** How often in a row its call was put off, because the machine's hooks are paused. */
  readonly pauses?: number;
  /** The span of the step that started it, as W3C Trace Context writes one. Only while traces are exported. */
  readonly traceparent?: string;
}

export interface HookFailure {
  readonly cause: string;
  readonly since: number;
  /** Calls in a row that the service could not make or finish. */
  readonly interruptions?: number;
  /** The process ended during the last call. */
  readonly crashed?: boolean;
}

/** A hook's answer that no event took. */
export interface UntakenAnswer {
  readonly event?: string;
  readonly data?: unknown;
  /** The hook had been superseded by the time it answered. */
  readonly late: boolean;
}

/** Each keeps what `retry` needs to try the work again. */
export type KeptProblem = { readonly cause: string; readonly since: number } & (
  | { readonly kind: 'hook'; readonly hook: HookRun }
  /** With no `timer`, it is the only one. */
  | { readonly kind: 'timeout'; readonly timer?: Timer; readonly tries: number; readonly nextTry: number }
  /** With a `state`, its data is stored already, and the problem ends when that state is left. */
  | {
      readonly kind: 'answer';
      readonly hook: string;
      readonly answer?: UntakenAnswer;
      /** With no answer: the number of a call that may yet give one. */
      readonly call?: number;
      readonly state?: string;
    }
  | { readonly kind: 'deferred'; readonly event: DeferredEvent }
  | { readonly kind: 'child'; readonly child: ChildEnd }
  | { readonly kind: 'message'; readonly message: MessageEffect }
  | { readonly kind: 'reported' }
  | { readonly kind: 'parked'; readonly waiting: number; readonly nextTry: number }
);

export interface MachineEvent<Name extends string = string, Payload = unknown> {
  readonly name: Name;
  readonly data?: Payload;
  /** The sender's pick among several targets. */
  readonly to?: string;
  /** Overrides the target state. */
  readonly target?: string;
  /** Who sent it, for the history. */
  readonly by?: string;
  /** Why it was sent, when that was a timeout or a failed hook. */
  readonly error?: string;
  /** For its history row. */
  readonly note?: string;
  /** It comes from an outside caller, who may not send internal events. */
  readonly external?: boolean;
  /** The nested state whose hook, timer, children or `onDone` sent it. */
  readonly origin?: string;
  /** Its data is what a webhook has saved, and is merged in any machine. */
  readonly isSaved?: boolean;
  /** Its data tells of a child, and is not merged. */
  readonly isAboutChild?: boolean;
}

/** One row of history. `from` is null at creation and `to` is null at deletion. */
export interface Change {
  readonly version: number;
  readonly at: number;
  readonly event: string;
  readonly from: string | null;
  readonly to: string | null;
  readonly by: string;
  readonly error?: string;
  readonly note?: string;
  /** The hooks that were at work, and that this event ended or replaced. */
  readonly superseded?: string;
  /** The states that it entered, outermost first. Absent where `from` and `to` say it all. */
  readonly entered?: readonly string[];
  /** With `entered`: the active leaves afterwards. */
  readonly active?: readonly string[];
}

/** `inChart` marks the messages that start and cancel a state's `children`. */
export type MessageEffect = { readonly to: Address; readonly data?: unknown; readonly inChart?: boolean } & (
  | { readonly kind: 'send'; readonly event: string }
  | { readonly kind: 'spawn'; readonly child: boolean }
);

export type Effect =
  /** `payload` is the event's data. `data` is the instance's after the event, if that differs from before the step. */
  | { readonly kind: 'record'; readonly change: Change; readonly payload?: unknown; readonly data?: unknown }
  | { readonly kind: 'hook'; readonly step: number; readonly hook: HookRun }
  | { readonly kind: 'timer'; readonly at: number }
  | MessageEffect
  | { readonly kind: 'delete' };

/** Store `snapshot` before acting on any of the effects. */
export interface Accepted<State extends string = string, Data = unknown> {
  readonly ok: true;
  readonly snapshot: Snapshot<State, Data>;
  readonly effects: readonly Effect[];
  /** What an action gave to `reply`. */
  readonly reply?: unknown;
  /** The event was not applied, and waits in the snapshot. */
  readonly isDeferred?: boolean;
}

export type RefusalCode =
  | 'unknown-event'
  | 'not-allowed'
  | 'internal-event'
  | 'guard'
  | 'invalid'
  | 'refused'
  | 'action-failed'
  | 'expression-failed'
  | 'too-many-deferred';

/** Nothing changed. */
export interface Refusal {
  readonly ok: false;
  readonly code: RefusalCode;
  readonly message: string;
  readonly state: string;
  readonly event: string;
  /** The events that outside callers may send in this state. */
  readonly allowed: readonly string[];
  /** The HTTP status that an action asked for. */
  readonly status?: number;
}

export type StepResult<State extends string = string, Data = unknown> = Accepted<State, Data> | Refusal;
