import { MAX_BODY_BYTES } from '../../base/limits.js';
import type { Connection } from '../../client/connection.js';
import { ConnectionError } from '../../client/errors.js';
import type { RestoreItem } from '../../features/backup/items.js';
import { restoreProgressSchema } from '../../features/backup/schemas.js';
import { CliError, progress } from '../../kit/cli/output.js';
import { hasPassed } from '../../store/feed-position.js';
import { endHoldWith, RETRIES } from './calls.js';
import { readItems } from './export-file.js';
import type { Survey } from './survey.js';

const ITEMS_PER_REQUEST = 1000;
/** The service waits for each entity to reach the index, and Azure ends a long request. */
const ENTITIES_PER_REQUEST = 200;
/** Base64 makes it a third longer. */
const PART_BYTES = 600_000;

interface Batch {
  readonly kind: RestoreItem['kind'];
  /** How many lines come before it. */
  readonly position: number;
  readonly lines: string[];
  bytes: number;
}

/** Sends what the service does not have yet. False if that was nothing, since this export had been restored. */
export async function runRestore(connection: Connection, file: string, survey: Survey): Promise<boolean> {
  const { exportId } = survey.manifest;
  const begun = restoreProgressSchema.parse(
    await connection.request('POST', '/api/backup/restore', { body: survey.manifest, retries: 3 }),
  );
  const meter = progress('Restored');
  const expected = Object.values(survey.end.counts).reduce((sum, count) => sum + count, survey.cursors.size);
  let total = 0;
  try {
    for await (const { position, lines } of inBatches(inOrderOfRestoring(file, survey))) {
      total = position + lines.length;
      if (total <= begun.done) continue;
      await connection.request('POST', '/api/backup/restore/items', {
        query: { exportId, position },
        headers: { 'content-type': 'application/x-ndjson' },
        body: lines.join('\n'),
        retries: RETRIES,
      });
      meter.update(Math.min(total, expected), expected);
    }
  } catch (error) {
    if (!(error instanceof ConnectionError)) throw error;
    throw new CliError(
      `${error.message}\nThe restore is not finished. Run the same command to go on.`,
      error.exitCode,
    );
  } finally {
    meter.finish();
  }
  await endHoldWith(connection, '/api/backup/restore/finish', { exportId, total });
  return !begun.isFinished;
}

/** The same for every run. Entities come last, since they act at once on what they find. */
async function* inOrderOfRestoring(file: string, { cursors, isAhead }: Survey): AsyncGenerator<RestoreItem> {
  const unplaced = new Set(cursors);
  for await (const item of readItems(file)) {
    if (item.kind === 'verdict' || item.kind === 'record') yield item;
    if (item.kind !== 'change' || isAhead(item)) continue;
    for (const cursor of unplaced)
      if (!hasPassed(cursor, item.position) && unplaced.delete(cursor)) yield { kind: 'cursor', cursor };
    yield item;
  }
  for (const cursor of unplaced) yield { kind: 'cursor', cursor };
  for await (const item of readItems(file)) if (item.kind === 'entity') yield item;
}

/** Each has one kind of item, and fits in a request. */
async function* inBatches(items: AsyncIterable<RestoreItem>): AsyncGenerator<Batch> {
  let batch: Batch | undefined;
  let position = 0;
  for await (const item of items) {
    for (const { kind, line } of linesFor(item)) {
      const bytes = Buffer.byteLength(line) + 1;
      const most = kind === 'entity' ? ENTITIES_PER_REQUEST : ITEMS_PER_REQUEST;
      if (batch?.kind !== kind || batch.lines.length === most || batch.bytes + bytes > MAX_BODY_BYTES) {
        if (batch) yield batch;
        batch = { kind, position, lines: [], bytes: 0 };
      }
      batch.lines.push(line);
      batch.bytes += bytes;
      position++;
    }
  }
  if (batch) yield batch;
}

function linesFor(item: RestoreItem): { kind: RestoreItem['kind']; line: string }[] {
  const line = JSON.stringify(item);
  if (Buffer.byteLength(line) < MAX_BODY_BYTES) return [{ kind: item.kind, line }];
  const whole = Buffer.from(line);
  const parts = Array.from({ length: Math.ceil(whole.length / PART_BYTES) }, (_, index): RestoreItem => {
    return { kind: 'part', bytes: whole.toString('base64', index * PART_BYTES, (index + 1) * PART_BYTES) };
  });
  return [...parts, { kind: 'parts', count: parts.length } as const].flatMap(linesFor);
}
