import type { MigrationView } from '../features/machines/migration-schemas.js';
import { WRITES_PER_REQUEST } from './requests.js';
import type { MigrationOptions } from './types.js';

export type MigrationResult = Omit<MigrationView, 'cursor'>;

/** Follows the cursor to its end, and adds up the answers. */
export async function runMigration(
  post: (body: object) => Promise<MigrationView>,
  { onProgress, ...plan }: MigrationOptions,
): Promise<MigrationResult> {
  const body = { ...plan, limit: WRITES_PER_REQUEST };
  let { cursor, ...result } = await post(body);
  while (cursor !== null) {
    const total = result.moves.reduce((sum, { count }) => sum + count, 0);
    onProgress?.(result.migrated, total);
    // Someone may define a newer version meanwhile.
    const page = await post({ ...body, cursor, to: result.to });
    result = combined(result, page);
    cursor = page.cursor;
  }
  return result;
}

function combined(sum: MigrationResult, page: MigrationResult): MigrationResult {
  const moves = new Map<string, MigrationResult['moves'][number]>();
  for (const move of [...sum.moves, ...page.moves]) {
    const key = `${move.fromVersion} ${move.from}`;
    moves.set(key, { ...move, count: move.count + (moves.get(key)?.count ?? 0) });
  }
  return {
    ...sum,
    moves: [...moves.values()],
    unmapped: [...new Set([...sum.unmapped, ...page.unmapped])],
    stranded: [...sum.stranded, ...page.stranded],
    strandedCount: sum.strandedCount + page.strandedCount,
    migrated: sum.migrated + page.migrated,
    queued: sum.queued + page.queued,
    failed: [...sum.failed, ...page.failed],
  };
}
