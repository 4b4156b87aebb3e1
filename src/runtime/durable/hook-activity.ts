import { z } from 'zod';
import { messageOf } from '../../base/errors.js';
import { MAX_DATA_BYTES } from '../../base/limits.js';
import { MASK } from '../../base/secrets.js';
import { quote } from '../../base/text.js';
import { withinTime } from '../../base/time-limit.js';
import {
  done,
  failed,
  type HookContext,
  type HookOutcome,
  type HookRun,
  type Machine,
  retry,
} from '../../core/index.js';
import { StoreUnavailableError } from '../../store/store.js';
import { digest } from '../address.js';
import { fromRow, type Instance } from '../instance.js';
import { type HookCall, hookOutcomeSchema, wrap } from '../operations.js';
import { type Runtime, requireMachine } from '../runtime.js';
import { type ActivityAnswer, parseCall } from './orchestrators.js';

const inputSchema = z.object({ call: z.string() });
/** Masking a shorter secret would garble ordinary words, and so give the secret away. */
const SHORTEST_MASKED = 9;

class Superseded extends Error {}

/** Makes one call of the hook that an instance has at work. */
export async function runHookActivity(runtime: Runtime, input: unknown): Promise<ActivityAnswer> {
  const call = parseCall(inputSchema.parse(input).call);
  try {
    const { instance, hook } = await currentInstance(runtime, call);
    const machine = await requireMachine(runtime, instance.machine, instance.machineVersion);
    const began = performance.now();
    const outcome = await callHook(runtime, call, machine, instance, hook);
    runtime.telemetry.emit('hook', {
      machine: machine.name,
      hook: hook.name,
      outcome: outcome.kind,
      ms: performance.now() - began,
    });
    if ('error' in outcome) {
      runtime.log.warn('A hook did not succeed', {
        ...call.address,
        hook: hook.name,
        attempt: hook.attempt,
        ...outcome,
      });
    }
    return { result: wrap({ op: 'result', ...call, outcome }) };
  } catch (error) {
    if (error instanceof Superseded) return {};
    runtime.log.warn('A hook could not be called and will be retried', {
      ...call.address,
      error: messageOf(error),
    });
    return { result: wrap({ op: 'result', ...call }) };
  }
}

/** The fence. A write is acknowledged only once the index shows it, so the index is recent enough. */
async function currentInstance(
  { store }: Runtime,
  { address, incarnation, step }: HookCall,
): Promise<{ instance: Instance; hook: HookRun }> {
  const row = await store.getInstance(address.machine, address.id);
  const instance = row && fromRow(row);
  // A missing or older row may be a lagging one. If the call is stale after all, the entity ignores the retry.
  if (!instance || instance.incarnation !== incarnation || instance.hookStep < step) {
    throw new Error('The index does not show this call of the hook');
  }
  if (!instance.hook || instance.hookStep > step) throw new Superseded('The instance has moved on');
  return { instance, hook: instance.hook };
}

async function callHook(
  runtime: Runtime,
  call: HookCall,
  machine: Machine,
  instance: Instance,
  run: HookRun,
): Promise<HookOutcome> {
  const hook = machine.hooks.get(run.name);
  if (!hook)
    return failed(`${quote(run.name)} is not a hook of version ${machine.version} of ${machine.name}`);

  const timeUp = new AbortController();
  const opened: string[] = [];
  let fenceFailure: unknown;
  const context: HookContext = {
    ...call.address,
    state: instance.state,
    data: instance.data as object,
    input: run.input,
    memo: run.memo,
    attempt: run.attempt,
    runId: digest(JSON.stringify([call.address, call.incarnation, run.run])),
    signal: timeUp.signal,
    async assertCurrent(): Promise<void> {
      await currentInstance(runtime, call).catch((error: unknown) => {
        fenceFailure = error;
        throw error;
      });
      timeUp.signal.throwIfAborted();
    },
    openSecret(sealed: string): string {
      const secret = runtime.secrets.open(sealed);
      if (secret.length >= SHORTEST_MASKED) opened.push(secret);
      return secret;
    },
  };

  let outcome: HookOutcome;
  try {
    const answer = await withinTime(hook.timeout, `The hook ${quote(run.name)}`, hook.run(context), () =>
      timeUp.abort(),
    );
    outcome = checked(runtime, machine, run.name, answer);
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

function checked({ secrets }: Runtime, machine: Machine, name: string, answer: unknown): HookOutcome {
  const { data: outcome } = hookOutcomeSchema.safeParse(answer ?? done());
  if (!outcome) return failed(`The hook ${quote(name)} has to answer with done, working, retry or failed`);
  if (Buffer.byteLength(JSON.stringify(outcome)) > MAX_DATA_BYTES) {
    return failed(`The answer of the hook ${quote(name)} is over the limit of ${MAX_DATA_BYTES} bytes`);
  }
  if ('error' in outcome || outcome.event === undefined) return outcome;
  return { ...outcome, data: secrets.sealEvent(outcome.data, machine.events.get(outcome.event)) };
}
