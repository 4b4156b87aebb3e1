import { z } from 'zod';
import { MAX_STATES } from '../../core/limits.js';
import { changeRowSchema, limitSchema, waitSecondsSchema } from '../machines/schemas.js';

const CURSOR_HINT = 'A cursor that the feed gave, `oldest`, or `now` to skip all that has happened so far.';

export const feedQuery = z.strictObject({
  cursor: z.string().default('oldest').describe(CURSOR_HINT),
  machine: z.string().optional().describe('One machine, or several separated by commas.'),
  state: z.string().optional().describe('Only changes that enter one of these states, separated by commas.'),
  id: z.string().optional().describe('Only this instance.'),
  limit: limitSchema,
  timeout: waitSecondsSchema.default(0).describe('Seconds to wait for a change, if there is none yet.'),
});

export const changeViewSchema = z
  .object({
    changeId: z.string().describe('The same whenever this change is read or delivered.'),
    machine: z.string(),
    id: z.string(),
    ...changeRowSchema.shape,
  })
  .meta({ id: 'Change' });
export type ChangeView = z.output<typeof changeViewSchema>;

export const feedViewSchema = z.object({
  items: z.array(changeViewSchema),
  cursor: z.string(),
  more: z.boolean().describe('There may be more to read right away, even if this page is empty.'),
});
export type FeedView = z.output<typeof feedViewSchema>;

const names = z
  .union(
    [z.string().transform((name) => [name]), z.array(z.string()).max(MAX_STATES)],
    'must be a list of names',
  )
  .transform((list) => list.map((name) => name.trim()).filter((name) => name !== ''))
  .nullish();

export const subscriptionBody = z.strictObject({
  url: z.string('is missing: give an http or https URL').trim(),
  secret: z.string('is missing: give a signing secret, such as "statehouse secret" prints').trim(),
  headers: z.record(z.string().trim(), z.string().trim()).nullish(),
  machines: names.describe('Default: all of them.'),
  states: names.describe('Only changes that enter one of these.'),
  cursor: z
    .string()
    .trim()
    .nullish()
    .describe(`${CURSOR_HINT} Default: \`now\` for a new subscription, or else where it is.`),
  id: z.unknown().optional().describe('Ignored, so that an answer can be sent back.'),
  status: z.unknown().optional().describe('Ignored, so that an answer can be sent back.'),
});
export type SubscriptionBody = z.input<typeof subscriptionBody>;

export const subscriptionViewSchema = z
  .object({
    id: z.string(),
    url: z.string(),
    secret: z.string().describe('Masked.'),
    headers: z.record(z.string(), z.string()).optional().describe('The values are masked.'),
    machines: z.array(z.string()).nullable(),
    states: z.array(z.string()).nullable(),
    status: z.object({
      state: z.enum(['active', 'failing', 'paused']),
      cursor: z.string().describe('Everything up to here has been delivered. The feed takes it.'),
      delivered: z.number(),
      lastDeliveredAt: z.iso.datetime().nullable(),
      failures: z.number().describe('In a row.'),
      lastError: z.string().nullable(),
      nextTryAt: z.iso.datetime().nullable(),
    }),
  })
  .meta({ id: 'Subscription' });
export type SubscriptionView = z.output<typeof subscriptionViewSchema>;

export const cloudEventSchema = z.object({
  specversion: z.literal('1.0'),
  id: z.string(),
  source: z.string(),
  type: z.enum([
    'statehouse.instance.created',
    'statehouse.instance.transitioned',
    'statehouse.instance.updated',
    'statehouse.instance.deleted',
  ]),
  subject: z.string(),
  time: z.iso.datetime(),
  datacontenttype: z.literal('application/json'),
  data: changeViewSchema,
});
export type ChangeEvent = z.output<typeof cloudEventSchema>;
