import type { Database } from '../../store/sqlite/database.js';
import { splitEntityId } from './entity-batch.js';

/** A page may be short or empty with more to come, as in Microsoft's engine. */
export interface EnginePage {
  /** JSON texts. */
  items: string[];
  token?: string;
}

export interface InstanceFilter {
  /** Empty for any. */
  statuses: string[];
  from: number;
  to: number;
}

export interface Paging {
  top: number;
  token?: string;
}

type StatusRow = [
  run: number,
  id: string,
  name: string,
  status: string,
  createdAt: number,
  updatedAt: number,
  input: string | null,
  output: string | null,
];

type EntityRow = [number: number, id: string, updatedAt: number, state: string | null];

const SELECT_STATUS =
  'SELECT run, id, name, status, created_at, updated_at, input, output FROM orchestrations';
const STORED_STATUSES = ['Running', 'Completed', 'Failed', 'Terminated'];
const TERMINAL_STATUSES = ['Completed', 'Failed', 'Canceled', 'Terminated'];

/** Entities that one page looks at, so that a filter which matches few never holds up requests. */
const ENTITIES_EXAMINED = 2000;

export function getStatus(db: Database, id: string): { runtimeStatus: string } | undefined {
  const row = db.get<StatusRow>(`${SELECT_STATUS} WHERE id = ?`, id);
  return row && toStatus(row);
}

export function listEntities(
  db: Database,
  { name, fetchState, ...filter }: Omit<InstanceFilter, 'statuses'> & { name?: string; fetchState: boolean },
  paging: Paging,
): EnginePage {
  const { rows, token } = entityPage(db, name ? `@${name.toLowerCase()}@` : '@', filter, paging);
  const items = rows.map(([, id, updatedAt, state]) => {
    const fields = `"entityId":${JSON.stringify(splitEntityId(id))},"lastOperationTime":"${new Date(updatedAt).toISOString()}"`;
    // The stored JSON is inserted as text. Parsing it would be slow when the sweep lists every entity.
    return fetchState ? `{${fields},"state":${state}}` : `{${fields}}`;
  });
  return { items, token };
}

/** Orchestrations by status, then entities, which count as running instances. */
export function listInstances(db: Database, filter: InstanceFilter, { top, token }: Paging): EnginePage {
  const wanted = (status: string): boolean =>
    filter.statuses.length === 0 || filter.statuses.includes(status);
  const parts = [...STORED_STATUSES.filter(wanted), ...(wanted('Running') ? ['Entities'] : [])];
  const [part = parts[0], position] = token?.split(':') ?? [];
  if (part === undefined) return { items: [] };

  const paging = { top, token: position || undefined };
  const page =
    part === 'Entities'
      ? entitiesAsInstances(db, filter, paging)
      : orchestrationPage(db, part, filter, paging);
  const nextPart = parts[parts.indexOf(part) + 1];
  return { items: page.items, token: page.token ? `${part}:${page.token}` : nextPart && `${nextPart}:` };
}

/**
 * As in Microsoft's engine, only terminal statuses filter. Without one, everything in the time
 * range goes: running orchestrations and entities too.
 */
export async function purgeInstances(db: Database, { statuses, from, to }: InstanceFilter): Promise<number> {
  const terminal = statuses.filter((status) => TERMINAL_STATUSES.includes(status));
  let purged = 0;
  for (const status of terminal.length > 0 ? terminal : STORED_STATUSES) {
    purged += await db.deleteWhere(
      'orchestrations',
      'status = ? AND created_at BETWEEN ? AND ?',
      status,
      from,
      to,
    );
  }
  if (terminal.length === 0)
    purged += await db.deleteWhere('entities', 'updated_at BETWEEN ? AND ?', from, to);
  return purged;
}

/** False unless it exists and has ended. */
export function purgeInstance(db: Database, id: string): Promise<boolean> {
  return db.write(() => db.run("DELETE FROM orchestrations WHERE id = ? AND status <> 'Running'", id) === 1);
}

function orchestrationPage(
  db: Database,
  status: string,
  { from, to }: InstanceFilter,
  paging: Paging,
): EnginePage {
  const [createdAt = from, run = 0] = paging.token?.split('/').map(Number) ?? [];
  const rows = db.all<StatusRow>(
    `${SELECT_STATUS} WHERE status = ? AND (created_at, run) > (?, ?) AND created_at <= ?
      ORDER BY created_at, run LIMIT ?`,
    status,
    createdAt,
    run,
    to,
    paging.top,
  );
  const last = rows[paging.top - 1];
  return { items: rows.map((row) => JSON.stringify(toStatus(row))), token: last && `${last[4]}/${last[0]}` };
}

function entitiesAsInstances(db: Database, filter: InstanceFilter, paging: Paging): EnginePage {
  const { rows, token } = entityPage(db, '@', filter, paging);
  return {
    items: rows.map(([, id, at]) =>
      JSON.stringify({
        ...toStatus([0, id, id, 'Running', at, at, null, null]),
        customStatus: { entityExists: true },
      }),
    ),
    token,
  };
}

function entityPage(
  db: Database,
  prefix: string,
  { from, to }: Omit<InstanceFilter, 'statuses'>,
  { top, token }: Paging,
): { rows: EntityRow[]; token?: string } {
  const start = Number(token ?? 0);
  const rows = db.all<EntityRow>(
    `SELECT number, id, updated_at, state FROM entities
      WHERE number > ? AND number <= ? AND updated_at BETWEEN ? AND ? AND instr(id, ?) = 1 ORDER BY number LIMIT ?`,
    start,
    start + ENTITIES_EXAMINED,
    from,
    to,
    prefix,
    top,
  );
  const examinedUpTo = rows[top - 1]?.[0] ?? start + ENTITIES_EXAMINED;
  const next = db.get<[number | null]>(
    'SELECT min(number) FROM entities WHERE number > ?',
    examinedUpTo,
  )?.[0];
  return { rows, token: next ? String(next - 1) : undefined };
}

function toStatus([, id, name, status, createdAt, updatedAt, input, output]: StatusRow): {
  runtimeStatus: string;
} {
  const fields = {
    name,
    instanceId: id,
    runtimeStatus: status,
    input: parse(input),
    customStatus: null,
    output: parse(output),
    createdTime: new Date(createdAt).toISOString(),
    lastUpdatedTime: new Date(updatedAt).toISOString(),
  };
  return fields;
}

function parse(json: string | null): unknown {
  return json === null ? null : JSON.parse(json);
}
