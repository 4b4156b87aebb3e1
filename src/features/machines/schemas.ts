import { z } from 'zod';
import { durationText } from '../../base/env.js';
import { MAX_PAGE_SIZE, MAX_WAIT_SECONDS } from '../../base/limits.js';
import { detailsSchema } from '../../runtime/change-details.js';
import { changeSchema } from '../../runtime/instance.js';
import type { OutgoingEvent } from '../../runtime/instances.js';

// What the instance routes take and give, and the parts that the API's other schemas share.

const name = z.string().trim();
const fields = z.record(z.string(), z.unknown(), 'must be a JSON object');
export const wholeNumber = z.coerce.number().int().min(1);

export const limitSchema = wholeNumber.max(MAX_PAGE_SIZE).default(100);
/** A wait over the limit is shortened and not refused, since the answer shows the state either way. */
export const waitSecondsSchema = z.coerce
  .number()
  .min(0)
  .transform((seconds) => Math.min(seconds, MAX_WAIT_SECONDS));

export const createBody = z.strictObject({
  id: name.nullish(),
  state: name.nullish(),
  data: fields.nullish(),
  machineVersion: z.number().int().min(1).nullish(),
});

export const eventBody = z.strictObject({ event: name, data: fields.nullish(), to: name.nullish() });

export const reasonSchema = z.string('must say why').trim().min(1, 'must say why').max(1000);
export const moveBody = z.strictObject({
  to: name.min(1),
  reason: reasonSchema,
  runHooks: z.boolean().optional().describe('Allows it to start hooks and children.'),
});

export const deleteQuery = z.strictObject({
  children: z.stringbool().default(false).describe('Also delete all its descendants.'),
});

/** The event in a request's body. Being external, it cannot be one of the machine's internal events. */
export function externalEvent({ event, data, to }: z.output<typeof eventBody>): OutgoingEvent {
  return { name: event, data: data ?? undefined, to: to ?? undefined, external: true };
}

export const filterQuery = z.strictObject({
  state: z
    .string()
    .optional()
    .describe('One state, or several separated by commas. Any active state matches, parents included.'),
  longerThan: durationText
    .optional()
    .describe('Only instances that have entered no state for longer than this.'),
  label: z
    .string()
    .transform((text) => text.split(/,(?=[^,=]+=|\s*$)/).filter((pair, index) => index === 0 || pair.trim()))
    .pipe(z.array(z.string().regex(/^[^=]+=/, 'must be name=value')))
    .optional()
    .describe('`name=value`, separated by commas. A comma that no `name=` follows is part of the value.'),
  parent: z.string().optional().describe('`machine/id`.'),
  problem: z
    .stringbool()
    .refine((wanted) => wanted, 'can only be true; leave it out to match all')
    .optional()
    .describe('Only instances that have a problem.'),
});
export type Filter = z.output<typeof filterQuery>;

export const listQuery = filterQuery.extend({ limit: limitSchema, cursor: z.string().optional() });
export const showQuery = z.strictObject({
  wait: z.string().optional(),
  timeout: waitSecondsSchema.default(30),
});
export const historyQuery = z.strictObject({
  limit: limitSchema,
  cursor: z.coerce.number().int().min(0).optional(),
});

const time = z.iso.datetime();

const problemViewSchema = z
  .object({
    kind: z.enum([
      'hook',
      'timeout',
      'answer',
      'message',
      'deferred',
      'child',
      'reported',
      'parked',
      'present',
    ]),
    cause: z.string(),
    since: time,
    nextTry: time.nullable().describe('Null if it waits for a retry.'),
    hook: z.string().optional(),
    attemptsLeft: z.number().nullable().optional().describe('Of a hook. Null if it is tried without end.'),
    data: z.unknown().optional().describe('Of an answer that nothing took.'),
    others: z.number().describe('How many more problems the instance has.'),
  })
  .meta({ id: 'InstanceProblem' });

const hookViewSchema = z.object({
  name: z.string(),
  attempt: z.number(),
  notBefore: time,
  paused: z.boolean().optional().describe("Its call waits for the machine's hooks to be resumed."),
});

export const instanceViewSchema = z
  .object({
    id: z.string(),
    machine: z.string(),
    machineVersion: z.number(),
    state: z.string().describe('The deepest state that holds every active leaf, or the leaf itself.'),
    active: z.array(z.string()).describe('The active leaves.'),
    target: z.string().nullable(),
    version: z.number(),
    etag: z.string().describe('For If-Match.'),
    data: z.unknown(),
    allowedEvents: z.array(z.string()),
    deadline: time.nullable().describe('The earliest timer.'),
    timers: z
      .array(z.object({ name: z.string(), state: z.string().nullable(), at: time }))
      .describe('Earliest first. A delayed `raise` is named by its event, and has no state.'),
    hook: hookViewSchema.nullable().describe('The first of `hooks`.'),
    hooks: z.array(hookViewSchema.extend({ state: z.string() })).describe('The hooks at work.'),
    deferred: z
      .array(z.object({ event: z.string(), since: time }))
      .describe('Events that wait for a state to be left.'),
    children: z
      .array(z.object({ state: z.string(), machine: z.string(), count: z.number(), running: z.number() }))
      .describe('The children that active states wait for.'),
    problem: problemViewSchema.nullable(),
    parent: z.object({ machine: z.string(), id: z.string() }).nullable(),
    labels: z.record(z.string(), z.string()),
    createdAt: time,
    enteredAt: time,
    updatedAt: time,
  })
  .meta({ id: 'Instance' });
export type InstanceView = z.output<typeof instanceViewSchema>;

export const changeRowSchema = changeSchema.extend({ at: time });
export const historyViewSchema = changeRowSchema
  .extend({ details: detailsSchema.optional() })
  .meta({ id: 'HistoryRow' });
export type HistoryView = z.output<typeof historyViewSchema>;

/** What became of a write that was answered with 202. */
export const requestStatusSchema = z
  .object({
    machine: z.string(),
    id: z.string(),
    requestId: z.string(),
    status: z.enum(['queued', 'accepted', 'deferred']),
  })
  .meta({ id: 'RequestStatus' });

/** The answer to an event that waits in its instance. */
export const deferredViewSchema = instanceViewSchema.extend({ status: z.literal('deferred') });

export const faultSchema = z.object({
  path: z.array(z.union([z.string(), z.number()])),
  message: z.string(),
  line: z.number().optional(),
  column: z.number().optional(),
});

type ListShape<Item extends z.ZodType> = { items: z.ZodArray<Item> };

export function listOf<Item extends z.ZodType>(item: Item): z.ZodObject<ListShape<Item>> {
  return z.object({ items: z.array(item) });
}

export function pageOf<Item extends z.ZodType>(
  item: Item,
): z.ZodObject<ListShape<Item> & { cursor: z.ZodNullable<z.ZodString> }> {
  return z.object({ items: z.array(item), cursor: z.string().nullable().describe('Null on the last page.') });
}
