import { isMap, isScalar, isSeq, type Node } from 'yaml';
import { INEXACT_NUMBER, isExact } from '../../base/json.js';
import { quote } from '../../base/text.js';
import { type Place, placesIn } from '../../definitions/places.js';
import { parseYaml } from '../../definitions/syntax.js';
import { ChartError } from '../chart.js';

/** A JSON value that knows where it and its parts are. A field's place is that of its key. */
export interface Json {
  readonly value: unknown;
  readonly place: Place;
  readonly fields?: ReadonlyMap<string, Json>;
  readonly items?: readonly Json[];
}

export function parseJson(text: string): Json {
  const placeAt = placesIn(text);
  const placeOf = (node: unknown): Place => placeAt((node as Node | null)?.range?.[0] ?? 0);

  function read(node: unknown, place: Place): Json {
    if (isSeq(node)) {
      const items = node.items.map((item) => read(item, placeOf(item)));
      return { value: items.map(({ value }) => value), place, items };
    }
    if (isScalar(node) || node === null) {
      if (typeof node?.value === 'number' && !isExact(node.source ?? ''))
        throw new ChartError(`${node.source?.slice(0, 50)} ${INEXACT_NUMBER}`, place);
      return { value: node?.value ?? null, place };
    }
    if (!isMap(node)) throw new ChartError('This is not JSON: text needs quotes', place);
    const fields = new Map<string, Json>();
    for (const { key, value } of node.items) {
      if (!isScalar(key) || value === null)
        throw new ChartError('This is not JSON: a key and its value belong here', placeOf(key));
      const name = key.source ?? '';
      if (fields.has(name)) throw new ChartError(`${quote(name)} is given twice`, placeOf(key));
      fields.set(name, read(value, placeOf(key)));
    }
    return {
      value: Object.fromEntries([...fields].map(([name, { value }]) => [name, value])),
      place,
      fields,
    };
  }

  try {
    const { document, errors } = parseYaml(text);
    if (errors[0]) throw new ChartError(errors[0].message.replace(' or YAML', ''), placeAt(errors[0].offset));
    return read(document.contents, placeOf(document.contents));
  } catch (error) {
    throw error instanceof RangeError ? new ChartError(error.message) : error;
  }
}

/** XState takes one value or a list in most places. */
export function listIn(json: Json | undefined): readonly Json[] {
  return json === undefined ? [] : (json.items ?? [json]);
}
