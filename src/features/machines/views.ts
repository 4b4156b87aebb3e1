import type { Instance } from '../../runtime/instance.js';
import type { MachineSource } from '../../runtime/runtime.js';
import type { HistoryRow } from '../../store/store.js';
import type { HistoryView, InstanceView } from './schemas.js';

const iso = (time: number): string => new Date(time).toISOString();

/** An instance as the API shows it. Its secrets are still sealed, and `masked` hides them. */
export async function instanceView(machines: MachineSource, instance: Instance): Promise<InstanceView> {
  const { id, machineVersion, state, target, version, deadline, hook, parent } = instance;
  const machine = await machines.find(instance.machine, machineVersion);
  const node = machine?.states.get(state);
  const data = instance.data as object;
  const { present, labels } = machine?.options ?? {};
  return {
    id,
    machine: instance.machine,
    machineVersion,
    state,
    // After a failure the snapshot still holds the old target. In a stable state, show that state's own.
    target: node?.stable ? node.target : target,
    version,
    // Only the definition knows which fields to hide, so no data is shown if it is not loaded.
    data: machine ? (present ? present(data) : data) : null,
    allowedEvents: [...(node?.allowed ?? [])],
    deadline: deadline === null ? null : iso(deadline),
    hook: hook && { name: hook.name, attempt: hook.attempt, notBefore: iso(hook.notBefore) },
    parent,
    labels: Object.fromEntries(
      Object.entries(labels?.(data) ?? {}).flatMap(([name, value]) => (value == null ? [] : [[name, value]])),
    ),
    createdAt: iso(instance.createdAt),
    enteredAt: iso(instance.enteredAt),
    updatedAt: iso(instance.updatedAt),
  };
}

export function historyView({ version, at, event, from, to, by, error, note }: HistoryRow): HistoryView {
  return { version, at: iso(at), event, from, to, by, error, note };
}
