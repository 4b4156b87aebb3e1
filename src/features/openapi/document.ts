import { STATUS_CODES } from 'node:http';
import { z } from 'zod';
import {
  type CreateDocumentOptions,
  createDocument,
  type ZodOpenApiContentObject,
  type ZodOpenApiOperationObject,
  type ZodOpenApiPathsObject,
} from 'zod-openapi';
import type { Route } from '../../kit/http/route.js';
import { faultSchema } from '../machines/schemas.js';
import { cloudEventSchema } from '../subscriptions/schemas.js';

/** `:name` in a Hono path, perhaps with a pattern in braces after it. */
const PATH_PARAMETER = /:(\w+)(?:\{.*?\}(?=\/|$))?/g;
const JSON_TYPE = ['application/json'];

const problemSchema = z
  .looseObject({
    type: z.string(),
    title: z.string(),
    status: z.number(),
    detail: z.string(),
    code: z.string(),
    faults: z.array(faultSchema).optional(),
    allowedEvents: z.array(z.string()).optional(),
  })
  .meta({ id: 'Problem' });

const OPTIONS: CreateDocumentOptions = {
  // A feature's schema that JSON Schema cannot express is shown as "anything", and does not fail the document.
  allowEmptySchema: { custom: true, pipe: true, transform: true },
  override({ jsonSchema, io }): void {
    // A later release may add fields to an answer, and generated clients must accept them.
    if (io === 'output' && jsonSchema.additionalProperties === false) delete jsonSchema.additionalProperties;
    // Zod's long pattern only repeats the format.
    if (jsonSchema.format === 'date-time') delete jsonSchema.pattern;
  },
};

/** The OpenAPI 3.1 document for these routes. */
export function openApiDocument(routes: readonly Route[]): ReturnType<typeof createDocument> {
  const paths: ZodOpenApiPathsObject = {};
  for (const route of routes) {
    const path = route.path.replace(PATH_PARAMETER, '{$1}');
    paths[path] = { ...paths[path], [route.method.toLowerCase()]: operationOf(route) };
  }
  return createDocument(
    {
      openapi: '3.1.0',
      info: { title: 'Statehouse', version: '1', description: 'Long-lived state machines.' },
      security: [{ bearer: [] }, { basic: [] }],
      tags: [...new Set(routes.map(({ tag }) => tag))].map((name) => ({ name })),
      paths,
      webhooks: {
        change: {
          post: {
            summary: "A subscription's delivery, signed as Standard Webhooks describes",
            requestBody: { content: contentOf(['application/cloudevents+json'], cloudEventSchema) },
            responses: { '2XX': { description: 'Received' } },
          },
        },
      },
      components: {
        securitySchemes: {
          bearer: { type: 'http', scheme: 'bearer' },
          basic: { type: 'http', scheme: 'basic' },
        },
      },
    },
    OPTIONS,
  );
}

function operationOf(route: Route): ZodOpenApiOperationObject {
  const { id, path, tag, summary, query, headers = {}, body, bodyTypes = JSON_TYPE, answers } = route;
  const pathFields = [...path.matchAll(PATH_PARAMETER)].map(([, name]) => [name, z.string()]);
  const headerFields = Object.entries(headers).map(([name, text]) => [
    name,
    z
      .string()
      .optional()
      .meta({ param: { description: text } }),
  ]);
  const responses = Object.entries(answers).map(([status, answer]) => [
    status,
    {
      description: STATUS_CODES[status],
      content: 'parse' in answer ? contentOf(JSON_TYPE, answer) : contentOf(answer, z.string()),
    },
  ]);
  return {
    operationId: id,
    summary,
    tags: [tag],
    requestParams: {
      path: z.object(Object.fromEntries(pathFields)),
      ...(query && { query }),
      header: z.object(Object.fromEntries(headerFields)),
    },
    // An empty body is read as `{}`, so the body is optional if that passes.
    requestBody: body && { required: !body.safeParse({}).success, content: contentOf(bodyTypes, body) },
    responses: {
      ...Object.fromEntries(responses),
      default: { description: 'A problem', content: contentOf(['application/problem+json'], problemSchema) },
    },
  };
}

function contentOf(mediaTypes: readonly string[], schema: z.ZodType): ZodOpenApiContentObject {
  return Object.fromEntries(mediaTypes.map((type) => [type, { schema }]));
}
