import { z } from 'zod';
import { MAX_PAGE_SIZE } from '../../base/limits.js';
import { filterQuery, limitSchema } from './schemas.js';

export const pageQuery = z.strictObject({ limit: limitSchema, cursor: z.string().optional() });

export const bulkQuery = filterQuery.extend({
  all: z.stringbool().default(false).describe('Needed when there is no filter and no selection.'),
  dryRun: z.stringbool().default(false),
  ...pageQuery.shape,
});
export type BulkQuery = z.output<typeof bulkQuery>;

const id = z.string().trim();

export const selectionBody = z.strictObject({
  instances: z
    .array(
      z.union([id, z.strictObject({ id, etag: z.string().optional() })], 'must be an id, or { id, etag }'),
    )
    .max(MAX_PAGE_SIZE)
    .optional()
    .describe('In place of a filter. One with an `etag` is skipped if it has changed since.'),
});
export type Selection = NonNullable<z.output<typeof selectionBody>['instances']>;

const bulkResultSchema = z.object({
  id: z.string(),
  outcome: z
    .enum(['accepted', 'deferred', 'refused', 'skipped', 'queued'])
    .describe('`skipped`: it has changed, or is gone. `queued`: it will be handled, but was slow.'),
  state: z.string().describe('Empty if there is no such instance.'),
  code: z.string().optional(),
  detail: z.string().optional(),
  etag: z.string().optional().describe('In a dry run: of the instance as it is, for a selection.'),
  isRepeat: z
    .boolean()
    .optional()
    .describe('An earlier request with this key had this outcome. Nothing was done now.'),
  problem: z.string().optional().describe('Of a deletion: the cause of a problem that goes with it.'),
  descendants: z.number().optional().describe('How many are deleted along with it.'),
});
export type BulkResult = z.output<typeof bulkResultSchema>;

export const bulkViewSchema = z.object({ items: z.array(bulkResultSchema), cursor: z.string().nullable() });
export type BulkView = z.output<typeof bulkViewSchema>;

export const countSchema = z.object({
  count: z.number(),
  complete: z.boolean().describe('False if time ran out, so that there are at least this many.'),
});
