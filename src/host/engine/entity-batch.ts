import { SHARED_COMMIT, type SharedCommit } from '../../store/shared-commit.js';
import type { Database } from '../../store/sqlite/database.js';
import type { FunctionApp } from '../function-app.js';

export interface Signal {
  /** `@name@key`, as in Microsoft's engine. */
  entity: string;
  operation: string;
  /** JSON text. */
  input: string | null;
}

export interface StoredSignal extends Signal {
  position: number;
}

/** JSON text; null for an entity that exists without a state; undefined for one that does not exist. */
export type EntityState = string | null | undefined;

/** What a batch did. None of it is stored yet. */
export interface BatchOutcome {
  state: EntityState;
  sent: Signal[];
  /** The operations that threw. They count as consumed, as in Microsoft's engine. */
  failed: string[];
}

type SignalRow = [position: number, operation: string, input: string | null];

interface SdkResult {
  entityExists: boolean;
  entityState?: string | null;
  results: { isError: boolean }[];
  signals: { target: { name: string; key: string }; name: string; input: string }[];
}

export function entityId(name: string, key: string): string {
  return `@${name.toLowerCase()}@${key}`;
}

export function splitEntityId(id: string): { name: string; key: string } {
  const divider = id.indexOf('@', 1);
  return { name: id.slice(1, divider), key: id.slice(divider + 1) };
}

export function readState(db: Database, entity: string): EntityState {
  return db.get<[string | null]>('SELECT state FROM entities WHERE id = ?', entity)?.[0];
}

export function readSignals(db: Database, entity: string, limit: number): StoredSignal[] {
  const sql = 'SELECT position, operation, input FROM signals WHERE entity = ? ORDER BY position LIMIT ?';
  // There is usually one signal, and the driver reads a single row in half the time.
  const rows = limit === 1 ? [db.get<SignalRow>(sql, entity, 1)] : db.all<SignalRow>(sql, entity, limit);
  return rows.flatMap((row) => (row ? [{ entity, position: row[0], operation: row[1], input: row[2] }] : []));
}

/** For use inside a write. */
export function storeSignals(db: Database, signals: readonly Signal[]): void {
  for (const { entity, operation, input } of signals) {
    db.run('INSERT INTO signals (entity, operation, input) VALUES (?, ?, ?)', entity, operation, input);
  }
}

/** For use inside a write. Gives its position. */
export function storeSignal(db: Database, signal: Signal): number {
  storeSignals(db, [signal]);
  return (db.get<[number]>('SELECT last_insert_rowid()') as [number])[0];
}

export async function runBatch(
  app: FunctionApp,
  entity: string,
  state: EntityState,
  batch: readonly Signal[],
  commit: SharedCommit,
): Promise<BatchOutcome> {
  const self = splitEntityId(entity);
  const trigger = {
    self,
    exists: state !== undefined,
    state: state ?? undefined,
    batch: batch.map(({ operation, input }) => ({ name: operation, input, isSignal: true })),
  };
  const result = (await app.call(self.name, trigger, { [SHARED_COMMIT]: commit })) as SdkResult;
  // A closure in the SDK keeps the trigger until a major garbage collection, so drop its large parts now.
  trigger.state = undefined;
  trigger.batch = [];
  return {
    state: result.entityExists ? (result.entityState ?? null) : undefined,
    failed: batch.filter((_, index) => result.results[index]?.isError).map(({ operation }) => operation),
    sent: result.signals.map(({ target, name, input }) => ({
      entity: entityId(target.name, target.key),
      operation: name,
      input: input || null,
    })),
  };
}

/** For use inside a write: the new state, the signals sent and the removal of those consumed are one commit. */
export function storeBatch(
  db: Database,
  entity: string,
  consumed: readonly StoredSignal[],
  { state, sent }: BatchOutcome,
): void {
  for (const { position } of consumed) db.run('DELETE FROM signals WHERE position = ?', position);
  if (state === undefined) db.run('DELETE FROM entities WHERE id = ?', entity);
  else {
    db.run(
      `INSERT INTO entities (id, updated_at, state) VALUES (?, ?, ?)
        ON CONFLICT (id) DO UPDATE SET updated_at = excluded.updated_at, state = excluded.state`,
      entity,
      Date.now(),
      state,
    );
  }
  storeSignals(db, sent);
}
