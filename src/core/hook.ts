import { type Duration, toMilliseconds } from '../base/duration.js';

export interface HookContext<Data = unknown> {
  readonly machine: string;
  readonly id: string;
  /** The state that it works for. */
  readonly state: string;
  /** The instance's data as it is now. */
  readonly data: Readonly<Data>;
  /** What the action gave to `runHook`. */
  readonly input: unknown;
  /** What this hook gave to `working` last time. */
  readonly memo: unknown;
  readonly attempt: number;
  /** The same for every repeat, retry and poll of this run, and for no other run. */
  readonly runId: string;
  /** When this run was asked for. */
  readonly startedAt: number;
  /** While traces are exported: the header that makes an outside call part of this hook's trace. */
  readonly traceparent?: string;
  /** Aborts when the hook's time is up, or when an `abortable` hook is superseded. */
  readonly signal: AbortSignal;
  /**
   * Call it before each outside write.
   * It throws if this hook is no longer the one at work; do not catch that.
   */
  assertCurrent(): Promise<void>;
  /** The plain text of a sealed secret. */
  openSecret(sealed: string): string;
}

/** An event or command that a hook sends to its own instance along with its answer. */
export interface HookReport<Event extends string = string> {
  readonly event?: Event;
  readonly data?: unknown;
  readonly to?: string;
}

/**
 * `holds` means that the outside work may be done, whatever goes wrong on our side. That is then a problem, and
 * never the failure event, whose row might do the work again. `inDoubt` means that the call may have taken effect.
 * `reason` and `note` go in the event's history row, the first as its `error`.
 */
export type HookOutcome<Event extends string = string> =
  | ({
      readonly kind: 'done';
      readonly holds?: boolean;
      readonly reason?: string;
      readonly note?: string;
    } & HookReport<Event>)
  | ({ readonly kind: 'working'; readonly after: number; readonly memo?: unknown } & HookReport<Event>)
  | { readonly kind: 'retry'; readonly error: string; readonly after?: number; readonly inDoubt?: boolean }
  | { readonly kind: 'failed'; readonly error: string; readonly holds?: boolean; readonly inDoubt?: boolean };

/** Runs at least once. Throwing counts as `retry`. */
export type HookFunction<Data = unknown, Event extends string = string> = (
  hook: HookContext<Data>,
) => HookOutcome<Event> | Promise<HookOutcome<Event>>;

export interface HookOptions<Data = unknown, Event extends string = string> {
  readonly run: HookFunction<Data, Event>;
  /** Defaults: 5 attempts, waiting 1s and doubling up to 1m. With no `attempts` and no failure event, it goes on slowly. */
  readonly retry?: { readonly attempts?: number; readonly delay?: Duration; readonly maxDelay?: Duration };
  /** For one call. Default 1m, at most 4m: wait for longer with `working`. */
  readonly timeout?: Duration;
  /** The event or command sent, with the error, when it fails for good. Default: `fail`, where allowed. */
  readonly onFailure?: Event;
  /** When it is superseded, abort its call and ignore its answer. By default a call that has left may end. */
  readonly abortable?: boolean;
}

/** Finished, perhaps with an event. */
export function done<const Event extends string = never>(event?: Event, data?: unknown): HookOutcome<Event> {
  return { kind: 'done', event, data };
}

/** Call again after a delay, with `memo`. An event reports progress; the hook goes on if the state stays. */
export function working<const Event extends string = never>(
  after: Duration,
  progress: HookReport<Event> & { readonly memo?: unknown } = {},
): HookOutcome<Event> {
  return { kind: 'working', after: toMilliseconds(after), ...progress };
}

/** Try again with backoff, or after the delay given, until the attempts are used up. */
export function retry(error: string, after?: Duration): HookOutcome<never> {
  return { kind: 'retry', error, after: after === undefined ? undefined : toMilliseconds(after) };
}

export function failed(error: string): HookOutcome<never> {
  return { kind: 'failed', error };
}
