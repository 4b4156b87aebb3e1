import type { Fault } from './faults.js';

/** Deeper than any input may be, so only a value that holds itself gets here. */
const DEEPEST = 500;
const MAY_BE_INEXACT = /(?:^|[\s:,[])-?(?:[\d.]{16}|[\d.]+[eE])/;
const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;

export const INEXACT_NUMBER = 'this number cannot be kept exactly. Send it as text, in quotes';

/** Whether a decimal number would have the same value once it is stored and written again. */
export function isExact(decimal: string): boolean {
  const digits = (text: string): string => /[1-9](?:\d*[1-9])?/.exec(text.replace(/e.*|\./gi, ''))?.[0] ?? '';
  const value = Number(decimal);
  return Number.isFinite(value) && digits(decimal) === digits(String(value));
}

/** As `JSON.parse`, but a number that would be rounded becomes Infinity, so that `findUnstorable` finds it. */
export function parseUnrounded(text: string): unknown {
  const value: unknown = JSON.parse(text);
  if (!MAY_BE_INEXACT.test(text)) return value;
  const marked = text.replace(STRING_OR_NUMBER, (token) =>
    token[0] === '"' || isExact(token) ? token : '1e999',
  );
  return marked === text ? value : JSON.parse(marked);
}

/** As it was written. */
export function firstInexactNumber(text: string): string | undefined {
  return text.match(STRING_OR_NUMBER)?.find((token) => token[0] !== '"' && !isExact(token));
}

/** The first value that JSON would lose or turn into null. Its `message` names it, such as "NaN" or "a Map". */
export function findUnstorable(given: unknown, depth = 0): Fault | undefined {
  const found = (message: string): Fault => ({ path: [], message });
  if (typeof given === 'number') return Number.isFinite(given) ? undefined : found(String(given));
  if (given == null || typeof given === 'string' || typeof given === 'boolean') return undefined;
  if (typeof given !== 'object') return found(`a ${typeof given}`);
  if (depth > DEEPEST) return found('a value that holds itself');
  if ('toJSON' in given && typeof given.toJSON === 'function')
    return given.toJSON() === null ? found('a date that is not valid') : undefined;

  const isList = Array.isArray(given);
  const kind = isList ? 'Object' : Object.prototype.toString.call(given).slice(8, -1);
  if (kind !== 'Object') return found(`a ${kind}`);
  for (const key of isList ? given.keys() : Object.keys(given)) {
    const child: unknown = Reflect.get(given, key);
    const fault = isList && child === undefined ? found('undefined') : findUnstorable(child, depth + 1);
    if (fault) return { ...fault, path: [key, ...fault.path].slice(0, 20) };
  }
  return undefined;
}

/** Why JSON cannot hold the value, as a sentence about `what`. */
export function storageFault(what: string, value: unknown): string | undefined {
  const fault = findUnstorable(value);
  const place = fault?.path.length ? ` at ${fault.path.join('.')}` : '';
  return fault && `${what} has ${fault.message}${place}, which cannot be stored as JSON`;
}

/** For a value from `parseUnrounded`. */
export function inexactNumberIn(value: unknown): string | undefined {
  const fault = findUnstorable(value);
  return fault && `${fault.path.join('.') || 'The value'}: ${INEXACT_NUMBER}`;
}
