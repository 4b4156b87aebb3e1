/**
 * As `{ ...base, ...more }`, for code that every event runs. On Node 20 a leading spread that gains keys
 * makes new hidden classes each time, which only a major collection frees.
 */
export function extend<Base extends object, More extends object>(base: Base, more: More): Base & More {
  return Object.assign({}, base, more);
}
