import { z } from 'zod';
import { durationText } from '../../../kit/index.js';
import { MAX_MAPS, MAX_PARALLELISM, MAX_REDUCES, MAX_TASK_ATTEMPTS } from '../limits.js';
import * as field from './fields.js';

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

/** A job as it is sent, before its defaults, which depend on whose rules it has. */
export const jobFields = z.strictObject({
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
