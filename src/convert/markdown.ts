import { MERMAID_HEADER } from '../definitions/other-formats.js';
import { ChartError } from './chart.js';

/** Azure DevOps wikis fence a diagram with colons. */
const FENCE = /^\s*(`{3,}|~{3,}|:{3,})(.*)$/;

interface Block {
  /** The line of its opening fence, from 1. */
  readonly line: number;
  readonly lines: string[];
}

/** The chart in a page's fenced blocks, on the lines that it has there. A text with none is the chart itself. */
export function pickChart(text: string, number?: number): string {
  const charts = fencedBlocks(text).filter(({ lines }) => isChart(lines.join('\n')));
  if (charts.length === 0 && (number ?? 1) === 1) return text;
  const picked = number === undefined && charts.length > 1 ? undefined : charts[(number ?? 1) - 1];
  if (picked) return '\n'.repeat(picked.line) + picked.lines.join('\n');
  if (charts.length <= 1) throw new ChartError(`There is no chart ${number}: the file has only one`);
  const lines = charts.slice(0, 20).map(({ line }) => line);
  throw new ChartError(
    `The page has ${charts.length} charts, on lines ${lines.join(', ')}${charts.length > lines.length ? ' and on' : ''}. Pick one with --chart 1 to --chart ${charts.length}`,
  );
}

function isChart(text: string): boolean {
  return (
    MERMAID_HEADER.test(text) || text.includes('<scxml') || (/^\s*\{/.test(text) && text.includes('"states"'))
  );
}

function fencedBlocks(text: string): Block[] {
  const blocks: Block[] = [];
  let open: { fence: string; block: Block } | undefined;
  for (const [index, line] of text.split('\n').entries()) {
    const [, fence, info = ''] = FENCE.exec(line) ?? [];
    if (open && fence?.startsWith(open.fence) && info.trim() === '') open = undefined;
    else if (open) open.block.lines.push(line);
    else if (fence && !info.includes('`') && (fence[0] !== ':' || info.includes('mermaid'))) {
      open = { fence, block: { line: index + 1, lines: [] } };
      blocks.push(open.block);
    }
  }
  return blocks;
}
