import { messageOf } from '../base/errors.js';
import { MAX_DATA_BYTES } from '../base/limits.js';
import { MASK, type Secrets } from '../base/secrets.js';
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
  retry,
} from '../core/index.js';
import { StoreUnavailableError } from '../store/store.js';
import { digest } from './address.js';
import type { Instance } from './instance.js';
import { hookOutcomeSchema } from './operations.js';

/** Masking a shorter secret would garble ordinary words, and so give the secret away. */
const SHORTEST_MASKED = 9;

export interface HookCallOptions {
  readonly machine: Machine;
  readonly instance: Instance;
  readonly run: HookRun;
  readonly secrets: Secrets;
  /** Rejects if the instance has moved on. */
  fence(): Promise<unknown>;
  /** Runs in place of the machine's own function. */
  readonly fake?: HookFunction;
}

/**
 * Calls a hook once, and gives an outcome that is fit to be stored: checked, with its secrets sealed or masked.
 * Throws only what the hook is not to blame for: the fence's error, or a failure of the store.
 */
export async function callHook({
  machine,
  instance,
  run,
  secrets,
  fence,
  fake,
}: HookCallOptions): Promise<HookOutcome> {
  const hook = machine.hooks.get(run.name);
  if (!hook)
    return failed(`${quote(run.name)} is not a hook of version ${machine.version} of ${machine.name}`);

  const address = { machine: instance.machine, id: instance.id };
  const timeUp = new AbortController();
  const opened: string[] = [];
  let fenceFailure: unknown;
  const context: HookContext = {
    ...address,
    state: instance.state,
    data: instance.data as object,
    input: run.input,
    memo: run.memo,
    attempt: run.attempt,
    runId: digest(JSON.stringify([address, instance.incarnation, run.run])),
    signal: timeUp.signal,
    async assertCurrent(): Promise<void> {
      await fence().catch((error: unknown) => {
        fenceFailure = error;
        throw error;
      });
      timeUp.signal.throwIfAborted();
    },
    openSecret(sealed: string): string {
      const secret = secrets.open(sealed);
      if (secret.length >= SHORTEST_MASKED) opened.push(secret);
      return secret;
    },
  };

  let outcome: HookOutcome;
  try {
    const answering = (fake ?? hook.run)(context);
    const answer = await withinTime(hook.timeout, `The hook ${quote(run.name)}`, answering, () =>
      timeUp.abort(),
    );
    outcome = checked(secrets, machine, run.name, answer);
  } catch (error) {
    if (error instanceof StoreUnavailableError) throw error;
    outcome = retry(messageOf(error));
  }
  // The hook may have caught the fence's error and answered something else.
  if (fenceFailure) throw fenceFailure;
  return 'error' in outcome
    ? { ...outcome, error: opened.reduce((text, secret) => text.replaceAll(secret, MASK), outcome.error) }
    : outcome;
}

function checked(secrets: Secrets, machine: Machine, name: string, answer: unknown): HookOutcome {
  const { data: outcome } = hookOutcomeSchema.safeParse(answer ?? done());
  if (!outcome) return failed(`The hook ${quote(name)} has to answer with done, working, retry or failed`);
  if (Buffer.byteLength(JSON.stringify(outcome)) > MAX_DATA_BYTES) {
    return failed(`The answer of the hook ${quote(name)} is over the limit of ${MAX_DATA_BYTES} bytes`);
  }
  if ('error' in outcome || outcome.event === undefined) return outcome;
  return { ...outcome, data: secrets.sealEvent(outcome.data, machine.events.get(outcome.event)) };
}
