import type { Machine } from '../core/machine.js';
import { edgesOf } from './edges.js';

/** Graphviz source that holds every row of the table. */
export function toDot(machine: Machine): string {
  return [
    `digraph ${quoted(machine.name)} {`,
    '  node [shape=box, style=rounded, fontname="Helvetica"];',
    '  edge [fontname="Helvetica", fontsize=10];',
    // No state's name is empty.
    '  "" [shape=point];',
    ...[...machine.states.values()].map(({ name, stable, terminal }) => {
      const look = `${stable ? ', penwidth=2' : ''}${terminal ? ', peripheries=2' : ''}`;
      return `  ${quoted(name)} [label=${quoted(name)}${look}];`;
    }),
    `  "" -> ${quoted(machine.initial)};`,
    ...edgesOf(machine).map(
      ({ from, to, labels }) => `  ${quoted(from)} -> ${quoted(to)} [label=${quoted(...labels)}];`,
    ),
    '}\n',
  ].join('\n');
}

/** Graphviz reads both backslash escapes and HTML entities inside quotes. */
function quoted(...lines: readonly string[]): string {
  return `"${lines.map((line) => line.replace(/[\\"]/g, '\\$&').replaceAll('&', '&amp;')).join('\\n')}"`;
}
