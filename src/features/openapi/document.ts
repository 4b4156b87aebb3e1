import { STATUS_CODES } from 'node:http';
import { z } from 'zod';
import { machineFileSchema } from '../../definitions/fields.js';
import { historyViewSchema, instanceViewSchema } from '../machines/schemas.js';
import { changeViewSchema, cloudEventSchema, subscriptionViewSchema } from '../subscriptions/schemas.js';
import { machineViewSchema, problemSchema, requestStatusSchema } from './answers.js';
import { changeOperations } from './change-operations.js';
import { instanceOperations, machineOperations } from './machine-operations.js';
import { HEADERS, type Operation } from './operation.js';
import { serviceOperations } from './service-operations.js';

type Json = Record<string, unknown>;
type Direction = 'input' | 'output';

const BY_TAG: Readonly<Record<string, readonly Operation[]>> = {
  Machines: machineOperations,
  Instances: instanceOperations,
  Changes: changeOperations,
  Service: serviceOperations,
};

/** The schemas that generated clients should have as types of their own. */
const NAMED = new Map<unknown, [name: string, io: Direction]>([
  [machineFileSchema, ['MachineFile', 'input']],
  [machineViewSchema, ['Machine', 'output']],
  [instanceViewSchema, ['Instance', 'output']],
  [historyViewSchema, ['HistoryRow', 'output']],
  [changeViewSchema, ['Change', 'output']],
  [subscriptionViewSchema, ['Subscription', 'output']],
  [requestStatusSchema, ['RequestStatus', 'output']],
  [problemSchema, ['Problem', 'output']],
]);

/** OpenAPI 3.1 for everything under /api. */
export function openApiDocument(): Json {
  const paths: Record<string, Json> = {};
  for (const [tag, operations] of Object.entries(BY_TAG)) {
    for (const operation of operations) {
      const [method = '', path = ''] = operation.route.split(' ');
      paths[path] = { ...paths[path], [method.toLowerCase()]: describe(operation, path, tag) };
    }
  }
  const schemas = [...NAMED].map(([schema, [name, io]]) => [
    name,
    jsonSchema(schema as z.ZodType, io, schema),
  ]);
  return {
    openapi: '3.1.0',
    info: { title: 'Statehouse', version: '1', description: 'Long-lived state machines.' },
    security: [{ bearer: [] }, { basic: [] }],
    tags: Object.keys(BY_TAG).map((name) => ({ name })),
    paths,
    webhooks: {
      change: {
        post: {
          summary: "A subscription's delivery, signed as Standard Webhooks describes",
          requestBody: { content: content(['application/cloudevents+json'], cloudEventSchema, 'output') },
          responses: { '2XX': { description: 'Received' } },
        },
      },
    },
    components: {
      schemas: Object.fromEntries(schemas),
      securitySchemes: {
        bearer: { type: 'http', scheme: 'bearer' },
        basic: { type: 'http', scheme: 'basic' },
      },
    },
  };
}

function describe(operation: Operation, path: string, tag: string): Json {
  const { id, summary, query, headers = [], body, bodyTypes = ['application/json'], answers } = operation;
  const text = { type: 'string' };
  const { properties = {}, required = [] } = query ? jsonSchema(query, 'input') : {};
  const responses = Object.entries(answers).map(([status, answer]) => [
    status,
    {
      description: STATUS_CODES[status],
      content:
        'parse' in answer
          ? content(['application/json'], answer, 'output')
          : content(answer, z.string(), 'output'),
    },
  ]);
  return {
    operationId: id,
    summary,
    tags: [tag],
    parameters: [
      ...[...path.matchAll(/\{(\w+)\}/g)].map(([, name]) => ({
        name,
        in: 'path',
        required: true,
        schema: text,
      })),
      ...Object.entries(properties).map(([name, schema]) => ({
        name,
        in: 'query',
        required: required.includes(name),
        schema,
      })),
      ...headers.map((name) => ({ name, in: 'header', description: HEADERS[name], schema: text })),
    ],
    requestBody: body && {
      required: !body.safeParse({}).success,
      content: content(bodyTypes, body, 'input'),
    },
    responses: {
      ...Object.fromEntries(responses),
      default: {
        description: 'A problem',
        content: content(['application/problem+json'], problemSchema, 'output'),
      },
    },
  };
}

function content(types: readonly string[], schema: z.ZodType, io: Direction): Json {
  return Object.fromEntries(types.map((type) => [type, { schema: jsonSchema(schema, io) }]));
}

/** Named schemas become references, except the one that is being defined. */
function jsonSchema(schema: z.ZodType, io: Direction, defining?: unknown): z.core.JSONSchema.BaseSchema {
  const { $schema: _dialect, ...converted } = z.toJSONSchema(schema, {
    io,
    unrepresentable: 'any',
    override({ zodSchema, jsonSchema: json }): void {
      // Answers may gain fields, and the pattern only repeats the format.
      if (io === 'output' && json.additionalProperties === false) delete json.additionalProperties;
      if (json.format === 'date-time') delete json.pattern;
      const [name] = (zodSchema !== defining && NAMED.get(zodSchema)) || [];
      if (name === undefined) return;
      for (const key of Object.keys(json)) delete json[key];
      json.$ref = `#/components/schemas/${name}`;
    },
  });
  return converted;
}
