import { z } from 'zod';
import { DURATION_HINT } from '../base/duration.js';
import type { Fault } from '../base/faults.js';

// The fields of a machine file. A source gives every scalar as text, so flags and numbers are read from that.

const required = (what: string): { error(issue: { input?: unknown }): string } => ({
  error: ({ input }) => (input == null ? `is missing: give ${what}` : `must be ${what}`),
});

const name = z.string(required('a name')).trim();
const names = z.union([name, z.array(name)], required('a name or a list of names'));
const duration = z.string(required(DURATION_HINT)).trim();
const flag = z.preprocess(
  (value) => (typeof value === 'string' ? (z.stringbool().safeParse(value.trim()).data ?? value) : value),
  z.boolean('must be true or false'),
);
const count = z.preprocess(
  (value) => (typeof value === 'string' ? Number(value) : value),
  z.int('must be a whole number'),
);
const text = z.string(required('text'));
const description = text.trim().optional();

const timeoutSchema = z.strictObject(
  { after: duration, event: name },
  'must have "after" and "event", such as { after: 30m, event: fail }',
);

export const stateSchema = z.strictObject({
  stable: flag.optional().describe('Instances may rest here. Only stable states can be targets.'),
  terminal: flag.optional().describe('No transition leaves it.'),
  target: name.optional().describe('The stable state that instances here are heading for.'),
  timeout: timeoutSchema.optional(),
  react: name.optional().describe('An event raised on entry.'),
  hook: name.optional().describe('A hook called on entry.'),
});

export const eventSchema = z.strictObject({
  internal: flag.optional().describe('Only hooks, timeouts and reactions may send it.'),
});

export const transitionSchema = z.strictObject({
  from: names,
  event: names,
  to: names,
  hook: name.optional().describe("A hook called with the event's data as its input."),
  replace: flag.optional().describe('Takes the place of an earlier row for the same state and event.'),
});

const retrySchema = z.strictObject(
  { attempts: count.optional(), delay: duration.optional(), maxDelay: duration.optional() },
  'must have "attempts", "delay" or "maxDelay"',
);

export const hookSchema = z.strictObject({
  url: z.string(required('an http or https URL')).trim(),
  secret: z.string(required('a signing secret, such as "statehouse secret" prints')).trim(),
  headers: z.record(z.string(), text.trim(), 'must map names to values').optional(),
  timeout: duration.optional().describe('For one call. Default 30s, at most 4m.'),
  retry: retrySchema.optional(),
  onSuccess: name.optional().describe('The event for a 2xx answer that names none.'),
  onFailure: name.optional().describe('The event for a call that fails for good. Default `fail`.'),
});

export const machineFileSchema = z.strictObject({
  $schema: z.unknown().optional(),
  name: name.optional().describe('Ignored by PUT, which takes the name from the path.'),
  version: z.unknown().optional().describe('Ignored: the service numbers the versions.'),
  warnings: z.unknown().optional().describe('Ignored, so that an answer can be sent back.'),
  changed: z.unknown().optional().describe('Ignored, so that an answer can be sent back.'),
  description,
  initial: name,
  labels: names.optional().describe('Fields of the data that lists can be filtered by.'),
  states: z.record(z.string(), stateSchema.nullable()),
  events: z.record(z.string(), eventSchema.nullable()).optional(),
  transitions: z.array(transitionSchema),
  hooks: z.record(z.string(), hookSchema).optional(),
});

const bare = (field: string): string => field.toLowerCase().replace(/[\s_-]/g, '');

const FIELDS = new Map(
  [machineFileSchema, stateSchema, timeoutSchema, eventSchema, transitionSchema, hookSchema, retrySchema]
    .flatMap(({ shape }) => Object.keys(shape))
    .map((field) => [bare(field), field]),
);

/** Whether the keys at this path are the user's own names, rather than our fields. */
export function holdsNames(path: Fault['path']): boolean {
  return path.length === 1 || (path[0] === 'hooks' && path[2] === 'headers');
}

/** Our fields may be typed as `on_failure` or `Initial`. The user's own names only lose stray spaces. */
export function fieldName(parent: Fault['path'], key: string): string {
  return (holdsNames(parent) ? undefined : FIELDS.get(bare(key))) ?? key.trim();
}
