import { SQLITE_MIGRATIONS } from '../migrations/sqlite.js';
import type { Schema } from '../migrations/sqlite-runner.js';

// These are the tables of format 1. To change them, add a step to SQLITE_MIGRATIONS.
//
// The driver cuts a string at its first NUL when it reads one. So text columns serve as keys, and
// what a caller gets back comes from a JSON column or through json_quote().
const TABLES = `
  CREATE TABLE identity (id TEXT NOT NULL) STRICT;
  INSERT INTO identity VALUES (lower(hex(randomblob(6))));

  CREATE TABLE instances (
    machine TEXT NOT NULL, id TEXT NOT NULL, revision INTEGER NOT NULL, created_at REAL NOT NULL,
    state TEXT NOT NULL, entered_at REAL NOT NULL, labels TEXT NOT NULL, json TEXT NOT NULL
  ) STRICT;
  CREATE UNIQUE INDEX instances_by_id ON instances (machine, id);
  CREATE INDEX instances_by_age ON instances (machine, created_at, id);
  CREATE INDEX instances_by_state ON instances (machine, state, created_at, id, entered_at);

  CREATE TABLE labels (
    machine TEXT NOT NULL, name TEXT NOT NULL, value TEXT NOT NULL,
    created_at REAL NOT NULL, id TEXT NOT NULL,
    PRIMARY KEY (machine, name, value, created_at, id)
  ) STRICT, WITHOUT ROWID;

  CREATE TABLE state_counts (
    machine TEXT NOT NULL, state TEXT NOT NULL, count INTEGER NOT NULL, PRIMARY KEY (machine, state)
  ) STRICT, WITHOUT ROWID;
  CREATE TRIGGER count_inserted AFTER INSERT ON instances BEGIN
    INSERT INTO state_counts VALUES (new.machine, new.state, 1) ON CONFLICT DO UPDATE SET count = count + 1;
  END;
  CREATE TRIGGER count_moved AFTER UPDATE OF state ON instances WHEN old.state <> new.state BEGIN
    UPDATE state_counts SET count = count - 1 WHERE machine = old.machine AND state = old.state;
    INSERT INTO state_counts VALUES (new.machine, new.state, 1) ON CONFLICT DO UPDATE SET count = count + 1;
  END;
  CREATE TRIGGER count_deleted AFTER DELETE ON instances BEGIN
    UPDATE state_counts SET count = count - 1 WHERE machine = old.machine AND state = old.state;
  END;

  CREATE TABLE deletions (
    machine TEXT NOT NULL, id TEXT NOT NULL, revision INTEGER NOT NULL, at REAL NOT NULL,
    UNIQUE (machine, id)
  ) STRICT;
  CREATE INDEX deletions_by_time ON deletions (at);

  CREATE TABLE history (
    position INTEGER PRIMARY KEY AUTOINCREMENT, machine TEXT NOT NULL, id TEXT NOT NULL,
    incarnation TEXT NOT NULL, version INTEGER NOT NULL, at REAL NOT NULL, json TEXT NOT NULL,
    UNIQUE (machine, id, incarnation, version)
  ) STRICT;
  CREATE INDEX history_by_time ON history (at);

  CREATE TABLE verdicts (
    machine TEXT NOT NULL, id TEXT NOT NULL, request_id TEXT NOT NULL, at REAL NOT NULL, json TEXT NOT NULL,
    UNIQUE (machine, id, request_id)
  ) STRICT;
  CREATE INDEX verdicts_by_time ON verdicts (at);

  CREATE TABLE records (
    collection TEXT NOT NULL, key TEXT NOT NULL, etag TEXT NOT NULL, json TEXT NOT NULL,
    UNIQUE (collection, key)
  ) STRICT;
`;

export const STORE_SCHEMA: Schema = {
  name: 'store',
  tables: TABLES,
  mainTable: 'identity',
  migrations: SQLITE_MIGRATIONS,
};
