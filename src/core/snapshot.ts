export interface Address {
  readonly machine: string;
  readonly id: string;
}

/** Everything there is to know about one instance. Plain JSON; times are milliseconds since the epoch. */
export interface Snapshot<State extends string = string, Data = unknown> {
  readonly id: string;
  /** The instance that spawned this one. */
  readonly parent: Address | null;
  readonly state: State;
  /** The stable state that the instance is heading for. */
  readonly target: State | null;
  /** The number of history rows so far. */
  readonly version: number;
  /** Counts entries into states. Commands and self-loops leave it alone. */
  readonly visit: number;
  readonly enteredAt: number;
  readonly deadline: number | null;
  /** The one hook at work. */
  readonly hook: HookRun | null;
  /** Counts hook calls, so that a result from an earlier one is recognised as stale. */
  readonly hookStep: number;
  readonly data: Data;
  /** Work that could not be done, oldest first. Absent if there is none. */
  readonly problems?: readonly KeptProblem[];
}

export interface HookRun {
  readonly name: string;
  /** The `hookStep` of its first call: the same across polls and retries. */
  readonly run: number;
  readonly input?: unknown;
  /** What the hook left for itself when it last answered "still working". */
  readonly memo?: unknown;
  /** 1, plus the retries since it last made progress. */
  readonly attempt: number;
  readonly notBefore: number;
  /** Absent from runs that 0.1.0 began. */
  readonly startedAt?: number;
  /** Set from a call that did not succeed until one does. */
  readonly failure?: HookFailure;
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
  | { readonly kind: 'timeout'; readonly tries: number; readonly nextTry: number }
  | { readonly kind: 'answer'; readonly hook: string; readonly answer?: UntakenAnswer }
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
  /** It comes from an outside caller, who may not send internal events. */
  readonly external?: boolean;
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
  /** The hook that was at work, and that this event ended or replaced. */
  readonly superseded?: string;
}

export type MessageEffect =
  | { readonly kind: 'send'; readonly to: Address; readonly event: string; readonly data?: unknown }
  | { readonly kind: 'spawn'; readonly to: Address; readonly data?: unknown; readonly child: boolean };

export type Effect =
  | { readonly kind: 'record'; readonly change: Change }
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
}

export type RefusalCode =
  'unknown-event' | 'not-allowed' | 'internal-event' | 'guard' | 'invalid' | 'refused' | 'action-failed';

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
