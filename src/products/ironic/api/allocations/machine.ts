import { z } from 'zod';
import { buildMachine, type HookContext, type Machine } from '../../../../index.js';
import type { Instances, Services } from '../../../../kit/index.js';
import { ignoreNotFound } from '../answers.js';
import { ALLOCATIONS } from '../machine-names.js';
import { recordDefinition } from '../records/kind.js';
import { type AllocationData, allocationKind } from './kind.js';
import { reserve } from './reserve.js';

export const ALLOCATION_WAIT_MS = 20_000;

const reserved = z.object({ node: z.string() });

export function allocationsOf(services: Services): Instances<string, AllocationData> {
  return services.instances(ALLOCATIONS);
}

/** A record that first has to find its node. It is the node that lets it go, with `release`. */
export function allocationMachine(services: Services): Machine {
  const record = recordDefinition(allocationKind);
  return buildMachine({
    ...record,
    initial: 'allocating',
    states: { allocating: { hook: 'reserve' }, active: { stable: true }, error: { stable: true } },
    events: {
      ...record.events,
      reserved: { internal: true, data: reserved },
      fail: { internal: true },
      release: { internal: true },
    },
    transitions: [
      {
        from: 'allocating',
        event: 'reserved',
        to: 'active',
        action: (step) => step.update({ node_uuid: reserved.parse(step.payload).node }),
      },
      {
        from: 'allocating',
        event: 'fail',
        to: 'error',
        action: (step) => step.update({ node_uuid: null, last_error: step.event.error ?? null }),
      },
    ],
    commands: { ...record.commands, release: (step) => step.deleteInstance() },
    hooks: { reserve: (hook) => reserve(services, hook as HookContext<AllocationData>) },
    onDelete(step): void {
      if (step.state === 'allocating') step.refuse('The allocation is still looking for a node. Try again.');
    },
  });
}

/** Waits for an allocation that its node has let go of to be deleted, so that the next read misses it. */
export async function untilReleased(services: Services, allocationUuid: string | null): Promise<void> {
  if (allocationUuid === null) return;
  const allocations = allocationsOf(services);
  const { incarnation } = (await allocations.find(allocationUuid)) ?? {};
  await allocations
    .waitFor(allocationUuid, (allocation) => allocation.incarnation !== incarnation, ALLOCATION_WAIT_MS)
    .catch(ignoreNotFound);
}
