import type { Address } from '../../core/index.js';
import type { Relative } from '../../kit/dashboard/shapes.js';
import { formatAddress } from '../../runtime/address.js';
import { type Instance, isChildOf, PARENT_INCARNATION_LABEL, PARENT_LABEL } from '../../runtime/instance.js';
import type { Listing } from './directory.js';

const MOST_RELATIVES = 5000;
const MOST_GENERATIONS = 20;

type Root = Pick<Instance, 'machine' | 'id' | 'incarnation' | 'createdAt'>;

/** The descendants of an instance. Nearer generations come first when there are too many. */
export function familyOf(root: Root, listings: readonly Listing[]): Relative[] {
  const byParent = groupByParent(root, listings);
  const childrenOf = (address: Address): Relative[] => byParent.get(formatAddress(address)) ?? [];
  const children = childrenOf(root).slice(0, MOST_RELATIVES);
  let room = MOST_RELATIVES - children.length;
  // An id can be reused, so an instance may be its own ancestor.
  const seen = new Set([formatAddress(root)]);
  let generation = children;
  for (let depth = 1; generation.length > 0; depth++) {
    generation = generation.flatMap((relative) => {
      if (seen.has(formatAddress(relative))) return [];
      seen.add(formatAddress(relative));
      relative.childCount = childrenOf(relative).length;
      relative.children = childrenOf(relative).slice(0, depth < MOST_GENERATIONS ? room : 0);
      room -= relative.children.length;
      return relative.children;
    });
  }
  return children;
}

function groupByParent(root: Root, listings: readonly Listing[]): Map<string, Relative[]> {
  const byParent = new Map<string, Relative[]>();
  const byMachine = new Map(listings.map(({ machine, entries }) => [machine, entries]));
  for (const { machine, entries } of listings) {
    for (const { id, state, createdAt, enteredAt, labels } of entries.values()) {
      const parent = labels[PARENT_LABEL];
      if (parent === undefined) continue;
      const [parentMachine = '', parentId = ''] = parent.split('/');
      const holder = parent === formatAddress(root) ? root : byMachine.get(parentMachine)?.get(parentId);
      if (holder && !isChildOf({ createdAt, parentIncarnation: labels[PARENT_INCARNATION_LABEL] }, holder))
        continue;
      const siblings = byParent.get(parent) ?? [];
      siblings.push({
        machine,
        id,
        name: labels.name,
        labels: ownLabels(labels),
        state,
        enteredAt,
        childCount: 0,
        children: [],
      });
      byParent.set(parent, siblings);
    }
  }
  return byParent;
}

function ownLabels(labels: Record<string, string>): Record<string, string> {
  return Object.fromEntries(Object.entries(labels).filter(([name]) => !name.startsWith('$')));
}
