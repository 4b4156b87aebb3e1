import { z } from 'zod';
import { messageOf } from '../../base/errors.js';
import { hookAt } from '../../core/hook-runs.js';
import type { HookOutcome, HookRun } from '../../core/index.js';
import { entityKey } from '../address.js';
import { callHook } from '../call-hook.js';
import { NoSlotError } from '../hook-slots.js';
import { fromRow, type Instance } from '../instance.js';
import { type Envelope, type HookCall, type HookResult, wrap } from '../operations.js';
import { pauseOf } from '../pauses.js';
import { type Runtime, requireMachine, type SpanAttributes } from '../runtime.js';
import { instanceTopic } from '../waiters.js';
import { type ActivityAnswer, parseCall } from './orchestrators.js';

const inputSchema = z.object({ call: z.string() });

class Superseded extends Error {}

/** On Azure another worker may supersede a call, and only the index shows that. */
const LOOK_EVERY_MS = 2000;

/** Makes one call of a hook that an instance has at work. It always reports, since the next hook may be waiting. */
export async function runHookActivity(
  input: unknown,
  start: () => Promise<Runtime>,
): Promise<ActivityAnswer> {
  const call = parseCall(inputSchema.parse(input).call);
  const report = (fields: Partial<HookResult>): Envelope =>
    wrap({ op: 'result', ...call, at: Date.now(), ...fields });
  // A failed activity counts as a crash, and an app that cannot start is no fault of the hook.
  const runtime = await start().catch(messageOf);
  if (typeof runtime === 'string') return { result: report({ cause: runtime }) };

  let watch: Watch | undefined;
  const { startedAt } = runtime;
  let pausedSince: number | undefined;
  try {
    pausedSince = (await pauseOf(runtime.store, call.address.machine))?.since;
    const { instance, hook } = await currentInstance(runtime, call);
    if (pausedSince !== undefined || (await runtime.holds.current()))
      return { result: report({ isPaused: true, startedAt, pausedSince }) };
    const machine = await requireMachine(runtime, instance.machine, instance.machineVersion);
    if (machine.hooks.get(hook.name)?.abortable) watch = watchForSuccessor(runtime, call);
    const began = performance.now();
    const span =
      hook.traceparent === undefined ? undefined : runtime.tracer?.start('client', hook.traceparent);
    const outcome = await callHook({
      machine,
      instance,
      run: hook,
      secrets: runtime.secrets,
      fence: () => currentInstance(runtime, call),
      superseded: watch?.signal,
      slots: runtime.hookSlots,
      traceparent: span?.traceparent,
    });
    span?.end(`${machine.name} hook ${hook.name}`, attributesOf(call, hook, outcome), 'error' in outcome);
    watch?.signal.throwIfAborted();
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
    return { result: report({ outcome, traceparent: span?.traceparent }) };
  } catch (error) {
    const cause = messageOf(error);
    const isBusy = error instanceof NoSlotError;
    if (!isBusy && !(error instanceof Superseded))
      runtime.log.warn('A hook could not be called and will be retried', { ...call.address, error: cause });
    return { result: report({ cause, startedAt, pausedSince }), isBusy };
  } finally {
    watch?.stop();
  }
}

function attributesOf(
  { address }: HookCall,
  { name, attempt }: HookRun,
  { kind }: HookOutcome,
): SpanAttributes {
  return {
    'statehouse.machine': address.machine,
    'statehouse.id': address.id,
    'statehouse.hook': name,
    'statehouse.attempt': attempt,
    'statehouse.outcome': kind,
  };
}

interface Watch {
  /** Aborts once the call is superseded. */
  readonly signal: AbortSignal;
  stop(): void;
}

/** The engine cannot cancel an activity, so the activity looks for itself. */
function watchForSuccessor(runtime: Runtime, call: HookCall): Watch {
  const controller = new AbortController();
  const look = async (): Promise<void> => {
    const instance = await indexedInstance(runtime, call);
    if (instance?.incarnation !== call.incarnation || hasMovedOn(instance, call))
      controller.abort(new Superseded());
  };
  // A read that fails is made again by the next look.
  const lookNow = (): void => void look().catch(() => undefined);
  const lookLater = (): NodeJS.Timeout =>
    setTimeout(() => {
      lookNow();
      timer = lookLater();
    }, LOOK_EVERY_MS);
  let timer = lookLater();
  const stopListening = runtime.waiters.listen(instanceTopic(entityKey(call.address)), lookNow);
  return {
    signal: controller.signal,
    stop(): void {
      clearTimeout(timer);
      stopListening();
    },
  };
}

async function indexedInstance({ store }: Runtime, { address }: HookCall): Promise<Instance | undefined> {
  const row = await store.getInstance(address.machine, address.id);
  return row && fromRow(row);
}

function hasMovedOn(instance: Instance, { step }: HookCall): boolean {
  return instance.hookStep >= step && !hookAt(instance, step);
}

/** Throws unless this call is still the instance's current one. The index shows every acknowledged write. */
async function currentInstance(
  runtime: Runtime,
  call: HookCall,
): Promise<{ instance: Instance; hook: HookRun }> {
  const { incarnation, step } = call;
  const instance = await indexedInstance(runtime, call);
  // The row may be missing or older only because the index lags. So ask for a retry, which the entity ignores
  // if the call is stale after all.
  if (!instance || instance.incarnation !== incarnation || instance.hookStep < step) {
    throw new Error('The index does not show this call of the hook');
  }
  const hook = hookAt(instance, step);
  if (!hook) throw new Superseded('The instance has moved on');
  return { instance, hook };
}
