import { z } from 'zod';
import { MAX_PAGE_SIZE } from '../../base/limits.js';

const version = z.int().min(1);
const name = z.string().trim();

export const migrationBody = z.strictObject({
  to: version.nullish().describe('Default: the newest version.'),
  from: version.nullish().describe('Default: every version before `to`.'),
  states: z
    .record(name, name)
    .nullish()
    .describe('Old state to new. A state that is left out keeps its name.'),
  drop: z
    .array(name)
    .nullish()
    .describe("Fields of the data that may be erased, if the new version's schema lacks them."),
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

const notMoved = z.object({ id: z.string(), state: z.string(), reason: z.string() });

export const migrationViewSchema = z.object({
  to: z.number(),
  moves: z
    .array(z.object({ fromVersion: z.number(), from: z.string(), to: z.string(), count: z.number() }))
    .describe('What this request found can move.'),
  stranded: z.array(notMoved).describe('The first 100 that this request found cannot move.'),
  strandedCount: z.number(),
  unmapped: z.array(z.string()).describe('Old states with no place in the new version, occupied or not.'),
  migrated: z.number(),
  queued: z
    .number()
    .describe('Will be handled, but were slow. A repeat of the migration tells if any stayed.'),
  failed: z
    .array(notMoved)
    .describe('Changed since the check, and left on their version. Repeat the migration.'),
  cursor: z.string().nullable().describe('Send it with the same body until it is null.'),
});
export type MigrationView = z.output<typeof migrationViewSchema>;
