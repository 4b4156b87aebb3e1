import pLimit from 'p-limit';
import { ApiError, type Connection } from '../../../../client/index.js';
import { VERSION_HEADER } from '../../api/negotiation.js';
import { NEWEST } from '../../api/versions.js';
import { outcomeSchema } from '../../import/outcome.js';
import { type Adapted, adapt } from './adapt.js';
import type { Entry, Source } from './entry.js';
import { markRepeats } from './repeats.js';

const AT_ONCE = 16;
const RETRIES = 5;

export interface ImportOptions {
  readonly dryRun: boolean;
  /** For nodes that name no state. */
  readonly state?: string;
  onProgress?(done: number, total: number): void;
}

export interface Result {
  readonly kind: Entry['kind'];
  readonly place: string;
  readonly name: string | null;
  readonly uuid: string | null;
  readonly outcome: 'created' | 'completed' | 'unchanged' | 'failed';
  readonly error?: string;
  readonly notes: readonly string[];
  /** Secrets that the source masked and the service still lacks. */
  readonly masked: readonly string[];
}

/** Imports every entry that can be. Throws only when the service itself cannot be used. */
export async function runImport(
  connection: Connection,
  source: Source,
  options: ImportOptions,
): Promise<Result[]> {
  const entries = markRepeats(source.entries.map((entry) => adapt(entry, options.state)));
  const limit = pLimit(AT_ONCE);
  let done = 0;
  async function importOne(entry: Adapted): Promise<Result> {
    const result = await importEntry(connection, entry, options.dryRun);
    options.onProgress?.(++done, entries.length);
    return result;
  }
  const importAll = (batch: Adapted[]): Promise<Result[]> =>
    Promise.all(batch.map((entry) => limit(importOne, entry))).finally(limit.clearQueue);

  const records = await importAll(entries.filter(({ kind }) => kind !== 'nodes'));
  // A dry run has not stored the chassis that its nodes name.
  const unstored = new Set<unknown>(options.dryRun ? records.flatMap(({ uuid }) => uuid ?? []) : []);
  const nodes = entries
    .filter(({ kind }) => kind === 'nodes')
    .map((node) =>
      unstored.has(node.fields.chassis_uuid)
        ? { ...node, fields: { ...node.fields, chassis_uuid: null } }
        : node,
    );
  return [...records, ...(await importAll(nodes))];
}

async function importEntry(connection: Connection, entry: Adapted, dryRun: boolean): Promise<Result> {
  const { kind, place, fields, notes = [], masked, changes } = entry;
  const name = typeof fields.name === 'string' ? fields.name : null;
  const failure = (error: string): Result => ({
    kind,
    place,
    name,
    uuid: null,
    outcome: 'failed',
    error,
    notes: [],
    masked: [],
  });
  if (entry.fault !== undefined) return failure(entry.fault);
  try {
    const { status, body } = await connection.call('POST', `/v1/import/${kind}`, {
      body: fields,
      query: { dry_run: dryRun },
      headers: { [VERSION_HEADER]: `1.${NEWEST}` },
      retries: RETRIES,
    });
    if (status === 202)
      return failure('The service is slow, and has queued part of it. Import again to finish.');
    const { outcome, uuid, notes: theirs, driver_info_keys: keys } = outcomeSchema.parse(body);
    const lacking = masked.filter((path) => !keys.some((key) => path === `driver_info.${key}`));
    return {
      kind,
      place,
      name,
      uuid,
      outcome,
      notes: [...notes, ...(outcome === 'created' ? changes : []), ...theirs],
      masked: lacking,
    };
  } catch (error) {
    if (error instanceof ApiError && [400, 409, 413, 422].includes(error.status))
      return failure(error.message);
    throw error;
  }
}
