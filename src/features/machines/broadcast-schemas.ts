import { z } from 'zod';
import { filterQuery, limitSchema } from './schemas.js';

export const broadcastQuery = filterQuery.extend({
  all: z.stringbool().default(false).describe('Needed when there is no filter.'),
  dryRun: z.stringbool().default(false),
  limit: limitSchema,
  cursor: z.string().optional(),
});

const broadcastResultSchema = z.object({
  id: z.string(),
  outcome: z
    .enum(['accepted', 'deferred', 'refused', 'skipped', 'queued'])
    .describe('`skipped`: it no longer matches. `queued`: it will be handled, but was slow.'),
  state: z.string(),
  code: z.string().optional(),
  detail: z.string().optional(),
});
export type BroadcastResult = z.output<typeof broadcastResultSchema>;

export const broadcastViewSchema = z.object({
  items: z.array(broadcastResultSchema),
  cursor: z.string().nullable(),
});
export type BroadcastView = z.output<typeof broadcastViewSchema>;
