import { z } from 'zod';
import { rulesSchema } from './streaming/rules.js';
import { count, sizeSchema } from './work.js';

// An application as it is stored. `api/app-body.ts` and `api/job-body.ts` turn what users send into this.

const commandSpecSchema = z.object({
  kind: z.literal('command'),
  command: z.string(),
  /** Its command or its variables have Hadoop's placeholders, which the worker fills in. */
  placeholders: z.boolean().optional(),
});

/** The part of a job that its machines decide by. */
export const jobRulesSchema = z.object({
  reduces: count,
  parallelism: count,
  taskAttempts: count,
  mapFailuresPercent: count,
  reduceFailuresPercent: count,
  /** Milliseconds; 0 is never, and null is the service's setting. */
  taskTimeout: count.nullable(),
});

const jobSpecSchema = jobRulesSchema.extend({
  kind: z.literal('job'),
  input: z.array(z.string()),
  output: z.string(),
  mapper: z.string(),
  combiner: z.string().optional(),
  reducer: z.string(),
  /** With these, records are Hadoop's keys and values. Without, they are lines. */
  hadoop: rulesSchema.optional(),
  /** Null leaves it to the size of the input. */
  maps: count.nullable(),
});
export type JobSpec = z.output<typeof jobSpecSchema>;

export const specSchema = z.discriminatedUnion('kind', [commandSpecSchema, jobSpecSchema]);

/** What each container of an application needs: its size, and how many resources there are. */
export const needsSchema = sizeSchema.extend({ resources: count });

export const resourceSchema = z.object({
  name: z.string(),
  url: z.string(),
  /** With a version, the download is kept for later applications that give the same URL and version. */
  version: z.string().optional(),
  /** Containers get a folder with its contents. */
  archive: z.boolean().optional(),
});
export type Resource = z.output<typeof resourceSchema>;

/** Stored sealed, since variables and URLs often hold passwords. */
export const privateSpecSchema = z.object({
  environment: z.array(z.tuple([z.string(), z.string()])),
  resources: z.array(resourceSchema),
});
export type PrivateSpec = z.output<typeof privateSpecSchema>;
