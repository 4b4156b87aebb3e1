import { entityKey } from '../address.js';
import type { Operation } from '../operations.js';
import type { Runtime } from '../runtime.js';

// The SDK cannot read Azure's queues. A request that comes out of one shows that what went in before it has too.

/** No machine can have this name. Its requests are refused even during a hold, and that verdict is the answer. */
export const PROBE_MACHINE = '$probe';

/** Between them they fall in every partition, of however many the engine allows. */
export const PROBES = Array.from({ length: 75 }, (_, number) => ({
  machine: PROBE_MACHINE,
  id: String(number),
}));

/** Safe to repeat. */
export async function sendProbes({ engine }: Runtime, id: string): Promise<void> {
  const request = {
    op: 'request',
    id,
    at: Date.now(),
    intent: { kind: 'reindex' },
    by: 'statehouse',
  } as const;
  await Promise.all(PROBES.map((address) => engine.signal(entityKey(address), { ...request, address })));
}

export async function haveProbesArrived({ store }: Runtime, id: string): Promise<boolean> {
  for (const address of PROBES) if (!(await store.getVerdict(address.machine, address.id, id))) return false;
  return true;
}

export function isProbe(operation: Operation): boolean {
  return operation.op === 'request' && operation.address.machine === PROBE_MACHINE;
}
