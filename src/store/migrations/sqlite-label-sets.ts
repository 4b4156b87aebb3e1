import type Sqlite from 'libsql';

// See sqlite/label-sets.ts. A migration shares no code with the store, which may change after its release.

const TABLES = `
  CREATE TABLE common_labels (
    machine TEXT NOT NULL, name TEXT NOT NULL, value TEXT NOT NULL, UNIQUE (machine, name, value)
  ) STRICT;
  INSERT INTO common_labels SELECT machine, name, value FROM labels GROUP BY 1, 2, 3 HAVING count(*) >= 500;

  CREATE TABLE label_sets (
    number INTEGER PRIMARY KEY, machine TEXT NOT NULL, members TEXT NOT NULL, UNIQUE (machine, members)
  ) STRICT;

  ALTER TABLE instances ADD COLUMN label_set INTEGER NOT NULL DEFAULT 0;
  CREATE INDEX instances_by_label_set ON instances (label_set, state, created_at, id, entered_at) WHERE label_set <> 0;
`;

export function addLabelSets(connection: Sqlite.Database): void {
  connection.exec(TABLES);
  const listed = connection
    .prepare('SELECT json_array(machine, name, value) FROM common_labels')
    .raw()
    .all([]) as [string][];
  const common = new Set(listed.map(([json]) => JSON.stringify(JSON.parse(json))));
  if (common.size === 0) return;

  const next = connection
    .prepare('SELECT rowid, machine, labels FROM instances WHERE rowid > ? ORDER BY rowid LIMIT 1')
    .raw();
  const addSet = connection.prepare('INSERT OR IGNORE INTO label_sets (machine, members) VALUES (?, ?)');
  const assign = connection.prepare(
    'UPDATE instances SET label_set = (SELECT number FROM label_sets WHERE machine = ? AND members = ?) WHERE rowid = ?',
  );
  const rowAfter = (rowid: number): [number, string, string] | undefined =>
    next.get([rowid]) as [number, string, string];
  for (let row = rowAfter(0); row; row = rowAfter(row[0])) {
    const [rowid, machine, labels] = row;
    const lines = Object.entries(JSON.parse(labels))
      .filter((label) => common.has(JSON.stringify([machine, ...label])))
      .map((label) => JSON.stringify(label));
    if (lines.length === 0) continue;
    const members = `\n${lines.sort().join('\n')}\n`;
    addSet.run([machine, members]);
    assign.run([machine, members, rowid]);
  }
}
