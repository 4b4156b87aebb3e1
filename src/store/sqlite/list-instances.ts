import { countedLabel, counterOf } from '../counted-labels.js';
import type { InstanceQuery, InstanceRow, Page } from '../store.js';
import type { Database, Value } from './database.js';
import { countByState } from './instances.js';
import { readPage } from './page.js';

type Label = [name: string, value: string];

/** A label's matches are counted only this far, which is enough to find the narrowest filter. */
const COUNT_AT_MOST = 2000;

export function listInstances(db: Database, machine: string, query: InstanceQuery): Page<InstanceRow> {
  const { sql, values } = planWithNestedStates(db, machine, query);
  const { items, more } = readPage<[string]>(
    db,
    'instances',
    't.json',
    db.all<[number, number]>(sql, ...values),
    query.limit,
  );
  return { items: items.map(([json]) => JSON.parse(json)), more };
}

/** Each wanted state that some instances are also in has a walk of its own, along that label. */
function planWithNestedStates(
  db: Database,
  machine: string,
  query: InstanceQuery,
): { sql: string; values: Value[] } {
  const { states, labels, limit } = query;
  const counts = states && countByState(db, counterOf(machine, 'also'));
  const byLabel = (states ?? [])
    .filter((state) => counts?.has(state))
    .map((state) =>
      planListing(db, machine, {
        ...query,
        states: undefined,
        labels: { ...labels, [countedLabel('also', state)]: '' },
      }),
    );
  const plain = planListing(db, machine, query);
  if (byLabel.length === 0) return plain;
  const plans = [plain, ...byLabel];
  const found = plans.map(({ sql }) => `SELECT found FROM (${sql})`).join(' UNION ');
  return {
    sql: `SELECT rowid, octet_length(json) FROM instances WHERE rowid IN (${found}) ORDER BY created_at, id LIMIT ?`,
    values: [...plans.flatMap(({ values }) => values), limit + 1],
  };
}

/** Walks the index of the narrowest filter from the cursor on, and checks the other filters on the way. */
export function planListing(
  db: Database,
  machine: string,
  query: InstanceQuery,
): { sql: string; values: Value[] } {
  const labels = Object.entries(query.labels ?? {});
  const leading = narrowestLabel(db, machine, labels, query.states);
  const walked = leading ? 'l' : 'i';
  const conditions: string[] = [];
  const values: Value[] = [];
  const where = (condition: string, ...bound: Value[]): void => {
    conditions.push(condition);
    values.push(...bound);
  };

  where(`${walked}.machine = ?`, machine);
  if (leading) where('l.name = ? AND l.value = ? AND i.machine = l.machine AND i.id = l.id', ...leading);
  if (query.after)
    where(`(${walked}.created_at, ${walked}.id) > (?, ?)`, query.after.createdAt, query.after.id);
  if (query.states) where(`i.state IN (${query.states.map(() => '?').join()})`, ...query.states);
  if (query.enteredBefore !== undefined) where('i.entered_at < ?', query.enteredBefore);
  for (const label of labels.filter((label) => label !== leading)) {
    where(
      `EXISTS (SELECT 1 FROM labels o
        WHERE o.machine = i.machine AND o.name = ? AND o.value = ? AND o.created_at = i.created_at AND o.id = i.id)`,
      ...label,
    );
  }

  const source = leading
    ? 'labels l CROSS JOIN instances i INDEXED BY instances_by_id'
    : `instances i INDEXED BY ${query.states ? 'instances_by_state' : 'instances_by_age'}`;
  return {
    sql: `SELECT i.rowid AS found, octet_length(i.json) FROM ${source} WHERE ${conditions.join(' AND ')}
      ORDER BY ${walked}.created_at, ${walked}.id LIMIT ?`,
    values: [...values, query.limit + 1],
  };
}

/** The label with the fewest matches. Undefined if there is none, or if the states match fewer rows. */
function narrowestLabel(
  db: Database,
  machine: string,
  labels: Label[],
  states?: readonly string[],
): Label | undefined {
  if (labels.length === 0 || (labels.length === 1 && !states)) return labels[0];
  const counts = states && countByState(db, machine);
  let fewest = states?.reduce((sum, state) => sum + (counts?.get(state) ?? 0), 0) ?? Number.POSITIVE_INFINITY;
  let narrowest: Label | undefined;
  for (const label of labels) {
    const [count] = db.get<[number]>(
      `SELECT count(*) FROM (SELECT 1 FROM labels WHERE machine = ? AND name = ? AND value = ? LIMIT ${COUNT_AT_MOST})`,
      machine,
      ...label,
    ) ?? [0];
    if (count < fewest) [fewest, narrowest] = [count, label];
  }
  return narrowest;
}
