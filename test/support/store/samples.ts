import { createHash } from 'node:crypto';
import fc from 'fast-check';
import type {
  FeedRow,
  HistoryRow,
  InstanceQuery,
  InstanceRow,
  Publication,
  Store,
} from '../../../src/store/store.js';

export const AWKWARD_TEXTS = [
  ...[
    '',
    ' ',
    'a',
    'A',
    'a ',
    'a/b',
    'a\\b',
    'a#b',
    'a?b',
    "o'clock",
    '"',
    "' or 1 eq 1",
    '%',
    '%2F',
    '_',
    '*',
  ],
  ...[
    '..',
    '-',
    '~',
    '$&',
    '__proto__',
    'constructor',
    'PartitionKey',
    '\0',
    'a\0b',
    '\t\r\n',
    '\x7f',
    '\x85',
  ],
  ...['é', 'e\u0301', '\uffff', '😀', '2024-01-01T00:00:00Z', '--changeset_', '}{', '\u2028'],
  ...['x'.repeat(199), 'x'.repeat(200), `${'x'.repeat(200)}b`, `${'x'.repeat(200)}a`, `${'x'.repeat(399)}/`],
  ...['/'.repeat(400), '😀'.repeat(100)],
];

export const anyText = fc.oneof(
  fc.constantFrom(...AWKWARD_TEXTS),
  fc.string({ unit: 'binary', maxLength: 8 }),
);

export const byBytes = (left: string, right: string) => Buffer.compare(Buffer.from(left), Buffer.from(right));

export function instanceRow(machine: string, id: string, changes: Partial<InstanceRow> = {}): InstanceRow {
  const defaults = { incarnation: 'first', revision: 1, createdAt: 1000, state: 'idle', enteredAt: 1000 };
  return { machine, id, ...defaults, labels: {}, body: {}, ...changes };
}

export function historyRow(version: number, changes: Partial<HistoryRow> = {}): HistoryRow {
  const at = Date.now();
  return { incarnation: 'first', version, at, event: 'go', from: 'idle', to: 'idle', by: 'test', ...changes };
}

export function publicationOf(row: InstanceRow, changes: Partial<Publication> = {}): Publication {
  return {
    machine: row.machine,
    id: row.id,
    revision: row.revision,
    row,
    history: [],
    verdicts: [],
    ...changes,
  };
}

export const range = (count: number, first = 0) => Array.from({ length: count }, (_, index) => first + index);

export async function listAll(store: Store, machine: string, query: InstanceQuery): Promise<InstanceRow[]> {
  const { items, more } = await store.listInstances(machine, query);
  if (!more) return items;
  if (items.length !== query.limit) throw new Error(`A page of ${items.length} rows said that more follow.`);
  const { createdAt, id } = items.at(-1)!;
  return [...items, ...(await listAll(store, machine, { ...query, after: { createdAt, id } }))];
}

export async function readToEnd(store: Store, cursor: string | undefined, limit: number): Promise<FeedRow[]> {
  const page = await store.readFeed({ cursor, limit });
  if (page.items.length > limit) throw new Error(`A feed page held ${page.items.length} rows.`);
  return page.items.length === 0 ? [] : [...page.items, ...(await readToEnd(store, page.cursor, limit))];
}

/** Printable ASCII that hardly compresses, the same on every run. */
export function noise(length: number): string {
  const bytes = createHash('shake256', { outputLength: length }).update('noise').digest();
  const printable = bytes.map((byte) => 35 + (byte % 92));
  return Buffer.from(printable).toString().replaceAll('\\', '!');
}

/** Two handles on one empty store, as two workers would hold. */
export type OpenStores = () => Promise<[Store, Store]>;
