import { type ApiContext, callerOf, Problem, type Services } from '../../../../kit/index.js';
import { type NodeInstance, nodesIn } from '../../node/instances.js';
import { findByIdent } from '../identity.js';
import { versionOf } from '../negotiation.js';
import { isUuid } from '../values.js';
import { SINCE } from '../versions.js';

export type Node = NodeInstance;

/** By UUID or name. A node named in a body, not in the path, is missing with the status 400. */
export async function findNode(
  c: ApiContext,
  services: Services,
  ident: string,
  status = 404,
): Promise<Node> {
  const nameless = versionOf(c) < SINCE.nodeNames && !isUuid(ident.replace(/\.json$/, ''));
  const node = nameless
    ? undefined
    : await findByIdent(nodesIn(services), ident, { noun: 'node', named: true }, versionOf(c));
  if (!node) throw noSuchNode(ident, status);
  return node;
}

/** The node that the path's `:node` names. */
export function nodeInPath(c: ApiContext, services: Services): Promise<Node> {
  return findNode(c, services, c.req.param('node') ?? '');
}

export function noSuchNode(ident: string, status = 404): Problem {
  return new Problem(status, 'not-found', `Node ${ident} could not be found.`);
}

/** Sends a command to a node, and resolves once it is accepted. */
export async function command(
  c: ApiContext,
  services: Services,
  { id }: Node,
  name: string,
  data: unknown,
): Promise<void> {
  await nodesIn(services).call(id, { name, data }, callerOf(c));
}
