import type { Arrow, Box } from './plan.js';

export const NAME_SIZE = 17;
export const SMALL_SIZE = 11.5;
export const LINE_HEIGHT = 13;
export const NAME_LINE_HEIGHT = 19;

export interface Size {
  readonly width: number;
  readonly height: number;
}

export function boxSize({ title, notes }: Box): Size {
  const widest = Math.max(widthOf(title, NAME_SIZE) * 1.06, widthOf(notes, SMALL_SIZE));
  return {
    width: Math.max(64, Math.ceil(widest) + 16),
    height: 11 + title.length * NAME_LINE_HEIGHT + notes.length * LINE_HEIGHT,
  };
}

export function labelSize({ lines }: Arrow): Size {
  return { width: Math.ceil(widthOf(lines, SMALL_SIZE)) + 6, height: lines.length * LINE_HEIGHT };
}

/** An estimate for Helvetica and its look-alikes. Graphviz's own is far too small for Chinese. */
function widthOf(lines: readonly string[], fontSize: number): number {
  const ems = lines.map((line) => [...line].reduce((sum, character) => sum + emsOf(character), 0));
  return Math.max(0, ...ems) * fontSize;
}

function emsOf(character: string): number {
  if (/\p{Extended_Pictographic}/u.test(character)) return 1.3;
  if (character >= '\u1100' || /[mwMW@%]/.test(character)) return 1;
  if (/[ iIjlftr.,:;'!|()[\]\\/-]/.test(character)) return 0.31;
  return /[\p{Lu}&]/u.test(character) ? 0.72 : 0.57;
}
