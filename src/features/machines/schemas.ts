import { z } from 'zod';
import { durationText } from '../../base/env.js';
import { MAX_PAGE_SIZE, MAX_WAIT_SECONDS } from '../../base/limits.js';
import { changeSchema } from '../../runtime/instance.js';

const name = z.string().trim();
const fields = z.record(z.string(), z.unknown(), 'must be a JSON object');
const wholeNumber = z.coerce.number().int().min(1);

export const limitSchema = wholeNumber.max(MAX_PAGE_SIZE).default(100);
/** A longer wait is cut to the limit, since the answer shows the state either way. */
export const waitSecondsSchema = z.coerce
  .number()
  .min(0)
  .transform((seconds) => Math.min(seconds, MAX_WAIT_SECONDS));

export const versionQuery = z.object({ version: wholeNumber.optional() });
export const graphQuery = versionQuery.extend({
  format: z
    .string()
    .toLowerCase()
    .pipe(z.enum(['dot', 'mermaid', 'svg']))
    .default('svg'),
});

export const createBody = z.strictObject({
  id: name.nullish(),
  state: name.nullish(),
  data: fields.nullish(),
  machineVersion: z.number().int().min(1).nullish(),
});

export const eventBody = z.strictObject({ event: name, data: fields.nullish(), to: name.nullish() });

export const filterQuery = z.strictObject({
  /** One state, or several separated by commas. */
  state: z.string().optional(),
  /** Only instances that have been in their state for longer than this. */
  longerThan: durationText.optional(),
  /** `name=value`, separated by commas. A comma that no `name=` follows is part of the value. */
  label: z
    .string()
    .transform((text) => text.split(/,(?=[^,=]+=|\s*$)/).filter((pair, index) => index === 0 || pair.trim()))
    .pipe(z.array(z.string().regex(/^[^=]+=/, 'must be name=value')))
    .optional(),
  /** `machine/id`. */
  parent: z.string().optional(),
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

export const instanceViewSchema = z.object({
  id: z.string(),
  machine: z.string(),
  machineVersion: z.number(),
  state: z.string(),
  target: z.string().nullable(),
  version: z.number(),
  data: z.unknown(),
  allowedEvents: z.array(z.string()),
  deadline: time.nullable(),
  hook: z.object({ name: z.string(), attempt: z.number(), notBefore: time }).nullable(),
  parent: z.object({ machine: z.string(), id: z.string() }).nullable(),
  labels: z.record(z.string(), z.string()),
  createdAt: time,
  enteredAt: time,
  updatedAt: time,
});
export type InstanceView = z.output<typeof instanceViewSchema>;

export const historyViewSchema = changeSchema.extend({ at: time });
export type HistoryView = z.output<typeof historyViewSchema>;
