import { z } from 'zod';
import type { ApiContext, Services } from '../../../../kit/index.js';
import { nodesIn } from '../../node/instances.js';
import { conflict } from '../answers.js';
import { versionOf } from '../negotiation.js';
import { findNode, type Node } from '../nodes/lookup.js';
import { commaList, orNull, text } from '../values.js';
import { SINCE } from '../versions.js';
import type { Filters } from './kind.js';

const REWIRABLE = ['enroll', 'inspecting', 'inspect wait', 'manageable'];

export const identFilter = z.string().optional();

/** The UUID of the node that a filter names, if there is such a filter. */
export async function nodeFilter(
  c: ApiContext,
  services: Services,
  ident: string | undefined,
): Promise<string | undefined> {
  return ident === undefined ? undefined : (await findNode(c, services, ident)).id;
}

export const physicalNetwork = orNull(text.min(1, 'must not be empty').max(64));

export const fleetFilters = { shard: z.string().optional(), conductor_groups: z.string().optional() };

/** The UUIDs of the nodes in the shards and conductor groups that a list names. Undefined if it names none. */
export async function nodesInFilters(
  services: Services,
  { shard, conductor_groups: groups }: Filters,
): Promise<Set<string> | undefined> {
  const [shards, wanted] = [shard, groups?.toLowerCase()].map((list) =>
    list === undefined ? undefined : commaList.parse(list),
  );
  const queries =
    shards?.map((shard) => ({ shard })) ?? wanted?.map((conductor_group) => ({ conductor_group }));
  if (!queries) return undefined;
  const ids = new Set<string>();
  for (const labels of queries)
    for await (const { id, data } of nodesIn(services).scan({ labels }))
      if (wanted?.includes(data.conductor_group) ?? true) ids.add(id);
  return ids;
}

export function refuseWhileInspecting(c: ApiContext, { id, state }: Node): void {
  if (state === 'inspecting' && versionOf(c) >= SINCE.inspectWait)
    throw conflict(`Node ${id} is being inspected, which may change its ports. Try again afterwards.`);
}

export function requireRewirable({ id, state, data }: Node, what: string): void {
  if (REWIRABLE.includes(state) || data.maintenance) return;
  throw conflict(
    `${what} cannot change while node ${id} is "${state}". It must be in maintenance, or in one of: ${REWIRABLE.join(', ')}.`,
  );
}
