import type { Fault } from '../base/faults.js';
import { quote } from '../base/text.js';

// A URL can hold values, each written as {{ name }}. They may stand only in its path and its query.

const VALUE = /\{\{(.+?)\}\}/g;
const FIXED_ORIGIN = /^https?:\/\/[^/\\?#]+[/?][^#]*$/i;
/** Stands in for a value while the URL is parsed, which would encode its braces. */
const STAND_IN = /statehouse(\d+)value/g;

/** What is written between each pair of braces. */
export function urlValuesIn(url: string): string[] {
  return [...url.matchAll(VALUE)].map(([, name = '']) => name.trim());
}

export function* templateFaults({
  url = '',
  headers = {},
}: {
  url?: string;
  headers?: Record<string, string>;
}): Generator<Fault> {
  const parts = url.split(VALUE).filter((_, index) => index % 2 === 0);
  if (
    parts.length > 1 &&
    !(FIXED_ORIGIN.test(String(parts[0])) && FIXED_ORIGIN.test(parts.slice(0, -1).join('')))
  )
    yield {
      path: ['url'],
      message: 'a value may stand only in the path or the query, so that it cannot change the host',
    };
  if (/\{\{|\{\s*(id|runId|(data|payload)\.[\w.]+)\s*\}/.test(parts.join(' ')))
    yield { path: ['url'], message: 'write a value between double braces, as in /orders/{{ data.number }}' };
  for (const [name, value] of Object.entries(headers))
    if (urlValuesIn(value).length > 0)
      yield { path: ['headers', name], message: 'a header is fixed text, and cannot hold a value' };
}

/** Throws for a value that is not plain, or that would lead to another path. */
export function fillUrl(url: string, valueFor: (name: string) => unknown): string {
  return url.replace(VALUE, (_, written: string, offset: number) => {
    const value = valueFor(written.trim());
    const isInPath = !url.slice(0, offset).replace(VALUE, '').includes('?');
    if (!['string', 'number', 'boolean'].includes(typeof value) || (isInPath && /^\.*$/.test(String(value))))
      throw new Error(
        `${quote(written.trim())} cannot stand in the URL: it has to be text or a number, and in the path more than dots`,
      );
    return encodeURIComponent(String(value));
  });
}

/** Applies `change` to a URL, leaving its values as they are written. `change` finds them by `standIns`. */
export function aroundValues(url: string, change: (plain: string, standIns: RegExp) => string): string {
  const values: string[] = [];
  const plain = url.replace(VALUE, (written) => `statehouse${values.push(written) - 1}value`);
  return change(plain, STAND_IN).replace(STAND_IN, (standIn, index) => values[Number(index)] ?? standIn);
}
