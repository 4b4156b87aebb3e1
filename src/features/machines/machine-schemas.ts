import { z } from 'zod';
import { eventFields, stateSchema, transitionFields } from '../../core/fields.js';
import { hookSchema } from '../../definitions/fields.js';
import { faultSchema, wholeNumber } from './schemas.js';

export const versionQuery = z.object({ version: wholeNumber.optional() });
export const graphQuery = versionQuery.extend({
  format: z
    .string()
    .toLowerCase()
    .pipe(z.enum(['dot', 'mermaid', 'svg']))
    .default('svg'),
});

export const pauseViewSchema = z.object({
  since: z.iso.datetime(),
  by: z.string(),
  reason: z.string().optional(),
});
export type PauseView = z.output<typeof pauseViewSchema>;

export const machineSummarySchema = z.object({
  name: z.string(),
  version: z.number(),
  description: z.string().optional(),
  managedBy: z.string().optional().describe('The route that creates and deletes its instances.'),
  paused: pauseViewSchema.optional().describe('Set while its hooks are paused.'),
});
export type MachineSummary = z.output<typeof machineSummarySchema>;

export const machineViewSchema = z
  .object({
    ...machineSummarySchema.omit({ managedBy: true, paused: true }).shape,
    initial: z.string(),
    retention: z.string().optional(),
    labels: z.array(z.string()).optional(),
    states: z.record(z.string(), stateSchema),
    data: z.record(z.string(), z.unknown()).optional().describe('Defaults.'),
    secrets: z.array(z.string()).optional(),
    events: z.record(z.string(), eventFields.file).optional(),
    transitions: z.array(transitionFields.file.extend({ from: z.string() })),
    hooks: z.record(z.string(), hookSchema).optional().describe('Secrets are masked.'),
  })
  .meta({ id: 'Machine' });

export const definedMachineSchema = machineViewSchema.extend({
  changed: z.boolean().describe('False if the newest version was the same already.'),
  warnings: z.array(faultSchema.extend({ code: z.string() })),
});

export const countsSchema = z.object({
  counts: z
    .record(z.string(), z.number())
    .describe('An instance counts in each of its active states, parents included.'),
  total: z.number(),
  problems: z
    .object({ counts: z.record(z.string(), z.number()), total: z.number() })
    .optional()
    .describe('The same for the instances that have a problem, if any has.'),
});

export const versionViewSchema = z.object({
  version: z.number(),
  source: z.enum(['code', 'stored']),
  description: z.string().optional(),
  definedAt: z.iso.datetime().optional(),
  by: z.string().optional(),
});
export type VersionView = z.output<typeof versionViewSchema>;
