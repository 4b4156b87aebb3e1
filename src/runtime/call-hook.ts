import { messageOf } from '../base/errors.js';
import { storageFault } from '../base/json.js';
import { MAX_DATA_BYTES } from '../base/limits.js';
import { MASK, MissingKeyError, maskSealed, type Secrets } from '../base/secrets.js';
import { quote } from '../base/text.js';
import { withinTime } from '../base/time-limit.js';
import {
  done,
  failed,
  type HookContext,
  type HookFunction,
  type HookOutcome,
  type HookRun,
  type Machine,
} from '../core/index.js';
import type { Address } from '../core/snapshot.js';
import { StoreUnavailableError } from '../store/store.js';
import { digest } from './address.js';
import { type HookSlots, NoSlotError } from './hook-slots.js';
import type { Instance } from './instance.js';
import { hookOutcomeSchema } from './operations.js';
import { MachineNotLoadedError } from './runtime.js';

/** Masking a shorter secret would garble ordinary words, and so give the secret away. */
const SHORTEST_MASKED = 9;

export interface HookCallOptions {
  readonly machine: Machine;
  readonly instance: Instance;
  readonly run: HookRun;
  readonly secrets: Secrets;
  /** Rejects if the instance has moved on. */
  fence(): Promise<unknown>;
  /** Aborts the call, for an `abortable` hook that has been superseded. */
  readonly superseded?: AbortSignal;
  readonly slots?: HookSlots;
  readonly traceparent?: string;
  /** Runs in place of the machine's own function. */
  readonly fake?: HookFunction;
}

/**
 * Calls a hook once, and gives an outcome that is fit to be stored: checked, with its secrets sealed or masked.
 * Throws only what the hook is not to blame for: the fence's error, a failing store, a missing key or hook, no slot.
 */
export async function callHook({
  machine,
  instance,
  run,
  secrets,
  fence,
  superseded,
  slots,
  traceparent,
  fake,
}: HookCallOptions): Promise<HookOutcome> {
  const hook = machine.hooks.get(run.name);
  if (!hook)
    throw new MachineNotLoadedError(machine.name, machine.version, `has no hook ${quote(run.name)} any more`);

  const address = { machine: instance.machine, id: instance.id };
  const timeUp = new AbortController();
  const opened: string[] = [];
  let ourFailure: unknown;
  superseded?.addEventListener('abort', () => timeUp.abort());
  const context: HookContext = {
    ...address,
    state: run.state ?? instance.state,
    data: instance.data as object,
    input: run.input,
    memo: run.memo,
    attempt: run.attempt,
    runId: runIdOf(address, instance.incarnation, run),
    startedAt: run.startedAt ?? run.notBefore,
    traceparent,
    signal: timeUp.signal,
    async assertCurrent(): Promise<void> {
      await fence().catch((error: unknown) => {
        ourFailure = error;
        throw error;
      });
      timeUp.signal.throwIfAborted();
    },
    openSecret(sealed: string): string {
      try {
        const secret = secrets.open(sealed);
        if (secret.length >= SHORTEST_MASKED) opened.push(secret);
        return secret;
      } catch (error) {
        if (error instanceof MissingKeyError) ourFailure = error;
        throw error;
      }
    },
  };

  let outcome: HookOutcome;
  let freeSlot: (() => void) | undefined;
  try {
    freeSlot = slots?.take(hook.endpoint?.(context) ?? `the hook ${quote(run.name)} of ${machine.name}`);
    const answering = (fake ?? hook.run)(context);
    const answer = await withinTime(hook.timeout, `The hook ${quote(run.name)}`, answering, () =>
      timeUp.abort(),
    );
    outcome = checkedOutcome(secrets, machine, run.name, answer);
  } catch (error) {
    if ([StoreUnavailableError, MissingKeyError, NoSlotError].some((kind) => error instanceof kind))
      throw error;
    outcome = { kind: 'retry', error: messageOf(error), ...(hook.isWrite && { inDoubt: true }) };
  } finally {
    freeSlot?.();
  }
  // The hook may have caught the error and answered something else.
  if (ourFailure) throw ourFailure;
  return 'error' in outcome
    ? { ...outcome, error: opened.reduce((text, secret) => text.replaceAll(secret, MASK), outcome.error) }
    : outcome;
}

/** After a restore, the number of a run that was lost is used again, perhaps for other work. */
function runIdOf(address: Address, incarnation: string, hook: HookRun): string {
  const { run, name } = hook.formerly ?? hook;
  const { input, startedAt } = hook;
  const work = startedAt === undefined ? [] : [name, maskSealed(JSON.stringify(input) ?? '')];
  return digest(JSON.stringify([address, incarnation, run, ...work]));
}

export function checkedOutcome(
  secrets: Secrets,
  machine: Machine,
  name: string,
  answer: unknown,
): HookOutcome {
  const { data: outcome } = hookOutcomeSchema.safeParse(answer ?? done());
  if (!outcome) return failed(`The hook ${quote(name)} has to answer with done, working, retry or failed`);
  const unstorable = storageFault(`The answer of the hook ${quote(name)}`, outcome);
  if (unstorable) return failed(unstorable);
  if (Buffer.byteLength(JSON.stringify(outcome)) > MAX_DATA_BYTES) {
    const error = `The answer of the hook ${quote(name)} is over the limit of ${MAX_DATA_BYTES} bytes`;
    return { kind: 'failed', error, holds: 'holds' in outcome ? outcome.holds : undefined };
  }
  if ('error' in outcome) return outcome;
  const places = outcome.event === undefined ? machine.options : machine.events.get(outcome.event);
  // What a webhook saves are fields of the instance's data.
  const data = secrets.sealFields(
    outcome.data,
    outcome.kind === 'done' && outcome.holds ? machine.options.secrets : [],
  );
  return { ...outcome, data: secrets.sealEvent(data, places) };
}
