import { z } from 'zod';
import { hasPlaceholders } from '../placeholders.js';
import * as field from './fields.js';
import type { Submission } from './submit.js';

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
  type: field.oneOf(['FILE', 'ARCHIVE']).optional(),
  visibility: field.oneOf(['PUBLIC', 'PRIVATE', 'APPLICATION']).default('APPLICATION'),
  timestamp: field.whole(-1, Number.MAX_SAFE_INTEGER).default(0),
});

const localResources = entries(field.resourceName, localResource)
  .transform((all) =>
    all.map(({ key: name, value: { resource: url, type, visibility, timestamp } }) => ({
      name,
      url,
      ...(type === 'ARCHIVE' && { archive: true }),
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
  placeholders: z.boolean().default(true),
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
    const { command } = launch.commands;
    const texts = [command, ...launch.environment.map(({ value }) => value)];
    const placeholders = body.placeholders && texts.some(hasPlaceholders);
    return {
      id: body['application-id'],
      name: body['application-name'],
      type: body['application-type'],
      queue: body.queue || 'default',
      tags: body['application-tags'].tag,
      spec: { kind: 'command', command, ...(placeholders && { placeholders }) },
      size: { memoryMb: body.resource.memory, vcores: body.resource.vCores },
      maxAttempts: body['max-app-attempts'] > 0 ? body['max-app-attempts'] : undefined,
      failureWindow: Math.max(body['attempt-failures-validity-interval'], 0),
      environment: launch.environment.map(({ key, value }) => [key, value]),
      resources: launch['local-resources'],
    };
  });
