import type { ApiContext, Services } from '../../../../kit/index.js';
import { nodesIn } from '../../node/instances.js';
import { conflict, invalid } from '../answers.js';
import { findNode, type Node } from './lookup.js';

// A child node has a BMC of its own within another node's server, as a smart NIC does.

/** The UUID of the parent that `ident` names. */
export async function parentFor(
  c: ApiContext,
  services: Services,
  child: string,
  ident: string,
): Promise<string> {
  const parent = await findNode(c, services, ident, 400);
  const seen = new Set([child]);
  for (
    let node: Node | undefined = parent;
    node;
    node = node.data.parent_node ? await nodesIn(services).find(node.data.parent_node) : undefined
  ) {
    if (seen.has(node.id)) throw invalid(`Node ${child} cannot lie within itself.`);
    seen.add(node.id);
  }
  return parent.id;
}

export async function childrenOf(services: Services, parent_node: string): Promise<string[]> {
  const ids: string[] = [];
  for await (const { id } of nodesIn(services).scan({ labels: { parent_node } })) ids.push(id);
  return ids;
}

/** They would be left out of every list, with no parent to find them by. */
export async function requireChildless(services: Services, id: string): Promise<void> {
  const [child] = await childrenOf(services, id);
  if (child)
    throw conflict(`Node ${id} is the parent of node ${child}. Delete that, or clear its parent_node.`);
}
