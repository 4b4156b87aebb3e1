/** A JSON value in which any part may be a function that computes it. */
export type Template<Arguments extends unknown[]> =
  | ((...given: Arguments) => unknown)
  | string
  | number
  | boolean
  | null
  | readonly Template<Arguments>[]
  | { readonly [field: string]: Template<Arguments> };

/** A copy in which each value that is neither a list nor an object is replaced. */
export function mapLeaves(
  value: unknown,
  replace: (leaf: unknown, path: readonly (string | number)[]) => unknown,
  path: readonly (string | number)[] = [],
): unknown {
  if (Array.isArray(value)) return value.map((item, index) => mapLeaves(item, replace, [...path, index]));
  if (Object.prototype.toString.call(value) !== '[object Object]') return replace(value, path);
  return Object.fromEntries(
    Object.entries(Object(value)).map(([field, item]) => [field, mapLeaves(item, replace, [...path, field])]),
  );
}

export function fill(template: unknown, ...given: unknown[]): unknown {
  return mapLeaves(template, (leaf) => {
    const value: unknown = typeof leaf === 'function' ? leaf(...given) : leaf;
    if (value instanceof Promise) throw new Error('a function that computes a value must not be async');
    return value;
  });
}

/** The text of the expression that a function was compiled from. Undefined for one that was written in code. */
export function sourceOf(compiled: unknown): string | undefined {
  return typeof compiled === 'function' ? Reflect.get(compiled, 'source') : undefined;
}
