import type { Machine, StateNode } from '../core/machine.js';
import { ANY, edgesOf, titleOf } from './edges.js';

/** Graphviz source that holds every row of the table. A state with others inside it heads a cluster. */
export function toDot(machine: Machine): string {
  const { name, root, initial } = machine;
  return [
    `digraph ${quoted(name)} {`,
    '  node [shape=box, style=rounded, fontname="Helvetica"];',
    '  edge [fontname="Helvetica", fontsize=10];',
    // No state's name is empty.
    '  "" [shape=point];',
    ...root.substates.flatMap(linesFor).map(indented),
    ...(root.rows.size > 0
      ? [`  ${quoted(ANY)} [label=${quoted(titleOf(root))}, style="rounded,dashed"];`]
      : []),
    `  "" -> ${quoted(initial)};`,
    ...edgesOf(machine).map(
      ({ from, to, labels, isEntry }) =>
        `  ${quoted(from)} -> ${quoted(to)} [${isEntry ? 'style=dotted' : `label=${quoted(...labels)}`}];`,
    ),
    '}\n',
  ].join('\n');
}

function linesFor(node: StateNode): string[] {
  const { name, stable, terminal, substates, histories, parent, order } = node;
  const look = `${stable ? ', penwidth=2' : ''}${terminal ? ', peripheries=2' : ''}`;
  const own = `${quoted(name)} [label=${quoted(titleOf(node))}${look}];`;
  if (substates.length === 0) return [own];
  const inside = [
    `style="rounded${parent?.parallel ? ',dashed' : ''}";`,
    own,
    ...[...substates, ...histories].flatMap(linesFor),
  ];
  return [`subgraph cluster_${order} {`, ...inside.map(indented), '}'];
}

const indented = (line: string): string => `  ${line}`;

/** Graphviz reads both backslash escapes and HTML entities inside quotes. */
function quoted(...lines: readonly string[]): string {
  return `"${lines.map((line) => line.replace(/[\\"]/g, '\\$&').replaceAll('&', '&amp;')).join('\\n')}"`;
}
