import type { Machine } from '../core/machine.js';
import { edgesOf } from './edges.js';

/** A Mermaid state diagram that holds every row of the table. */
export function toMermaid(machine: Machine): string {
  const states = [...machine.states.values()];
  const ids = new Map(states.map(({ name }, index) => [name, `s${index}`]));
  return [
    'stateDiagram-v2',
    ...states.map(({ name }) => `  state "${text(name)}" as ${ids.get(name)}`),
    `  [*] --> ${ids.get(machine.initial)}`,
    ...edgesOf(machine).map(
      ({ from, to, labels }) => `  ${ids.get(from)} --> ${ids.get(to)}: ${labels.map(text).join(', ')}`,
    ),
    ...states.flatMap(({ name, terminal }) => (terminal ? [`  ${ids.get(name)} --> [*]`] : [])),
    '',
  ].join('\n');
}

/** Writes whatever Mermaid could read as syntax, Markdown or HTML as a character code. */
function text(name: string): string {
  return name.replace(
    /[^\p{L}\p{N} ()._-]|(?<![\p{L}\p{N}])_|_(?![\p{L}\p{N}])|(?<=direction) |^-|-(?=-)/giu,
    (character) => `#${character.codePointAt(0)};`,
  );
}
