import type { Machine } from '../core/machine.js';
import { type Edge, nameOf, titleOf } from './edges.js';
import { layOut } from './layout.js';
import { LINE_HEIGHT, NAME_LINE_HEIGHT, NAME_SIZE, SMALL_SIZE } from './measure.js';
import type { Frame, Layout, PlacedArrow, PlacedBox, Point } from './placed.js';
import { planOf, shortened } from './plan.js';

const MARGIN = 28;
const MOST_TOOLTIP_LINES = 40;
const INK = '#1c2330';
const LINE = '#6b7686';

const pictures = new WeakMap<Machine, Promise<string>>();

/**
 * A picture in which each state is a `g.state` with `data-state`, and each arrow a `g.edge` with
 * `data-from` and `data-to`. A history state, and the source of the rows from "*", is a `g.pseudo`.
 * Colours are presentation attributes, so any style sheet overrides them.
 */
export function toSvg(machine: Machine): Promise<string> {
  const picture = pictures.get(machine) ?? layOut(planOf(machine)).then((layout) => draw(machine, layout));
  pictures.set(machine, picture);
  return picture;
}

function draw({ name, initial }: Machine, layout: Layout): string {
  const width = Math.ceil(layout.width) + 2 * MARGIN;
  const height = Math.ceil(layout.height) + 2 * MARGIN;
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" viewBox="${-MARGIN} ${-MARGIN} ${width} ${height}" font-family="Helvetica, Arial, sans-serif" font-size="${SMALL_SIZE}" text-anchor="middle" fill="${INK}">`,
    `<title>${escaped(name)}</title>`,
    `<rect class="paper" x="${-MARGIN}" y="${-MARGIN}" width="${width}" height="${height}" fill="#fff"/>`,
    ...layout.frames.map(drawFrame),
    ...layout.arrows.map(drawArrow),
    ...layout.boxes.filter(({ state }) => nameOf(state) === initial).map(drawStart),
    ...layout.boxes.map(drawBox),
    '</svg>\n',
  ].join('\n');
}

function drawFrame({ state, corner: [x, y], width, height }: Frame): string {
  const dashes = state.parent?.parallel ? ' stroke-dasharray="7 4"' : '';
  return `<rect class="frame" x="${round(x)}" y="${round(y)}" width="${round(width)}" height="${round(height)}" rx="12" fill="${LINE}" fill-opacity="0.07" stroke="${LINE}" stroke-opacity="0.6"${dashes}/>`;
}

function drawBox({ state, title, centre: [x, y], width, height, notes, edges }: PlacedBox): string {
  const { stable, terminal } = state;
  const isPseudo = !state.parent || state.history !== undefined;
  const top = y - height / 2;
  const frame = (inset: number): string =>
    `<rect x="${round(x - width / 2 + inset)}" y="${round(top + inset)}" width="${width - 2 * inset}" height="${height - 2 * inset}" rx="${8 - inset}" fill="${stable ? '#e8eef9' : '#fff'}" stroke="${stable ? INK : LINE}" stroke-width="${stable && !terminal ? 2 : 1}"${isPseudo ? ' stroke-dasharray="3 3"' : ''}/>`;
  const titleLine = (line: string, index: number): string =>
    `<tspan x="${round(x)}" y="${round(top + 20.5 + index * NAME_LINE_HEIGHT)}">${escaped(line)}</tspan>`;
  return [
    `<g class="${isPseudo ? 'pseudo' : 'state'}${stable ? ' stable' : ''}${terminal ? ' terminal' : ''}" data-state="${escaped(nameOf(state))}">`,
    tooltip([titleOf(state), ...edges.flatMap(rowsIn)]),
    frame(0),
    terminal ? frame(3) : '',
    `<text class="name" font-size="${NAME_SIZE}"${stable ? ' font-weight="bold"' : ''}>${title.map(titleLine).join('')}</text>`,
    drawLines(notes, x, top + 6 + title.length * NAME_LINE_HEIGHT),
    '</g>',
  ].join('');
}

function drawArrow(arrow: PlacedArrow): string {
  const { from, to, curve, tip, label, lines } = arrow;
  const [first = tip, ...rest] = curve;
  return [
    `<g class="edge" data-from="${escaped(from)}" data-to="${escaped(to)}">`,
    tooltip([from, ...rowsIn(arrow)]),
    `<path d="M${pair(first)}C${rest.map(pair).join(' ')}" fill="none" stroke="${LINE}"${arrow.isEntry ? ' stroke-dasharray="2 3"' : ''}/>`,
    drawHead(curve.at(-1) ?? tip, tip),
    drawLines(lines, label[0], label[1] - (lines.length * LINE_HEIGHT) / 2),
    '</g>',
  ].join('');
}

function drawStart({ centre: [middle, y], width, height }: PlacedBox): string {
  const [x, top] = [middle - width / 2 + 16, y - height / 2];
  return `<g class="start"><path d="M${pair([x, top - 18])}v11" stroke="${LINE}"/><circle cx="${round(x)}" cy="${round(top - 19)}" r="4" fill="${LINE}"/>${drawHead([x, top - 8], [x, top - 1])}</g>`;
}

function drawHead([x, y]: Point, tip: Point): string {
  const [dx, dy] = [(tip[0] - x) * 0.42, (tip[1] - y) * 0.42];
  return `<polygon points="${pair(tip)} ${pair([x - dy, y + dx])} ${pair([x + dy, y - dx])}" fill="${LINE}"/>`;
}

function drawLines(lines: readonly string[], x: number, top: number): string {
  const draw = (line: string, index: number): string =>
    `<text x="${round(x)}" y="${round(top + 10 + index * LINE_HEIGHT)}" fill="#4a5566">${escaped(line)}</text>`;
  return lines.map(draw).join('');
}

function rowsIn({ from, to, labels }: Edge): string[] {
  return labels
    .slice(0, MOST_TOOLTIP_LINES)
    .map((label) => (from === to ? `↻ ${label}` : `${label} → ${to}`));
}

function tooltip(lines: readonly string[]): string {
  return `<title>${shortened(lines, MOST_TOOLTIP_LINES).map(escaped).join('\n')}</title>`;
}

/** U+FFFE and U+FFFF are the only characters that a name may hold and XML may not. */
function escaped(text: string): string {
  return text
    .replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`)
    .replace(/[\uFFFE\uFFFF]/g, '\uFFFD');
}

const round = (value: number): number => Math.round(value * 10) / 10;
const pair = ([x, y]: Point): string => `${round(x)},${round(y)}`;
