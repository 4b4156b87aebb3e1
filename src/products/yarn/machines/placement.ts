import { z } from 'zod';
import { count, type Size } from '../work.js';

// Tuples, because one instance holds hundreds of each.

export const nodeSchema = z.object({
  id: z.string(),
  /** Memory in MB, and cores. */
  size: z.tuple([count, count]),
  /** The same, and the number of containers. */
  used: z.tuple([count, count, count]),
  usable: z.boolean(),
});
export type SchedulerNode = z.output<typeof nodeSchema>;

/** The container, its memory and cores, and the node that it would rather avoid. */
export const requestSchema = z.tuple([z.string(), count, count, z.string()]);
export type Request = z.output<typeof requestSchema>;

export interface Placement {
  nodes: SchedulerNode[];
  queue: Request[];
  placed: { container: string; node: string }[];
  /** Some request is too large for every node. */
  hasMisfit: boolean;
}

export function addLoad(node: SchedulerNode, { memoryMb, vcores }: Size, sign: 1 | -1): SchedulerNode {
  const [memory, cores, containers] = node.used;
  return { ...node, used: [memory + sign * memoryMb, cores + sign * vcores, containers + sign] };
}

const describe = (memoryMb: number, vcores: number): string =>
  `${memoryMb} MB and ${vcores} ${vcores === 1 ? 'core' : 'cores'}`;

/** Why no node could hold this even when empty. With no nodes at all it is too early to say. */
export function misfit(nodes: readonly SchedulerNode[], { memoryMb, vcores }: Size): string | undefined {
  if (nodes.length === 0 || nodes.some(({ size }) => size[0] >= memoryMb && size[1] >= vcores))
    return undefined;
  const { id, size } = nodes.reduce((best, node) => (node.size[0] > best.size[0] ? node : best));
  return `No node could hold a container of ${describe(memoryMb, vcores)}. The one with most memory, ${id}, has ${describe(...size)}.`;
}

const hasRoom = ({ usable, size, used }: SchedulerNode, { memoryMb, vcores }: Size): boolean =>
  usable && used[0] + memoryMb <= size[0] && used[1] + vcores <= size[1];

/** Lower is better: the share in use, then how many containers it has. The node to avoid comes last. */
function rank({ id, size, used }: SchedulerNode, avoid: string): number {
  return Math.max(used[0] / size[0], used[1] / size[1]) + used[2] / 1e6 + (id === avoid ? 2 : 0);
}

/** Oldest request first, each on the least used node with room. One that has to wait holds up no other. */
export function place(before: readonly SchedulerNode[], requests: readonly Request[]): Placement {
  const result: Placement = { nodes: [...before], queue: [], placed: [], hasMisfit: false };
  const { nodes } = result;
  const sizesWithoutRoom = new Set<string>();
  for (const request of requests) {
    const [container, memoryMb, vcores, avoid] = request;
    const size = { memoryMb, vcores };
    const key = `${memoryMb} ${vcores}`;
    const candidates = sizesWithoutRoom.has(key) ? [] : nodes.filter((node) => hasRoom(node, size));
    const [best] = candidates.sort((a, b) => rank(a, avoid) - rank(b, avoid));
    if (best) {
      nodes[nodes.indexOf(best)] = addLoad(best, size, 1);
      result.placed.push({ container, node: best.id });
      continue;
    }
    if (!sizesWithoutRoom.has(key) && misfit(nodes, size)) result.hasMisfit = true;
    sizesWithoutRoom.add(key);
    result.queue.push(request);
  }
  return result;
}
