import Sqlite from 'libsql';

/** Each table of the data file that has rows for an instance, with the columns that hold its id or an alarm's. */
const COPIED = {
  entities: { named: ['id', 'state'], same: ['updated_at'] },
  orchestrations: {
    named: ['input'],
    same: ['name', 'status', 'created_at', 'updated_at', 'due_at', 'actions', 'results'],
  },
  instances: {
    named: ['id', 'json'],
    same: ['machine', 'revision', 'created_at', 'state', 'entered_at', 'labels'],
  },
  history: { named: ['id', 'json'], same: ['machine', 'incarnation', 'version', 'at'] },
  verdicts: { named: ['id', 'json'], same: ['machine', 'request_id', 'at'] },
};

export const copyId = (copy: number, number: number): string => `copy${copy}_${number}`;

/**
 * Multiplies the instances of a stopped service, which were made as copy 0, with their timers, history and verdicts.
 * Making a million over HTTP takes longer than all the benchmarks together.
 */
export function copyFleet(file: string, copies: number): void {
  const db = new Sqlite(file);
  db.exec('PRAGMA synchronous = OFF; PRAGMA cache_size = -1000000');
  for (const [table, { named, same }] of Object.entries(COPIED)) {
    const [last] = db.prepare(`SELECT max(rowid) FROM ${table}`).raw().get([]) as [number];
    const columns = [...named, ...same];
    const values = [...named.map((column) => `replace(${column}, 'copy0_', ?1)`), ...same];
    if (table === 'orchestrations') {
      columns.push('id');
      values.push('lower(hex(randomblob(18)))');
    }
    const insert = db.prepare(
      `INSERT INTO ${table} (${columns}) SELECT ${values} FROM ${table} WHERE rowid <= ?2 AND instr(${named[0]}, 'copy0_')`,
    );
    for (let copy = 1; copy < copies; copy++) insert.run([`copy${copy}_`, last]);
  }
  db.exec('PRAGMA wal_checkpoint(TRUNCATE)');
  db.close();
}
