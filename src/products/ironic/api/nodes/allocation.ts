import { z } from 'zod';
import type { NodeData, NodeStep } from '../../node/data.js';
import { owesErase } from '../../node/erasing.js';
import { ALLOCATIONS } from '../machine-names.js';
import { allowsUpdates } from './update-states.js';

/** What an allocation asks of a node. */
export const wishSchema = z.object({
  uuid: z.string(),
  resource_class: z.string().nullable(),
  traits: z.array(z.string()),
  owner: z.string().nullable(),
  /** It records a deployment that exists, in place of reserving a free node. */
  backfill: z.boolean(),
});

export type Wish = z.output<typeof wishSchema>;

/** Why a node does not suit an allocation, in words that follow "it". */
export function mismatch(
  { state, data }: { state: string; data: Readonly<NodeData> },
  wish: Wish,
): string | undefined {
  const wanted = wish.backfill ? 'active' : 'available';
  if (state !== wanted) return `is not ${wanted}`;
  if (wish.resource_class !== null && data.resource_class !== wish.resource_class)
    return 'has another resource class';
  if (data.instance_uuid !== null && data.instance_uuid !== wish.uuid) return 'has an instance';
  const missing = wish.traits.find((trait) => !data.traits.includes(trait));
  if (missing) return `lacks the trait ${missing}`;
  if (wish.backfill) return undefined;
  if (owesErase({ state, data })) return 'owes an erase';
  if (data.maintenance) return 'is in maintenance';
  if (wish.owner !== null && ![data.owner, data.lessee].includes(wish.owner))
    return 'belongs to another owner';
  return data.power_state === null ? 'has no known power state' : undefined;
}

/** The node decides, one request at a time, so two allocations never get it. Safe to repeat. */
export function allocate(step: NodeStep<Wish>): void {
  const { data, payload: wish } = step;
  if (data.allocation_uuid === wish.uuid) {
    step.quiet();
    return;
  }
  const fault = mismatch(step, wish);
  if (fault) step.refuse(`Node ${step.id} ${fault}.`);
  step.note(`Allocation ${wish.uuid}`);
  step.update({
    allocation_uuid: wish.uuid,
    instance_uuid: wish.uuid,
    instance_info: { ...data.instance_info, traits: wish.traits },
  });
}

/** Replies whether the node held the allocation. */
export function deallocate(step: NodeStep<{ uuid: string }>): void {
  const { id, state, data, payload } = step;
  const holdsIt = data.allocation_uuid === payload.uuid;
  step.reply(holdsIt);
  if (!holdsIt) {
    step.quiet();
    return;
  }
  if (!data.maintenance && (state === 'active' || !allowsUpdates(state)))
    step.refuse(
      `The allocation cannot be deleted while node ${id} is "${state}", unless it is in maintenance.`,
    );
  releaseInstance(step);
}

/** Frees the node of its instance. Its allocation, if it has one, is deleted. */
export function releaseInstance(step: NodeStep): void {
  const { allocation_uuid: id } = step.data;
  if (id !== null) step.send({ machine: ALLOCATIONS, id }, 'release');
  step.update({ instance_uuid: null, allocation_uuid: null });
}
