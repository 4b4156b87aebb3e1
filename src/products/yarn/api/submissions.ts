import { z } from 'zod';
import { durationText } from '../../../kit/index.js';
import { MAX_MAPS, MAX_PARALLELISM, MAX_REDUCES } from '../limits.js';
import type { AppData } from '../machines/rm-app-actions.js';
import type { PrivateSpec } from '../spec.js';
import type { Size } from '../work.js';
import * as field from './fields.js';

/** An application or a job, as either route understands it. */
export interface Submission extends Pick<AppData, 'name' | 'type' | 'queue' | 'tags' | 'spec'>, PrivateSpec {
  readonly id: string | undefined;
  readonly size: Size;
  readonly maxAttempts?: number;
  readonly failureWindow: number;
}

const entries = <Value extends z.ZodType>(
  key: z.ZodType<string>,
  value: Value,
): z.ZodType<{ key: string; value: z.output<Value> }[]> =>
  z
    .strictObject({ entry: field.oneOrMany(z.object({ key, value })) })
    .prefault({} as { entry: unknown })
    .transform(({ entry }) => entry as { key: string; value: z.output<Value> }[]);

const localResource = z.object({
  resource: field.resourceUrl,
  type: field.oneOf(['FILE']).optional(),
  visibility: field.oneOf(['PUBLIC', 'PRIVATE', 'APPLICATION']).default('APPLICATION'),
  timestamp: field.whole(-1, Number.MAX_SAFE_INTEGER).default(0),
});

const localResources = entries(field.resourceName, localResource)
  .transform((all) =>
    all.map(({ key: name, value: { resource: url, visibility, timestamp } }) => ({
      name,
      url,
      ...(visibility !== 'APPLICATION' && timestamp > 0 && { version: String(timestamp) }),
    })),
  )
  .superRefine(field.checkResources);

/** Hadoop's submission context. */
const submissionContext = z.object({
  'application-id': field.applicationId.optional(),
  'application-name': field.label.default('N/A'),
  'application-type': field.label.default('YARN'),
  'application-tags': z.object({ tag: field.tags }).default({ tag: [] }),
  queue: field.label.default('default'),
  'unmanaged-AM': z.literal([false, 'false'], 'must be false: an application is one command').optional(),
  'max-app-attempts': field.whole(-1, 2 ** 31).default(0),
  'attempt-failures-validity-interval': field.whole(-1, Number.MAX_SAFE_INTEGER).default(0),
  resource: field.size,
  'am-container-spec': z.object({
    commands: z.object({
      command: z.preprocess((words) => (Array.isArray(words) ? words.join(' ') : words), field.command),
    }),
    environment: entries(field.variableName, field.variableValue),
    'local-resources': localResources,
    'application-acls': z
      .object({ entry: z.array(z.unknown()).max(0, 'cannot be enforced: access goes by role').optional() })
      .optional(),
  }),
});

/** The fields of a submission that have no meaning here, such as `priority`. Hadoop's clients send them unasked. */
export function unusedFields(body: unknown): string[] {
  const { shape } = submissionContext;
  const unused = (given: unknown, known: object): string[] =>
    Object.entries(Object(given)).flatMap(([name, value]) => (value === null || name in known ? [] : name));
  return [
    ...unused(body, shape),
    ...unused(Object(body)['am-container-spec'], shape['am-container-spec'].shape),
  ];
}

export const applicationBody = z
  .preprocess(field.withoutNulls, submissionContext)
  .transform((body): Submission => {
    const launch = body['am-container-spec'];
    return {
      id: body['application-id'],
      name: body['application-name'],
      type: body['application-type'],
      queue: body.queue || 'default',
      tags: body['application-tags'].tag,
      spec: { kind: 'command', command: launch.commands.command.replaceAll('<LOG_DIR>', '"$LOG_DIRS"') },
      size: { memoryMb: body.resource.memory, vcores: body.resource.vCores },
      maxAttempts: body['max-app-attempts'] > 0 ? body['max-app-attempts'] : undefined,
      failureWindow: Math.max(body['attempt-failures-validity-interval'], 0),
      environment: launch.environment.map(({ key, value }) => [key, value]),
      resources: launch['local-resources'],
    };
  });

const file = z.strictObject({
  name: field.resourceName,
  url: field.resourceUrl,
  version: field.label.optional(),
});

const variables = z.record(field.variableName, field.variableValue, {
  error: (issue) => (issue.code === 'invalid_key' ? issue.issues[0]?.message : undefined),
});

export const jobBody = z
  .preprocess(
    field.withoutNulls,
    z.strictObject({
      id: field.applicationId.optional(),
      name: field.label.default('streaming job'),
      queue: field.label.default('default'),
      tags: field.tags,
      input: field.oneOrMany(field.path).pipe(z.array(z.string()).min(1, 'must name a file or a folder')),
      output: field.path,
      mapper: field.command,
      reducer: field.command.optional(),
      maps: field.whole(1, MAX_MAPS).optional(),
      reduces: field.whole(0, MAX_REDUCES).optional(),
      resource: field.size,
      files: z.array(file).default([]).superRefine(field.checkResources),
      environment: variables.default({}),
      parallelism: field.whole(1, MAX_PARALLELISM).default(50),
      taskAttempts: field.whole(1, 100).default(4),
      taskTimeout: durationText.optional(),
      mapFailuresPercent: field.whole(0, 100).default(0),
      reduceFailuresPercent: field.whole(0, 100).default(0),
    }),
  )
  .refine(({ reducer, reduces }) => reducer === undefined || reduces !== 0, {
    path: ['reducer'],
    error: 'would never run, since reduces is 0',
  })
  .transform(({ id, name, queue, tags, resource, files, environment, ...job }): Submission => {
    const { reducer, maps = null, taskTimeout = null, reduces = reducer === undefined ? 0 : 1 } = job;
    return {
      id,
      name,
      type: 'MAPREDUCE',
      queue: queue || 'default',
      tags,
      spec: { ...job, kind: 'job', reducer: reducer ?? 'cat', maps, reduces, taskTimeout },
      size: { memoryMb: resource.memory, vcores: resource.vCores },
      failureWindow: 0,
      environment: Object.entries(environment),
      resources: files,
    };
  });
