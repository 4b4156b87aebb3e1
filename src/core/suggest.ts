import { quote } from '../base/text.js';

const LONGEST_COMPARED = 40;

/** `; did you mean "…"?` for the nearest of the choices, or nothing if none is near. */
export function suggestion(word: string, choices: Iterable<string>): string {
  if (word.length > LONGEST_COMPARED) return '';
  let nearest: string | undefined;
  let limit = Math.min(2, Math.floor(word.length / 3) + (word.length > 3 ? 1 : 0));
  for (const choice of choices) {
    if (limit < 0 || Math.abs(choice.length - word.length) > limit) continue;
    const edits = distance(word.toLowerCase(), choice.toLowerCase());
    if (edits <= limit) [nearest, limit] = [choice, edits - 1];
  }
  return nearest === undefined ? '' : `; did you mean ${quote(nearest)}?`;
}

function distance(from: string, to: string): number {
  let above = Array.from({ length: to.length + 1 }, (_, column) => column);
  for (let row = 1; row <= from.length; row++) {
    const line = [row];
    for (let column = 1; column <= to.length; column++) {
      const swap = (above[column - 1] ?? 0) + (from[row - 1] === to[column - 1] ? 0 : 1);
      line.push(Math.min(swap, (above[column] ?? 0) + 1, (line[column - 1] ?? 0) + 1));
    }
    above = line;
  }
  return above[to.length] ?? 0;
}
