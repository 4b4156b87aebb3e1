import { countedLabel, counterOf } from '../counted-labels.js';
import type { InstanceQuery, InstanceRow, Page } from '../store.js';
import type { Database, Value } from './database.js';
import { countByState } from './instances.js';
import { isCommon, type Label, memberText } from './label-sets.js';
import { readPage } from './page.js';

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

/** The label whose own index leads: a rare one, or any if nothing else narrows the walk. */
function leadingLabel(
  db: Database,
  machine: string,
  labels: readonly Label[],
  query: InstanceQuery,
): Label | undefined {
  if (labels.length === 1 && !query.states) return labels[0];
  return labels.find((label) => !isCommon(db, machine, label));
}

/** Walks one index from the cursor on, and checks the other filters on the way. See label-sets.ts. */
export function planListing(
  db: Database,
  machine: string,
  query: InstanceQuery,
): { sql: string; values: Value[] } {
  const labels = Object.entries(query.labels ?? {});
  const leading = leadingLabel(db, machine, labels, query);
  const bySets = !leading && labels.length > 0;
  const walked = leading ? 'l' : 'i';
  const states = query.states ?? (bySets ? [...countByState(db, machine).keys()] : undefined);
  const conditions: string[] = [];
  const values: Value[] = [];
  const where = (condition: string, ...bound: Value[]): void => {
    conditions.push(condition);
    values.push(...bound);
  };

  if (bySets) {
    const holdsAll = labels.map(() => 'instr(members, ?)').join(' AND ');
    const members = labels.map((label) => `\n${memberText(label)}\n`);
    where(
      `i.label_set <> 0 AND i.label_set IN (SELECT number FROM label_sets WHERE machine = ? AND ${holdsAll})`,
      machine,
      ...members,
    );
  } else where(`${walked}.machine = ?`, machine);
  if (leading) where('l.name = ? AND l.value = ? AND i.machine = l.machine AND i.id = l.id', ...leading);
  if (query.after)
    where(`(${walked}.created_at, ${walked}.id) > (?, ?)`, query.after.createdAt, query.after.id);
  // The null matches nothing. An empty list would keep the planner from the index.
  if (states) where(`i.state IN (${states.map(() => '?').join() || 'NULL'})`, ...states);
  if (query.enteredBefore !== undefined) where('i.entered_at < ?', query.enteredBefore);
  for (const label of leading ? labels.filter((label) => label !== leading) : []) {
    where(
      `EXISTS (SELECT 1 FROM labels o
        WHERE o.machine = i.machine AND o.name = ? AND o.value = ? AND o.created_at = i.created_at AND o.id = i.id)`,
      ...label,
    );
  }

  const index = bySets ? 'instances_by_label_set' : states ? 'instances_by_state' : 'instances_by_age';
  const source = leading
    ? 'labels l CROSS JOIN instances i INDEXED BY instances_by_id'
    : `instances i INDEXED BY ${index}`;
  return {
    sql: `SELECT i.rowid AS found, octet_length(i.json) FROM ${source} WHERE ${conditions.join(' AND ')}
      ORDER BY ${walked}.created_at, ${walked}.id LIMIT ?`,
    values: [...values, query.limit + 1],
  };
}
