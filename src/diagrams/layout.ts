import { layOutWithDot, type Style } from './graphviz.js';
import { boxSize, type Size } from './measure.js';
import type { Layout, PlacedBox } from './placed.js';
import type { Box, Plan } from './plan.js';

/** What a picture should fit into, to be read without zooming. */
const SCREEN: Size = { width: 1100, height: 900 };
/** A larger plan is laid out only once. */
const MOST_ARROWS_TIMES_STATES_TO_COMPARE = 2600;
const GRID_GAP = 22;

const STYLES: readonly Style[] = [
  { direction: 'TB', pull: 4, stretch: 1 },
  { direction: 'TB', pull: 4, stretch: 2 },
  { direction: 'LR', pull: 4, stretch: 1 },
];

/** Dot's result swings widely with small changes, so a few styles are tried and the best fit is kept. */
export async function layOut(plan: Plan): Promise<Layout> {
  let best: Layout | undefined;
  for (const style of stylesFor(plan)) {
    const layout = await layOutWithDot(plan, style);
    if (layout && (!best || shrinkage(layout) < shrinkage(best))) best = layout;
  }
  return best ?? grid(plan.boxes);
}

function stylesFor({ arrows, boxes }: Plan): readonly Style[] {
  const cost = arrows.length * boxes.length;
  if (cost === 0) return [];
  return cost > MOST_ARROWS_TIMES_STATES_TO_COMPARE ? STYLES.slice(0, 1) : STYLES;
}

function shrinkage({ width, height }: Size): number {
  return Math.max(1, width / SCREEN.width, height / SCREEN.height);
}

/** Boxes in rows, with no arrows. */
function grid(boxes: readonly Box[]): Layout {
  const placed: PlacedBox[] = [];
  let [left, top, width, height] = [0, 0, 0, 0];
  for (const box of boxes) {
    const size = boxSize(box);
    if (left > 0 && left + size.width > SCREEN.width) [left, top] = [0, height + GRID_GAP];
    placed.push({ ...box, ...size, centre: [left + size.width / 2, top + size.height / 2] });
    width = Math.max(width, left + size.width);
    height = Math.max(height, top + size.height);
    left += size.width + GRID_GAP;
  }
  return { width, height, frames: [], boxes: placed, arrows: [] };
}
