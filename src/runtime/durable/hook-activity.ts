import { z } from 'zod';
import { messageOf } from '../../base/errors.js';
import type { HookRun } from '../../core/index.js';
import { callHook } from '../call-hook.js';
import { fromRow, type Instance } from '../instance.js';
import { type HookCall, wrap } from '../operations.js';
import { type Runtime, requireMachine } from '../runtime.js';
import { type ActivityAnswer, parseCall } from './orchestrators.js';

const inputSchema = z.object({ call: z.string() });

class Superseded extends Error {}

/** Makes one call of the hook that an instance has at work. */
export async function runHookActivity(runtime: Runtime, input: unknown): Promise<ActivityAnswer> {
  const call = parseCall(inputSchema.parse(input).call);
  try {
    const { instance, hook } = await currentInstance(runtime, call);
    const machine = await requireMachine(runtime, instance.machine, instance.machineVersion);
    const began = performance.now();
    const outcome = await callHook({
      machine,
      instance,
      run: hook,
      secrets: runtime.secrets,
      fence: () => currentInstance(runtime, call),
    });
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

/** Throws unless this call is still the instance's current one. The index shows every acknowledged write. */
async function currentInstance(
  { store }: Runtime,
  { address, incarnation, step }: HookCall,
): Promise<{ instance: Instance; hook: HookRun }> {
  const row = await store.getInstance(address.machine, address.id);
  const instance = row && fromRow(row);
  // The row may be missing or older only because the index lags. So ask for a retry, which the entity ignores
  // if the call is stale after all.
  if (!instance || instance.incarnation !== incarnation || instance.hookStep < step) {
    throw new Error('The index does not show this call of the hook');
  }
  if (!instance.hook || instance.hookStep > step) throw new Superseded('The instance has moved on');
  return { instance, hook: instance.hook };
}
