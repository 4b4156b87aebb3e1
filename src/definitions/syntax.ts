import { Composer, type CST, Document, Lexer, Parser } from 'yaml';
import { MAX_NESTING } from '../base/limits.js';

/** About twice the tokens of the largest definition that can be stored. */
const MAX_TOKENS = 600_000;

const HINTS: Readonly<Record<string, string>> = {
  TAG_RESOLVE_FAILED: 'text that starts with "!" needs quotes',
};

export interface Syntax {
  readonly document: Document;
  readonly errors: readonly { readonly message: string; readonly offset: number }[];
}

/** Throws a `RangeError` for a text that is too deep or too long to parse safely. */
export function parseYaml(text: string): Syntax {
  const composer = new Composer({ uniqueKeys: false, logLevel: 'error' });
  const documents = [
    ...composer.compose(boundedTokens(withoutJsonComments(withoutPasteMarks(text))), true, text.length),
  ];
  const [document = new Document(), second] = documents.filter(
    ({ contents }) => contents?.range[0] !== contents?.range[1],
  );
  const errors = documents
    .flatMap(({ errors, warnings }) => [...errors, ...warnings])
    // Later errors mostly follow from the first.
    .sort((a, b) => a.pos[0] - b.pos[0])
    .slice(0, 1)
    .map(({ code, message, pos }) => ({
      // The parser's message may end in a piece of the text, secrets and all.
      message: `This is not valid JSON or YAML: ${HINTS[code] ?? message.replace(/: .*/s, '')}`,
      offset: pos[0],
    }));
  if (second && errors.length === 0)
    errors.push({
      message: 'A file is for one machine, and a second document starts here',
      offset: second.range[0],
    });
  return { document, errors };
}

/** The composer recurses, and running it out of stack can abort the whole process. */
function* boundedTokens(text: string): Generator<CST.Token> {
  const parser = new Parser();
  let count = 0;
  for (const lexeme of new Lexer().lex(text)) {
    if (++count > MAX_TOKENS) throw new RangeError(`The definition has over ${MAX_TOKENS} tokens`);
    for (const token of parser.next(lexeme)) {
      yield token;
      if (token.type === 'error') return;
    }
    if (parser.stack.length > MAX_NESTING)
      throw new RangeError(`The definition is nested over ${MAX_NESTING} levels deep`);
  }
  yield* parser.end();
}

/** A copy from a web page brings no-break spaces between words, and perhaps the fence around the code. */
function withoutPasteMarks(text: string): string {
  return text.replace(/^```\w*$|\u00a0/gm, (match) => ' '.repeat(match.length));
}

/** Editors allow comments in JSON. They become spaces, so that lines and columns do not shift. */
function withoutJsonComments(text: string): string {
  if (!/^\s*(\{\s*["/]|\/[/*])/.test(text)) return text;
  return text.replace(/"(?:[^"\\\n]|\\.)*"?|(?<!:)\/\/.*|\/\*[\s\S]*?(?:\*\/|$)/g, (match) =>
    match.startsWith('"') ? match : match.replace(/./g, ' '),
  );
}
