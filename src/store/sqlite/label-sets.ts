import type { InstanceRow } from '../store.js';
import type { Database } from './database.js';

// A filter on a rare label walks that label's few rows. For common labels no such walk is short, since their rows may
// never coincide. So each row has the number of its set of common labels, and is indexed by that and its state. A filter
// then reads only the sets that hold all its labels, and every row that it finds there matches.

export type Label = readonly [name: string, value: string];

/** A label is common once this many rows have had it. It stays so until none has. */
export const COMMON_FROM = 500;

export function isCommon(db: Database, machine: string, [name, value]: Label): boolean {
  return !!db.get(
    'SELECT 1 FROM common_labels WHERE machine = ? AND name = ? AND value = ?',
    machine,
    name,
    value,
  );
}

/** The number of a row's set, which is 0 if it has no common label. For use inside a write. */
export function labelSetOf(db: Database, machine: string, labels: InstanceRow['labels']): number {
  const common = Object.entries(labels).filter((label) => isCommon(db, machine, label));
  if (common.length === 0) return 0;
  const members = `\n${common.map(memberText).sort().join('\n')}\n`;
  const find = (): number | undefined =>
    db.get<[number]>(
      'SELECT number FROM label_sets WHERE machine = ? AND members = ?',
      machine,
      members,
    )?.[0];
  const found = find();
  if (found) return found;
  db.run('INSERT INTO label_sets (machine, members) VALUES (?, ?)', machine, members);
  return find() as number;
}

/** One line of a set's `members`. */
export const memberText = (label: Label): string => JSON.stringify(label);

/** Call it after a row with this label has been added. For use inside a write. */
export function promoteIfCommon(db: Database, machine: string, label: Label): void {
  const rowsOf = 'FROM labels l WHERE l.machine = ?1 AND l.name = ?2 AND l.value = ?3';
  if (
    isCommon(db, machine, label) ||
    !db.get(`SELECT 1 ${rowsOf} LIMIT 1 OFFSET ${COMMON_FROM - 1}`, machine, ...label)
  )
    return;
  db.run('INSERT INTO common_labels (machine, name, value) VALUES (?, ?, ?)', machine, ...label);
  const rows = db.all<[number, string]>(
    `SELECT rowid, labels FROM instances WHERE machine = ?1 AND id IN (SELECT id ${rowsOf})`,
    machine,
    ...label,
  );
  for (const [rowid, labels] of rows)
    db.run(
      'UPDATE instances SET label_set = ? WHERE rowid = ?',
      labelSetOf(db, machine, JSON.parse(labels)),
      rowid,
    );
}

export async function forgetUnusedLabelSets(db: Database): Promise<void> {
  await db.deleteWhere(
    'label_sets',
    'NOT EXISTS (SELECT 1 FROM instances WHERE label_set = label_sets.number AND label_set <> 0)',
  );
  await db.deleteWhere(
    'common_labels',
    `NOT EXISTS (SELECT 1 FROM labels l
      WHERE l.machine = common_labels.machine AND l.name = common_labels.name AND l.value = common_labels.value)`,
  );
}
