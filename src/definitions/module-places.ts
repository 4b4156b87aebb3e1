import type { Fault } from '../base/faults.js';
import { type Locate, placesIn } from './places.js';

interface Token {
  readonly text: string;
  readonly offset: number;
}

const TOKEN =
  /\/\/.*|\/\*[\s\S]*?\*\/|'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*"|`(?:[^`\\]|\\[\s\S])*`|[\p{L}\p{N}_$]+|\S/gu;

/**
 * Finds paths in the object literal that a module passes to `defineMachine`, by its brackets and keys.
 * A part that is written elsewhere or computed gets the place of the nearest part around it.
 */
export function locateInModule(source: string, machine: { name?: string; version?: number }): Locate {
  const tokens = [...source.matchAll(TOKEN)]
    .map((match) => ({ text: match[0], offset: match.index }))
    .filter(({ text }) => !/^\/[/*]/.test(text));
  const fieldText = (open: number, field: string): string | undefined => {
    const at = member(tokens, open, field);
    return at === undefined ? undefined : unquoted(tokens[at + 2]);
  };
  const literals = tokens.flatMap(({ text }, index) =>
    /^(define|build)Machine$/.test(text) && tokens[index + 1]?.text === '(' ? [index + 2] : [],
  );
  const named = literals.filter((open) => fieldText(open, 'name') === machine.name);
  const root =
    named.find((open) => Number(fieldText(open, 'version') ?? 1) === machine.version) ??
    named[0] ??
    literals[0];
  const placeAt = placesIn(source);
  return (path) => placeAt(root === undefined ? 0 : (tokens[follow(tokens, root, path)]?.offset ?? 0));
}

function follow(tokens: readonly Token[], root: number, path: Fault['path']): number {
  let [found, value] = [root, root];
  for (const key of path) {
    const at = member(tokens, value, key);
    if (at === undefined) break;
    [found, value] = [at, typeof key === 'number' ? at : at + 2];
    // As in `webhook({ … })`.
    if (tokens[value + 1]?.text === '(') value += 2;
  }
  return found;
}

/** The first token of one member of the object or array that opens at `open`. */
function member(tokens: readonly Token[], open: number, key: string | number): number | undefined {
  if (tokens[open]?.text !== (typeof key === 'number' ? '[' : '{')) return undefined;
  for (let index = open + 1, depth = 1, position = 0; depth > 0 && index < tokens.length; index++) {
    const text = tokens[index]?.text ?? '';
    if (depth === 1 && (index === open + 1 || tokens[index - 1]?.text === ',')) {
      if (typeof key === 'number' && text === '.') return undefined;
      if (typeof key === 'number' ? position++ === key : unquoted(tokens[index]) === key) return index;
    }
    if (/^[([{]$/.test(text)) depth++;
    else if (/^[)\]}]$/.test(text)) depth--;
  }
  return undefined;
}

function unquoted(token: Token | undefined): string | undefined {
  return token?.text.replace(/^(['"`])(.*)\1$/s, '$2');
}
