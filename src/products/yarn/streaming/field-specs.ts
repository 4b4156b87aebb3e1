import type { KeyField, Selection } from './rules.js';

// The two small languages in which Hadoop's settings pick fields. Each reader gives nothing for a fault.

export const WHOLE_KEY: KeyField = {
  field: 1,
  char: 1,
  endField: 0,
  endChar: 0,
  numeric: false,
  reverse: false,
};

const KEY = /^-k([1-9]\d{0,5})(?:\.([1-9]\d{0,5}))?([nr]*)(?:,(\d{1,6})(?:\.(\d{1,6}))?([nr]*))?$/;
const MOST_FIELDS = 1000;

/** Such as `-k2,2nr -k1,1`. A key with no order of its own takes that of a bare `-n` or `-r`. */
export function readKeyFields(options: string): KeyField[] | undefined {
  const words = options.replace(/-k\s+/g, '-k').split(/\s+/).filter(Boolean);
  const isOrder = (word: string): boolean => /^-[nr]+$/.test(word);
  const common = words.filter(isOrder).join('');
  const orderOf = (letters: string): Pick<KeyField, 'numeric' | 'reverse'> => ({
    numeric: letters.includes('n'),
    reverse: letters.includes('r'),
  });
  const keys: KeyField[] = [];
  for (const word of words.filter((word) => !isOrder(word))) {
    const [, field, char = 1, first = '', endField = 0, endChar = 0, last = ''] = KEY.exec(word) ?? [];
    if (field === undefined) return undefined;
    const range = { field: +field, char: +char, endField: +endField, endChar: +endChar };
    keys.push({ ...range, ...orderOf(first + last || common) });
  }
  return keys.length > 0 ? keys : [{ ...WHOLE_KEY, ...orderOf(common) }];
}

function readFields(list: string): { fields: number[]; restFrom: number | null } | undefined {
  const fields: number[] = [];
  let restFrom: number | null = null;
  for (const item of list.split(',').filter(Boolean)) {
    const [, from, dash, to] = /^(\d{0,6})(-?)(\d{0,6})$/.exec(item) ?? [];
    if (from === undefined) return undefined;
    if (dash && !to) restFrom = +from;
    else for (let at = +from; at <= +(to || from) && fields.length <= MOST_FIELDS; at++) fields.push(at);
  }
  return fields.length > MOST_FIELDS ? undefined : { fields, restFrom };
}

/** Such as `6,5,1-3:0-`: the key's fields, and the value's. As in Hadoop, an open range adds nothing to a key. */
export function readSelection(spec: string): Selection | undefined {
  const [keyList = '', valueList = '', ...more] = spec.replace(/\s/g, '').split(':');
  const [key, value] = [readFields(keyList), readFields(valueList)];
  if (!key || !value || more.length > 0) return undefined;
  const picksNothing = key.fields.length + value.fields.length === 0 && value.restFrom === null;
  return picksNothing ? undefined : { key: key.fields, value: value.fields, restFrom: value.restFrom };
}
