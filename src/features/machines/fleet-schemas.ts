import { z } from 'zod';
import { MAX_PAGE_SIZE } from '../../base/limits.js';
import { filterQuery, limitSchema } from './schemas.js';

const version = z.int().min(1);
const name = z.string().trim();

export const migrationBody = z.strictObject({
  to: version.nullish().describe('Default: the newest version.'),
  from: version.nullish().describe('Default: every version before `to`.'),
  states: z
    .record(name, name)
    .nullish()
    .describe('Old state to new. A state that is left out keeps its name.'),
  dryRun: z.boolean().default(false),
  limit: z
    .int()
    .min(1)
    .max(MAX_PAGE_SIZE)
    .default(MAX_PAGE_SIZE)
    .describe('The most instances to move in one request.'),
  cursor: z.string().nullish().describe('From the last answer, to go on.'),
});
export type MigrationBody = z.output<typeof migrationBody>;

const leftBehind = z.object({ id: z.string(), state: z.string(), reason: z.string() });

export const migrationViewSchema = z.object({
  to: z.number(),
  moves: z
    .array(z.object({ fromVersion: z.number(), from: z.string(), to: z.string(), count: z.number() }))
    .describe('What this request found can move.'),
  stranded: z.array(leftBehind).describe('The first 100 that this request found cannot move.'),
  strandedCount: z.number(),
  unmapped: z.array(z.string()).describe('Old states with no place in the new version, occupied or not.'),
  migrated: z.number(),
  queued: z
    .number()
    .describe('Will be handled, but were slow. A repeat of the migration tells if any stayed.'),
  failed: z
    .array(leftBehind)
    .describe('Changed since the check, and left on their version. Repeat the migration.'),
  cursor: z.string().nullable().describe('Send it with the same body until it is null.'),
});
export type MigrationView = z.output<typeof migrationViewSchema>;

export const broadcastQuery = filterQuery.extend({
  all: z.stringbool().default(false).describe('Needed when there is no filter.'),
  dryRun: z.stringbool().default(false),
  limit: limitSchema,
  cursor: z.string().optional(),
});

const broadcastResultSchema = z.object({
  id: z.string(),
  outcome: z
    .enum(['accepted', 'refused', 'skipped', 'queued'])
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

export const versionViewSchema = z.object({
  version: z.number(),
  source: z.enum(['code', 'stored']),
  description: z.string().optional(),
  definedAt: z.iso.datetime().optional(),
  by: z.string().optional(),
});
export type VersionView = z.output<typeof versionViewSchema>;
