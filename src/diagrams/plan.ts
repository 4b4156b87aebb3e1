import { groupBy } from '../base/group-by.js';
import type { Machine, StateNode } from '../core/machine.js';
import { arrowsOf } from './arrows.js';
import { drawnStates, type Edge, edgesOf, titleOf } from './edges.js';
import { Tree } from './tree.js';

const MOST_LABEL_LINES = 3;
const MOST_NOTE_LINES = 4;
const LONGEST_NOTE = 28;

export interface Box {
  readonly state: StateNode;
  /** The name, in lines. */
  readonly title: readonly string[];
  /** Rows that have no arrow, as lines under the name. */
  readonly notes: readonly string[];
  readonly edges: readonly Edge[];
}

export interface Arrow extends Edge {
  readonly lines: readonly string[];
  /** It is the way by which the picture reaches its target. */
  readonly leads: boolean;
  readonly onTrunk: boolean;
}

/** What the picture shows. Boxes come in the order in which their states are reached. */
export interface Plan {
  readonly boxes: readonly Box[];
  readonly arrows: readonly Arrow[];
}

/** Keeps a picture readable by turning self-loops, and in a crowd the arrows that cross it, into text. */
export function planOf(machine: Machine): Plan {
  const edges = edgesOf(machine);
  const outgoing = groupBy(edges, ({ from }) => from);
  const tree = new Tree(machine, outgoing);
  const states = drawnStates(machine);
  const drawn = new Set(arrowsOf(machine, edges, tree));
  return {
    boxes: [...tree.ways.keys()].map((name) => {
      const state = states.get(name) as StateNode;
      const own = outgoing.get(name)?.filter(({ isEntry }) => !isEntry) ?? [];
      const notes = [...structureOf(state), ...notesFor(own.filter((edge) => !drawn.has(edge)))];
      return { state, title: wrapped(titleOf(state), 20), notes, edges: own };
    }),
    arrows: [...drawn].map((edge) => ({
      ...edge,
      lines: shortened(edge.labels, MOST_LABEL_LINES).flatMap((label) => wrapped(label, 18)),
      leads: tree.has(edge),
      onTrunk: tree.trunk.has(edge),
    })),
  };
}

function structureOf({ parallel, children, defer }: StateNode): string[] {
  const notes = [
    parallel && 'all at once',
    children && `starts ${children.each ? 'each' : 'one'} ${children.machine}`,
    defer.length > 0 && `defers ${shortened(defer, MOST_NOTE_LINES).join(', ')}`,
  ];
  return notes.flatMap((note) => (note ? wrapped(note, LONGEST_NOTE) : []));
}

function notesFor(edges: readonly Edge[]): string[] {
  const loops = edges.find(({ from, to }) => from === to)?.labels ?? [];
  const exits = edges
    .filter(({ from, to }) => from !== to)
    .map(({ to, labels }) => {
      const whole = `${labels.join(', ')} → ${to}`;
      return whole.length > LONGEST_NOTE ? `→ ${to}` : whole;
    });
  const allLoops = `↻ ${loops.join(', ')}`;
  const loopNote = loops.length > 1 && allLoops.length > LONGEST_NOTE ? `↻ ${loops.length} events` : allLoops;
  return [...(loops.length > 0 ? [loopNote] : []), ...shortened(exits, MOST_NOTE_LINES)].flatMap((note) =>
    wrapped(note, LONGEST_NOTE),
  );
}

/** Breaks after a space, an underscore or a dash, and anywhere in a word that is too long by itself. */
function wrapped(text: string, width: number): string[] {
  const line = new RegExp(
    `.{1,${width}}$|.{${width / 2},${width}}[ _-]|.{1,${width + 10}}?[ _-]|.{1,${width + 10}}`,
    'gsu',
  );
  return text.match(line) ?? [];
}

export function shortened(lines: readonly string[], most: number): readonly string[] {
  return lines.length <= most ? lines : [...lines.slice(0, most - 1), `+${lines.length - most + 1} more`];
}
