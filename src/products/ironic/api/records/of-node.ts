import { z } from 'zod';
import type { ApiContext, Services } from '../../../../kit/index.js';
import { conflict } from '../answers.js';
import { versionOf } from '../negotiation.js';
import { findNode, type Node } from '../nodes/lookup.js';
import { SINCE } from '../versions.js';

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
