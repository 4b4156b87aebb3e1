import { z } from 'zod';
import { hookSchema, stateSchema } from '../../definitions/fields.js';

// Answers that their routes build from plain types. A test holds real answers against these.

const placedFault = z.object({
  path: z.array(z.union([z.string(), z.number()])),
  message: z.string(),
  line: z.number().optional(),
  column: z.number().optional(),
});

export const problemSchema = z.looseObject({
  type: z.string(),
  title: z.string(),
  status: z.number(),
  detail: z.string(),
  code: z.string(),
  faults: z.array(placedFault).optional(),
  allowedEvents: z.array(z.string()).optional(),
});

export const machineSummarySchema = z.object({
  name: z.string(),
  version: z.number(),
  description: z.string().optional(),
  managedBy: z.string().optional().describe('The route that creates and deletes its instances.'),
});

export const machineViewSchema = z.object({
  ...machineSummarySchema.omit({ managedBy: true }).shape,
  initial: z.string(),
  labels: z.array(z.string()).optional(),
  states: z.record(z.string(), stateSchema),
  events: z.record(z.string(), z.object({ internal: z.boolean().optional() })).optional(),
  transitions: z.array(
    z.object({
      from: z.string(),
      event: z.string(),
      to: z.union([z.string(), z.array(z.string())]),
      hook: z.string().optional(),
    }),
  ),
  hooks: z.record(z.string(), hookSchema).optional().describe('Secrets are masked.'),
});

export const definedSchema = machineViewSchema.extend({
  changed: z.boolean().describe('False if the newest version was the same already.'),
  warnings: z.array(placedFault.extend({ code: z.string() })),
});

export const countsSchema = z.object({ counts: z.record(z.string(), z.number()), total: z.number() });

export const requestStatusSchema = z.object({
  machine: z.string(),
  id: z.string(),
  requestId: z.string(),
  status: z.enum(['queued', 'accepted']),
});

export function listOf(item: z.ZodType): z.ZodObject {
  return z.object({ items: z.array(item) });
}

export function pageOf(item: z.ZodType): z.ZodObject {
  return listOf(item).extend({ cursor: z.string().nullable().describe('Null on the last page.') });
}
