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
  // A dry run has not stored the chassis and the parents that its nodes name.
  const unstored = new Set<unknown>(options.dryRun ? records.flatMap(({ uuid }) => uuid ?? []) : []);
  const results = new Map<Adapted, Result>();
  const nodes = entries.filter(({ kind }) => kind === 'nodes');
  for (const batch of parentsFirst(nodes)) {
    const stored = batch.map(({ fields, ...node }) => ({
      ...node,
      fields: {
        ...fields,
        ...(unstored.has(fields.chassis_uuid) && { chassis_uuid: null }),
        ...(unstored.has(fields.parent_node) && { parent_node: null }),
      },
    }));
    for (const [index, result] of (await importAll(stored)).entries()) {
      results.set(batch[index] as Adapted, result);
      if (options.dryRun && result.uuid) unstored.add(result.uuid).add(result.name ?? result.uuid);
    }
  }
  return [...records, ...nodes.flatMap((node) => results.get(node) ?? [])];
}

/** Batches, each of whose parents is in an earlier one, or not in the source. */
function* parentsFirst(nodes: readonly Adapted[]): Generator<readonly Adapted[]> {
  for (let left = nodes; left.length > 0; ) {
    const idents = new Set(left.flatMap(({ fields }) => [fields.uuid, fields.name]));
    const waits = ({ fields }: Adapted): boolean =>
      fields.parent_node != null && idents.has(fields.parent_node);
    // The service refuses those that are each other's parents.
    const batch = left.every(waits) ? left : left.filter((node) => !waits(node));
    yield batch;
    left = batch === left ? [] : left.filter(waits);
  }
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
