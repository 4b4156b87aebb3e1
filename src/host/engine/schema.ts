import type { SqliteMigration } from '../../store/migrations/sqlite.js';
import type { Schema } from '../../store/migrations/sqlite-runner.js';

// These are the tables of format 1. To change them, add a step to MIGRATIONS below.
const TABLES = `
  CREATE TABLE entities (
    number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, updated_at INTEGER NOT NULL, state TEXT
  ) STRICT;

  CREATE TABLE signals (
    position INTEGER PRIMARY KEY, entity TEXT NOT NULL, operation TEXT NOT NULL, input TEXT
  ) STRICT;
  CREATE INDEX signals_by_entity ON signals (entity);

  -- A running orchestration waits for one thing: a timer (due_at) or an activity (ticket, activity).
  CREATE TABLE orchestrations (
    run INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, name TEXT NOT NULL, status TEXT NOT NULL,
    created_at INTEGER NOT NULL, updated_at INTEGER NOT NULL, due_at INTEGER, ticket INTEGER,
    actions INTEGER NOT NULL, activity TEXT, input TEXT, output TEXT, results TEXT NOT NULL
  ) STRICT;
  CREATE INDEX orchestrations_by_status ON orchestrations (status, created_at);
  CREATE INDEX orchestrations_by_due_time ON orchestrations (due_at) WHERE due_at IS NOT NULL;
  CREATE INDEX orchestrations_by_ticket ON orchestrations (ticket) WHERE ticket IS NOT NULL;
`;

/** Oldest first, under the same rules as the store's SQLITE_MIGRATIONS. */
const MIGRATIONS: readonly SqliteMigration[] = [];

export const ENGINE_SCHEMA: Schema = {
  name: 'engine',
  tables: TABLES,
  mainTable: 'entities',
  migrations: MIGRATIONS,
};
