import { randomInt } from 'node:crypto';
import { done, failed, type HookContext, type HookOutcome } from '../../../../index.js';
import { Problem, quote, type Services } from '../../../../kit/index.js';
import { nodesIn } from '../../node/instances.js';
import { withDebtKnown } from '../../servers/stored-debts.js';
import { mismatch, type Wish } from '../nodes/allocation.js';
import type { Node } from '../nodes/lookup.js';
import type { AllocationData } from './kind.js';

/** The node that holds an allocation. Instance UUIDs are unique, so there is at most one. */
export async function holderOf(services: Services, allocationUuid: string): Promise<Node | undefined> {
  const node = await nodesIn(services).findUnique('instance_uuid', allocationUuid);
  return node?.data.allocation_uuid === allocationUuid ? node : undefined;
}

/** Asks suitable nodes in turn until one agrees. A repeat finds the node that agreed before. */
export async function reserve(services: Services, hook: HookContext<AllocationData>): Promise<HookOutcome> {
  const { id, data } = hook;
  const nodes = nodesIn(services);
  const wish: Wish = { ...data, uuid: id, backfill: data.node_uuid !== null };
  const held = await holderOf(services, id);
  if (held) return done('reserved', { node: held.id });

  const faults: string[] = [];
  for (const listed of inTrialOrder(await candidates(services, data), data.name)) {
    const candidate = await withDebtKnown(services, listed);
    // Many allocations read the same list at once, so look again before queueing behind the others.
    const node = mismatch(candidate, wish) ? candidate : await nodes.find(candidate.id);
    const fault = node ? (mismatch(node, wish) ?? (await ask(services, hook, node, wish))) : 'was deleted';
    if (fault === undefined) return done('reserved', { node: candidate.id });
    faults.push(fault);
  }
  const late = await holderOf(services, id);
  return late ? done('reserved', { node: late.id }) : failed(explain(data, faults));
}

/** Undefined if the node agreed. */
async function ask(
  services: Services,
  hook: HookContext<AllocationData>,
  { id }: Node,
  wish: Wish,
): Promise<string | undefined> {
  await hook.assertCurrent();
  try {
    await nodesIn(services).call(id, { name: 'allocate', data: wish }, { by: `allocation:${hook.id}` });
    return undefined;
  } catch (error) {
    if (!(error instanceof Problem) || error.status === 429 || error.status >= 500) throw error;
    return error.code === 'not-unique'
      ? "cannot take the allocation's UUID, which another node has"
      : 'was taken';
  }
}

async function candidates(services: Services, data: Readonly<AllocationData>): Promise<Node[]> {
  const nodes = nodesIn(services);
  const named = data.node_uuid === null ? data.candidate_nodes : [data.node_uuid];
  if (named.length > 0)
    return (await Promise.all(named.map((id) => nodes.find(id)))).filter((node) => node !== undefined);
  const found: Node[] = [];
  const labels = { resource_class: data.resource_class ?? '', associated: 'false' };
  for await (const node of nodes.scan({ states: ['available'], labels })) found.push(node);
  return found;
}

/** Random, so that concurrent allocations seldom meet, except that the allocation's namesake comes first. */
function inTrialOrder(nodes: Node[], name: string | null): Node[] {
  const rank = (node: Node): number => (name !== null && node.data.name === name ? -1 : randomInt(2 ** 32));
  return nodes
    .map((node) => ({ node, rank: rank(node) }))
    .sort((a, b) => a.rank - b.rank)
    .map(({ node }) => node);
}

function explain({ resource_class: wanted }: Readonly<AllocationData>, faults: readonly string[]): string {
  if (faults.length === 0)
    return `No free node in the state "available" has the resource class ${quote(wanted ?? '')}.`;
  const reasons = [...new Set(faults)].map((fault) => {
    const count = faults.filter((other) => other === fault).length;
    return count === 1 ? `one ${fault}` : `each of ${count} ${fault}`;
  });
  return `No node suits the allocation: ${reasons.join('; ')}.`;
}
