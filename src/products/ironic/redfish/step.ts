import { z } from 'zod';
import { BmcError } from './errors.js';

/** A change to BIOS, RAID or firmware that is under way. */
const job = z.object({
  /** Which write of the step it is. */
  name: z.string(),
  /** `boot` sets the next boot, and `off`, `on` and `reset` restart the server. */
  phase: z.enum(['boot', 'send', 'follow', 'off', 'on', 'reset']),
  /** When it last advanced. */
  since: z.number(),
  /** What it looked like then. */
  sign: z.string().optional(),
  task: z.string().optional(),
  /** Its task was seen to succeed. */
  isCompleted: z.boolean().optional(),
  isRestarted: z.boolean().optional(),
  tries: z.number().optional(),
});
export type Job = z.output<typeof job>;

const progress = z
  .object({
    /** The system's path, to skip discovery. */
    system: z.string(),
    /** When the current wait began. */
    since: z.number(),
    /** When the BMC accepted the write. */
    sentAt: z.number(),
    /** Writes that were refused for now, or whose answer was lost. */
    tries: z.number(),
    task: z.string(),
    percent: z.number(),
    /** Media slots left to try, and those left to empty. */
    slots: z.array(z.string()),
    eject: z.array(z.string()),
    /** A slot went on listing an image after it was ejected. */
    stale: z.boolean(),
    /** Why the first slot refused. */
    refusal: z.string(),
    /** Boot override fields already sent. */
    fields: z.array(z.string()),
    /** The boot mode to restore, after a write moved it. */
    mode: z.string(),
    job,
    /** A job of this step has restarted the server or powered it on. */
    hasBooted: z.boolean(),
  })
  .partial();

const memo = progress.extend({ v: z.literal(1), stages: z.array(z.number()).optional() });

/** What a step has done so far. Small JSON with no secrets; store it and pass it back. */
export type Memo = z.output<typeof memo>;
export type Progress = Omit<Memo, 'v'>;

export interface Done {
  done: true;
  /** Something the operator should know, such as a change that waits for the next boot. */
  note?: string;
  /** The step has restarted the server or powered it on. */
  hasBooted?: boolean;
}

export interface Again {
  done: false;
  afterMs: number;
  memo: Memo;
  /** What is being waited for, in plain words. */
  note: string;
}

export type StepResult = Done | Again;

export const done = (note?: string): Done => (note ? { done: true, note } : { done: true });

export const again = (afterMs: number, state: Progress, note: string): Again => ({
  done: false,
  afterMs: Math.round(afterMs),
  // The round trip drops undefined values, which not every store takes.
  memo: JSON.parse(JSON.stringify({ ...state, v: 1 })),
  note,
});

export function parseMemo(stored: unknown): Progress {
  if (stored === undefined || stored === null) return {};
  const parsed = memo.safeParse(stored);
  if (parsed.success) return parsed.data;
  throw new BmcError('settings', 'The stored progress of this BMC step is not in a known format');
}

export interface Wait {
  now: number;
  timeoutMs: number;
  /** Completes "waiting for …". */
  what: string;
  /** What the BMC shows instead. */
  seen: string;
}

/** Polls often at first and then less, until the deadline. */
export function keepWaiting(state: Progress, { now, timeoutMs, what, seen }: Wait): Again {
  const since = state.since ?? now;
  const waited = now - since;
  if (waited >= timeoutMs) {
    throw new BmcError('timeout', `Timed out after ${timeoutMs / 1000} s waiting for ${what}: ${seen}`);
  }
  const afterMs = Math.min(Math.max(waited / 2, 250), 5000, timeoutMs - waited);
  return again(Math.ceil(afterMs), { ...state, since }, `waiting for ${what}: ${seen}`);
}

export interface Retries {
  attempts: number;
  delayMs: number;
}

/** Asks for another attempt at a refused write, or gives up for good. */
export function retryLater(state: Progress, error: BmcError, { attempts, delayMs }: Retries): Again {
  const tries = (state.tries ?? 0) + 1;
  if (tries < attempts) return again(error.retryAfterMs ?? delayMs, { ...state, tries }, error.message);
  throw new BmcError('refused', `${error.message}; gave up after ${tries} attempts`, error);
}

/**
 * Runs steps in order. It hands back a memo between any two, so that a finished step is never
 * repeated once the next has written: an override that a power-on has spent would be set again.
 */
export async function inOrder(
  state: Progress,
  steps: ((state: Progress) => Promise<StepResult>)[],
): Promise<StepResult> {
  const [stage = 0, ...deeper] = state.stages ?? [];
  const result = (await steps[stage]?.({ ...state, stages: deeper })) ?? done();
  if (!result.done) {
    return again(
      result.afterMs,
      { ...result.memo, stages: [stage, ...(result.memo.stages ?? [])] },
      result.note,
    );
  }
  return stage + 1 < steps.length ? again(0, { stages: [stage + 1] }, result.note ?? 'next step') : result;
}
