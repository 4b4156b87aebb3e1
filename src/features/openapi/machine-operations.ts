import { z } from 'zod';
import { machineFileSchema } from '../../definitions/fields.js';
import {
  broadcastQuery,
  broadcastViewSchema,
  migrationBody,
  migrationViewSchema,
  versionViewSchema,
} from '../machines/fleet-schemas.js';
import {
  createBody,
  eventBody,
  graphQuery,
  historyQuery,
  historyViewSchema,
  instanceViewSchema,
  listQuery,
  showQuery,
  versionQuery,
} from '../machines/schemas.js';
import {
  countsSchema,
  definedSchema,
  listOf,
  machineSummarySchema,
  machineViewSchema,
  pageOf,
  requestStatusSchema,
} from './answers.js';
import type { Operation } from './operation.js';

const MACHINE = '/api/machines/{machine}';
const INSTANCE = `${MACHINE}/instances/{id}`;

export const machineOperations: readonly Operation[] = [
  {
    id: 'listMachines',
    route: 'GET /api/machines',
    summary: 'List the machines',
    answers: { 200: listOf(machineSummarySchema) },
  },
  {
    id: 'getMachine',
    route: `GET ${MACHINE}`,
    summary: "Get a machine's definition",
    query: versionQuery,
    answers: { 200: machineViewSchema },
  },
  {
    id: 'defineMachine',
    route: `PUT ${MACHINE}`,
    summary: 'Define a machine, or its next version',
    body: machineFileSchema,
    bodyTypes: ['application/json', 'application/yaml'],
    answers: { 200: definedSchema, 201: definedSchema },
  },
  {
    id: 'deleteMachine',
    route: `DELETE ${MACHINE}`,
    summary: 'Delete a machine that has no instances',
    answers: { 200: machineViewSchema },
  },
  {
    id: 'listVersions',
    route: `GET ${MACHINE}/versions`,
    summary: "List a machine's versions",
    answers: { 200: listOf(versionViewSchema) },
  },
  {
    id: 'getGraph',
    route: `GET ${MACHINE}/graph`,
    summary: "Draw a machine's diagram",
    query: graphQuery,
    answers: { 200: ['image/svg+xml', 'text/vnd.graphviz', 'text/plain'] },
  },
  {
    id: 'getCounts',
    route: `GET ${MACHINE}/counts`,
    summary: 'Count instances by state',
    answers: { 200: countsSchema },
  },
  {
    id: 'migrate',
    route: `POST ${MACHINE}/migrations`,
    summary: 'Move instances to another version',
    body: migrationBody,
    answers: { 200: migrationViewSchema },
  },
];

export const instanceOperations: readonly Operation[] = [
  {
    id: 'createInstance',
    route: `POST ${MACHINE}/instances`,
    summary: 'Start an instance',
    headers: ['Idempotency-Key'],
    body: createBody,
    answers: { 201: instanceViewSchema, 202: requestStatusSchema },
  },
  {
    id: 'listInstances',
    route: `GET ${MACHINE}/instances`,
    summary: 'List instances, oldest first',
    query: listQuery,
    answers: { 200: pageOf(instanceViewSchema) },
  },
  {
    id: 'getInstance',
    route: `GET ${INSTANCE}`,
    summary: 'Get an instance, perhaps once it is in a state',
    query: showQuery,
    answers: { 200: instanceViewSchema },
  },
  {
    id: 'deleteInstance',
    route: `DELETE ${INSTANCE}`,
    summary: 'Delete an instance',
    headers: ['Idempotency-Key', 'If-Match'],
    answers: { 200: instanceViewSchema, 202: requestStatusSchema },
  },
  {
    id: 'sendEvent',
    route: `POST ${INSTANCE}/events`,
    summary: 'Send an event',
    headers: ['Idempotency-Key', 'If-Match', 'Prefer'],
    body: eventBody,
    answers: { 200: instanceViewSchema.extend({ reply: z.unknown().optional() }), 202: requestStatusSchema },
  },
  {
    id: 'sendToMatches',
    route: `POST ${MACHINE}/events`,
    summary: 'Send an event to every match',
    query: broadcastQuery,
    headers: ['Idempotency-Key'],
    body: eventBody,
    answers: { 200: broadcastViewSchema },
  },
  {
    id: 'getRequest',
    route: `GET ${INSTANCE}/requests/{request}`,
    summary: 'Learn what became of a queued request',
    answers: { 200: requestStatusSchema, 202: requestStatusSchema },
  },
  {
    id: 'getHistory',
    route: `GET ${INSTANCE}/history`,
    summary: "Read an instance's history, oldest first",
    query: historyQuery,
    answers: { 200: pageOf(historyViewSchema) },
  },
  {
    id: 'listChildren',
    route: `GET ${INSTANCE}/children`,
    summary: 'List the instances that one has spawned',
    query: historyQuery.pick({ limit: true }),
    answers: { 200: listOf(instanceViewSchema).extend({ more: z.boolean() }) },
  },
];
