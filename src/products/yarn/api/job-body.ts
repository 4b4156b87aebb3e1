import { z } from 'zod';
import type { Rules } from '../streaming/rules.js';
import { withoutNulls } from './fields.js';
import { readHadoopJob } from './hadoop-job.js';
import { type JobFields, jobFields } from './job-fields.js';
import type { Submission } from './submit.js';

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
  .preprocess(withoutNulls, jobFields)
  .transform((fields, context): { submission: Submission; unused: string[] } => {
    if (!fields.properties) {
      checkPlainJob(fields, context);
      return { submission: submissionOf(fields), unused: [] };
    }
    const { job, rules, unused } = readHadoopJob(fields, context);
    return { submission: submissionOf(job, rules), unused };
  });
