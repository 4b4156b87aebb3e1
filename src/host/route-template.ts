import { unescape as unescaped } from 'node:querystring';

// Azure's route templates, such as `orders/{id:int}/{action?}` and `files/{*path}`.

const CONSTRAINTS: Readonly<Record<string, RegExp>> = {
  int: /^-?\d{1,10}$/,
  long: /^-?\d{1,19}$/,
  alpha: /^[a-z]+$/i,
  bool: /^(true|false)$/i,
  guid: /^[\da-f]{8}(-?[\da-f]{4}){3}-?[\da-f]{12}$/i,
};
const PARAMETER = /^\{(\*{0,2})(\w+)(?::(\w+))?(\?)?\}$/;

/** Gives a path's parameters, or undefined if it is another route's. */
export type RouteMatcher = (path: string) => Record<string, string> | undefined;

interface Segment {
  readonly literal?: string;
  readonly name?: string;
  readonly constraint?: RegExp;
  readonly isOptional?: boolean;
  readonly takesRest?: boolean;
}

/** Throws for a template that Azure would match in some way that this does not. */
export function matcherFor(template: string): RouteMatcher {
  const segments = partsOf(template).map(segmentOf);
  return (path) => {
    const parts = partsOf(path).map((part) => unescaped(part));
    if (parts.length > segments.length && !segments.at(-1)?.takesRest) return undefined;
    const params: [string, string][] = [];
    for (const [index, { literal, name, constraint, isOptional, takesRest }] of segments.entries()) {
      const part = takesRest ? parts.slice(index).join('/') : parts[index];
      if (!part && (isOptional || takesRest)) continue;
      if (!part || (name === undefined && part.toLowerCase() !== literal) || constraint?.test(part) === false)
        return undefined;
      if (name !== undefined) params.push([name, part]);
    }
    return Object.fromEntries(params);
  };
}

function partsOf(path: string): string[] {
  const inner = path.replace(/^\/|\/$/g, '');
  return inner === '' ? [] : inner.split('/');
}

function segmentOf(text: string): Segment {
  if (!/[{}]/.test(text)) return { literal: text.toLowerCase() };
  const [, stars, name, kind, mark] = PARAMETER.exec(text) ?? [];
  if (name === undefined || (kind !== undefined && !Object.hasOwn(CONSTRAINTS, kind)))
    throw new Error(
      `the embedded host does not support "${text}" in a route. It takes {name}, {name?}, {*rest}, and the constraints ${Object.keys(CONSTRAINTS).join(', ')}`,
    );
  return {
    name,
    constraint: kind === undefined ? undefined : CONSTRAINTS[kind],
    isOptional: mark === '?',
    takesRest: stars !== '',
  };
}
