import { countsOf } from '../counted-labels.js';
import type { InstanceRow, Publication } from '../store.js';
import type { Database } from './database.js';
import { labelSetOf, promoteIfCommon } from './label-sets.js';

type Current = [rowid: number, revision: number, createdAt: number, labels: string];

/** Stores or removes an instance's row, unless a later revision is stored. For use inside a write. */
export function writeInstance(db: Database, { machine, id, revision, row }: Publication): void {
  if (row === undefined || (row && updateInPlace(db, machine, id, revision, row))) return;
  const current = db.get<Current>(
    'SELECT rowid, revision, created_at, labels FROM instances WHERE machine = ? AND id = ?',
    machine,
    id,
  );
  const storedRevision = current?.[1] ?? deletedAtRevision(db, machine, id);
  if (storedRevision !== undefined && storedRevision >= revision) return;

  if (current) removeRow(db, machine, id, current);
  if (row) insertRow(db, machine, id, revision, row);
  else writeTombstone(db, machine, id, revision);
}

/** The usual case: a newer row with the same labels, which leaves most indexes untouched. */
function updateInPlace(
  db: Database,
  machine: string,
  id: string,
  revision: number,
  row: InstanceRow,
): boolean {
  const changed = db.run(
    `UPDATE instances SET revision = ?1, state = ?2, entered_at = ?3, json = ?4
      WHERE machine = ?5 AND id = ?6 AND revision < ?1 AND +created_at = ?7 AND labels = ?8`,
    revision,
    row.state,
    row.enteredAt,
    JSON.stringify(row),
    machine,
    id,
    row.createdAt,
    JSON.stringify(row.labels),
  );
  return changed === 1;
}

function writeTombstone(db: Database, machine: string, id: string, revision: number): void {
  db.run(
    'INSERT OR REPLACE INTO deletions (machine, id, revision, at) VALUES (?, ?, ?, ?)',
    machine,
    id,
    revision,
    Date.now(),
  );
}

function deletedAtRevision(db: Database, machine: string, id: string): number | undefined {
  return db.get<[number]>('SELECT revision FROM deletions WHERE machine = ? AND id = ?', machine, id)?.[0];
}

function insertRow(db: Database, machine: string, id: string, revision: number, row: InstanceRow): void {
  db.run(
    `INSERT INTO instances (machine, id, revision, created_at, state, entered_at, labels, label_set, json)
      VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)`,
    machine,
    id,
    revision,
    row.createdAt,
    row.state,
    row.enteredAt,
    JSON.stringify(row.labels),
    labelSetOf(db, machine, row.labels),
    JSON.stringify(row),
  );
  for (const [name, value] of Object.entries(row.labels)) {
    db.run(
      'INSERT OR IGNORE INTO labels (machine, name, value, created_at, id) VALUES (?, ?, ?, ?, ?)',
      machine,
      name,
      value,
      row.createdAt,
      id,
    );
  }
  for (const label of Object.entries(row.labels)) promoteIfCommon(db, machine, label);
  countLabels(db, machine, row.labels, +1);
}

/** Triggers keep the counts of `state`. These change only with the labels, and so with the whole row. */
function countLabels(db: Database, machine: string, labels: InstanceRow['labels'], change: number): void {
  for (const [counter, state] of countsOf(machine, labels))
    db.run(
      'INSERT INTO state_counts VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET count = count + ?3',
      counter,
      state,
      change,
    );
}

function removeRow(db: Database, machine: string, id: string, [rowid, , createdAt, labels]: Current): void {
  db.run('DELETE FROM instances WHERE rowid = ?', rowid);
  countLabels(db, machine, JSON.parse(labels), -1);
  for (const [name, value] of Object.entries<string>(JSON.parse(labels))) {
    db.run(
      'DELETE FROM labels WHERE machine = ? AND name = ? AND value = ? AND created_at = ? AND id = ?',
      machine,
      name,
      value,
      createdAt,
      id,
    );
  }
}

export function getInstance(db: Database, machine: string, id: string): InstanceRow | undefined {
  const found = db.get<[string]>('SELECT json FROM instances WHERE machine = ? AND id = ?', machine, id);
  return found && JSON.parse(found[0]);
}

export function countByState(db: Database, machine: string): Map<string, number> {
  const counts = db.all<[string, number]>(
    'SELECT json_quote(state), count FROM state_counts WHERE machine = ? AND count > 0',
    machine,
  );
  return new Map(counts.map(([state, count]) => [JSON.parse(state), count]));
}

export function lastRevision(db: Database, machine: string, id: string): number | undefined {
  const sql = 'SELECT revision FROM instances WHERE machine = ? AND id = ?';
  return db.get<[number]>(sql, machine, id)?.[0] ?? deletedAtRevision(db, machine, id);
}
