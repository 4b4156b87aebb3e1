import { groupBy } from '../base/group-by.js';
import type { Machine, StateNode } from '../core/machine.js';
import { commonAncestor } from '../core/tree.js';
import { ANY, drawnStates, type Edge, edgesOf, nameOf, titleOf } from './edges.js';

/** A Mermaid state diagram that holds every row of the table. */
export function toMermaid(machine: Machine): string {
  const { root } = machine;
  const states = drawnStates(machine);
  const ids = new Map([...states.keys()].map((name, index) => [name, `s${index}`]));
  const idOf = (node: StateNode): string | undefined => ids.get(nameOf(node));

  /** The block in which an arrow is written: the deepest that holds both its ends, and is not split into regions. */
  function blockOf({ from, to }: Edge): StateNode {
    let block = commonAncestor([from, to].map((name) => states.get(name)?.parent ?? root));
    while (block.parallel) block = block.parent ?? root;
    return block;
  }
  const edges = groupBy(
    edgesOf(machine).filter(({ from, isEntry }) => !isEntry || states.get(from)?.history),
    blockOf,
  );

  const declared = (node: StateNode): string => `state "${text(titleOf(node))}" as ${idOf(node)}`;
  const opened = (node: StateNode): string[] =>
    node.substates.length === 0
      ? []
      : [`state ${idOf(node)} {`, ...inside(node).map((line) => `  ${line}`), '}'];

  // Mermaid puts a state where it is last named, so a block's arrows come before the blocks inside it.
  function inside(node: StateNode): string[] {
    const { substates, histories, initial } = node;
    if (node.parallel) {
      const regions = substates.flatMap((region) => ['--', declared(region), ...opened(region)]);
      return [...histories.map(declared), ...regions.slice(1)];
    }
    return [
      ...[...substates, ...histories, ...(node === root && states.has(ANY) ? [root] : [])].map(declared),
      `[*] --> ${ids.get(initial ?? '')}`,
      ...(edges.get(node) ?? []).map(
        ({ from, to, labels }) =>
          `${ids.get(from)} --> ${ids.get(to)}${labels.length > 0 ? `: ${labels.map(text).join(', ')}` : ''}`,
      ),
      ...substates.flatMap((state) => (state.terminal ? [`${idOf(state)} --> [*]`] : [])),
      ...substates.flatMap(opened),
    ];
  }
  return ['stateDiagram-v2', ...inside(root).map((line) => `  ${line}`), ''].join('\n');
}

/** Writes whatever Mermaid could read as syntax, Markdown or HTML as a character code. */
function text(name: string): string {
  return name.replace(
    /[^\p{L}\p{N} ()._-]|(?<![\p{L}\p{N}])_|_(?![\p{L}\p{N}])|(?<=direction) |^-|-(?=-)/giu,
    (character) => `#${character.codePointAt(0)};`,
  );
}
