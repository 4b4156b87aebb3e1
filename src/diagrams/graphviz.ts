import type { Viz } from '@viz-js/viz';
import type { StateNode } from '../core/machine.js';
import { nameOf } from './edges.js';
import { boxSize, labelSize } from './measure.js';
import type { Layout, Point } from './placed.js';
import type { Plan } from './plan.js';

export interface Style {
  readonly direction: 'TB' | 'LR';
  /** How much more than the others the leading arrows are kept short and straight. */
  readonly pull: number;
  /** The ranks that the trunk drops where it forks, which leaves the branch room beside it. */
  readonly stretch: number;
}

/** The parts of Graphviz's JSON that are read here. */
interface Drawing {
  bb: string;
  objects: { name: string; pos?: string; bb?: string }[];
  edges?: { id: string; pos?: string; lp?: string }[];
}

const POINTS_PER_INCH = 72;

let graphviz: Promise<Viz> | undefined;

/** Undefined if Graphviz gives up. It is told only sizes, so no name can affect how it reads its input. */
export async function layOutWithDot(plan: Plan, style: Style): Promise<Layout | undefined> {
  // Loaded on first use: it is a large WebAssembly module that most programs never need.
  graphviz ??= import('@viz-js/viz').then((viz) => viz.instance());
  const { output } = (await graphviz).render(source(plan, style), { format: 'json0' });
  const drawing = output === undefined ? undefined : (JSON.parse(output) as Drawing);
  return drawing?.edges?.every(({ pos, lp }) => pos && lp) ? read(plan, drawing) : undefined;
}

function source({ boxes, arrows }: Plan, { direction, pull, stretch }: Style): string {
  const ids = new Map(boxes.map(({ state }, index) => [nameOf(state), `s${index}`]));
  const stable = new Set(boxes.flatMap(({ state }) => (state.stable ? state.name : [])));
  return [
    `digraph { rankdir=${direction}; nodesep=${direction === 'TB' ? 0.2 : 0.4}; ranksep=0.25; nslimit=20;`,
    'node [shape=box, fixedsize=true, label=""]; edge [arrowsize=0.7];',
    ...boxes.map((box, index) => {
      const { width, height } = boxSize(box);
      return `s${index} [width=${width / POINTS_PER_INCH}, height=${height / POINTS_PER_INCH}];`;
    }),
    ...boxes.flatMap(({ state }) => (state.parent && !state.parent.parent ? clusterOf(state, ids) : [])),
    ...arrows.map((arrow, index) => {
      const { width, height } = labelSize(arrow);
      const space = `<table border="0" cellpadding="0" cellspacing="0"><tr><td width="${width}" height="${height}"></td></tr></table>`;
      const { from, to, leads, onTrunk } = arrow;
      const forks =
        onTrunk &&
        !stable.has(from) &&
        arrows.some((other) => other.leads && !other.onTrunk && other.from === from);
      const weight = (leads ? pull : 1) * (onTrunk ? 4 : 1);
      return `${ids.get(from)} -> ${ids.get(to)} [id=e${index}, weight=${weight}, minlen=${forks ? stretch : 1}, label=<${space}>];`;
    }),
    '}',
  ].join('\n');
}

/** A state with others inside it shares a frame with them. */
function clusterOf(
  { name, order, substates, histories }: StateNode,
  ids: ReadonlyMap<string, string>,
): string[] {
  if (substates.length === 0) return [];
  const inside = [...substates, ...histories].flatMap((inner) => [
    `${ids.get(inner.name)};`,
    ...clusterOf(inner, ids),
  ]);
  return [`subgraph cluster${order} { margin=12; ${ids.get(name)};`, ...inside, '}'];
}

function read(plan: Plan, drawing: Drawing): Layout {
  const [, , width = 0, height = 0] = drawing.bb.split(',').map(Number);
  const point = (text = ''): Point => {
    const [x = 0, y = 0] = text.replace('e,', '').split(',').map(Number);
    return [x, height - y];
  };
  const nodes = new Map(drawing.objects.map(({ name, pos }) => [name, pos]));
  const edges = new Map(drawing.edges?.map((edge) => [edge.id, edge]));
  return {
    width,
    height,
    frames: plan.boxes.flatMap(({ state }) => {
      const bounds = drawing.objects
        .find(({ name }) => name === `cluster${state.order}`)
        ?.bb?.split(',')
        .map(Number);
      const [left = 0, bottom = 0, right = 0, top = 0] = bounds ?? [];
      return bounds ? { state, corner: [left, height - top], width: right - left, height: top - bottom } : [];
    }),
    boxes: plan.boxes.map((box, index) => ({
      ...box,
      ...boxSize(box),
      centre: point(nodes.get(`s${index}`)),
    })),
    arrows: plan.arrows.map((arrow, index) => {
      const edge = edges.get(`e${index}`);
      const [tip, ...curve] = edge?.pos?.split(' ') ?? [];
      return { ...arrow, tip: point(tip), curve: curve.map((each) => point(each)), label: point(edge?.lp) };
    }),
  };
}
