import { z } from 'zod';
import { durationText } from '../../../kit/index.js';
import { MAX_MAPS, MAX_PARALLELISM, MAX_REDUCES, MAX_TASK_ATTEMPTS } from '../limits.js';
import type { Rules } from '../streaming/rules.js';
import * as field from './fields.js';
import { readHadoopJob } from './hadoop-job.js';
import type { Submission } from './submit.js';

const file = z.strictObject({
  name: field.resourceName,
  url: field.resourceUrl,
  version: field.label.optional(),
  archive: z.boolean().optional(),
});

const textsBy = (name: z.ZodString): z.ZodType<Record<string, string>> =>
  z.record(name, field.variableValue, {
    error: (issue) => (issue.code === 'invalid_key' ? issue.issues[0]?.message : undefined),
  });

const jobFields = z.strictObject({
  id: field.applicationId.optional(),
  name: field.label.optional(),
  queue: field.label.optional(),
  tags: field.tags,
  input: field.oneOrMany(field.path).pipe(z.array(z.string()).min(1, 'must name a file or a folder')),
  output: field.path,
  mapper: field.command.optional(),
  combiner: field.command.optional(),
  reducer: field.command.optional(),
  maps: field.whole(1, MAX_MAPS).optional(),
  reduces: field.whole(0, MAX_REDUCES).optional(),
  resource: field.size,
  files: z.array(file).default([]).superRefine(field.checkResources),
  environment: textsBy(field.variableName).default({}),
  properties: textsBy(field.propertyName).optional(),
  parallelism: field.whole(1, MAX_PARALLELISM).default(50),
  taskAttempts: field.whole(1, MAX_TASK_ATTEMPTS).optional(),
  taskTimeout: durationText.optional(),
  mapFailuresPercent: field.whole(0, 100).optional(),
  reduceFailuresPercent: field.whole(0, 100).optional(),
});
export type JobFields = z.output<typeof jobFields>;

const reducesOf = ({ reduces, reducer }: JobFields): number => reduces ?? (reducer === undefined ? 0 : 1);

function checkPlainJob(job: JobFields, context: z.RefinementCtx): void {
  if (job.mapper === undefined)
    context.addIssue({ code: 'custom', path: ['mapper'], message: 'is required' });
  for (const role of ['combiner', 'reducer'] as const) {
    if (job[role] !== undefined && reducesOf(job) === 0)
      context.addIssue({ code: 'custom', path: [role], message: 'would never run, since reduces is 0' });
  }
}

function submissionOf(job: JobFields, hadoop?: Rules): Submission {
  const { id, tags, input, output, combiner, parallelism, resource } = job;
  return {
    id,
    name: job.name ?? 'streaming job',
    type: 'MAPREDUCE',
    queue: job.queue || 'default',
    tags,
    spec: {
      kind: 'job',
      input,
      output,
      mapper: job.mapper ?? 'cat',
      ...(combiner && { combiner }),
      reducer: job.reducer ?? 'cat',
      ...(hadoop && { hadoop }),
      maps: job.maps ?? null,
      reduces: reducesOf(job),
      parallelism,
      taskAttempts: job.taskAttempts ?? 4,
      taskTimeout: job.taskTimeout ?? null,
      mapFailuresPercent: job.mapFailuresPercent ?? 0,
      reduceFailuresPercent: job.reduceFailuresPercent ?? 0,
    },
    size: { memoryMb: resource.memory, vcores: resource.vCores },
    failureWindow: 0,
    environment: Object.entries(job.environment),
    resources: job.files,
  };
}

/** A job that has `properties`, even none, runs by Hadoop's rules. */
export const jobBody = z
  .preprocess(field.withoutNulls, jobFields)
  .transform((fields, context): { submission: Submission; unused: string[] } => {
    if (!fields.properties) {
      checkPlainJob(fields, context);
      return { submission: submissionOf(fields), unused: [] };
    }
    const { job, rules, unused } = readHadoopJob(fields, context);
    return { submission: submissionOf(job, rules), unused };
  });
