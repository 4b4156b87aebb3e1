import { Problem } from '../../base/problem.js';
import { step } from '../../core/index.js';
import type { Instance } from '../../runtime/instance.js';
import type { Instances, OutgoingEvent } from '../../runtime/instances.js';
import { type RequestOptions, StillPending } from '../../runtime/request-sender.js';
import { MachineNotLoadedError, type MachineSource } from '../../runtime/runtime.js';
import type { InstanceQuery } from '../../store/store.js';
import type { BroadcastResult, BroadcastView } from './broadcast-schemas.js';
import { encodeCursor } from './cursor.js';
import { mapWithinBudget, startTimeBudget } from './time-budget.js';

/** Does `work` for one page of matches. */
export async function forEachMatch(
  instances: Instances,
  query: InstanceQuery,
  work: (instance: Instance) => Promise<BroadcastResult>,
): Promise<BroadcastView> {
  const page = await instances.list(query);
  const items = await mapWithinBudget(page.items, startTimeBudget(), work);
  const last = page.more || items.length < page.items.length ? page.items[items.length - 1] : undefined;
  return { items, cursor: last ? encodeCursor(last) : null };
}

/** Sends the event unless the instance has left the filter's states since it was listed. */
export async function sendIfMatching(
  instances: Instances,
  listed: Instance,
  { states, enteredBefore }: InstanceQuery,
  event: OutgoingEvent,
  options: RequestOptions,
): Promise<BroadcastResult> {
  const { id, state } = listed;
  try {
    // If the instance left its state and came back, it no longer matches `longerThan`. Its visit count tells.
    const fresh = enteredBefore === undefined ? listed : await instances.get(id);
    if (fresh.visit !== listed.visit) return { id, outcome: 'skipped', state: fresh.state };
    const ifState =
      enteredBefore === undefined
        ? states && [...states]
        : [...(listed.active ? (states ?? listed.active) : [state])];
    const { instance, isDeferred } = await instances.send(id, event, { ...options, ifState });
    return { id, outcome: isDeferred ? 'deferred' : 'accepted', state: instance.state };
  } catch (error) {
    if (error instanceof StillPending) return { id, outcome: 'queued', state };
    if (error instanceof MachineNotLoadedError) return notLoaded(listed);
    if (!(error instanceof Problem)) throw error;
    const outcome = ['precondition-failed', 'not-found'].includes(error.code) ? 'skipped' : 'refused';
    return {
      id,
      outcome,
      state: String(error.options.fields?.state ?? state),
      code: error.code,
      detail: error.message,
    };
  }
}

/** The result that sending the event would have. Nothing is sent. */
export async function dryRunEvent(
  machines: MachineSource,
  instance: Instance,
  event: OutgoingEvent,
): Promise<BroadcastResult> {
  const { id, state, machineVersion } = instance;
  const machine = await machines.find(instance.machine, machineVersion);
  if (!machine) return notLoaded(instance);
  const result = step(machine, instance, event, Date.now());
  return result.ok
    ? { id, outcome: result.isDeferred ? 'deferred' : 'accepted', state: result.snapshot.state }
    : { id, outcome: 'refused', state, code: result.code, detail: result.message };
}

function notLoaded({ id, state, machineVersion }: Instance): BroadcastResult {
  const detail = `Version ${machineVersion} is not loaded.`;
  return { id, outcome: 'refused', state, code: 'machine-not-loaded', detail };
}
