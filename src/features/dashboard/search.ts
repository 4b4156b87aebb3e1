import { z } from 'zod';
import { durationText } from '../../base/env.js';
import { SORTS, type Sort } from '../../kit/dashboard/shapes.js';
import { countedIn, isInState } from '../../store/counted-labels.js';
import type { Entry } from './directory.js';

export const searchQuery = z.strictObject({
  q: z.string().max(500).default(''),
  state: z.string().optional(),
  problem: z.stringbool().default(false),
  longerThan: durationText.optional(),
  sort: z.enum(SORTS).default('changed'),
  offset: z.coerce.number().int().min(0).default(0),
  limit: z.coerce.number().int().min(1).max(100).default(25),
});

const byText = new Intl.Collator('en', { numeric: true }).compare;

const ORDERS: Record<Sort, (a: Entry, b: Entry) => number> = {
  changed: (a, b) => b.updatedAt - a.updatedAt,
  longest: (a, b) => a.enteredAt - b.enteredAt,
  newest: (a, b) => b.createdAt - a.createdAt,
  name: (a, b) => byText(a.labels.name ?? a.id, b.labels.name ?? b.id),
};

/** One page of the entries that hold every word of `q` in their id, their state or a label. */
export function search(
  entries: Iterable<Entry>,
  { q, state, longerThan, sort, offset, limit }: Omit<z.output<typeof searchQuery>, 'problem'>,
): { ids: string[]; total: number; offset: number } {
  const words = folded(q).split(/\s+/).filter(Boolean);
  const enteredBefore = longerThan === undefined ? Infinity : Date.now() - longerThan;
  const matches = [...entries]
    .filter(({ enteredAt }) => enteredAt < enteredBefore)
    .filter((entry) => state === undefined || isInState(entry, state))
    .filter((entry) => words.every((word) => holds(entry, word)))
    .sort((a, b) => ORDERS[sort](a, b) || (a.id < b.id ? -1 : 1));
  const start =
    offset < matches.length ? offset : Math.max(0, matches.length - 1 - ((matches.length - 1) % limit));
  return {
    ids: matches.slice(start, start + limit).map(({ id }) => id),
    total: matches.length,
    offset: start,
  };
}

/** A word such as `rack=r1` also matches the start of that label's value. */
function holds({ id, state, labels }: Entry, word: string): boolean {
  if (folded([id, state, ...countedIn(labels, 'also'), ...Object.values(labels)].join('\n')).includes(word))
    return true;
  return word.includes('=') && Object.entries(labels).some((pair) => folded(pair.join('=')).startsWith(word));
}

/** Also makes the full-width letters and digits of Chinese input methods plain. */
function folded(text: string): string {
  return text.normalize('NFKC').toLowerCase();
}
