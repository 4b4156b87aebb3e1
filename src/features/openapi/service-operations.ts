import { z } from 'zod';
import { choreBody, choreReportSchema } from '../maintenance/schemas.js';
import type { Operation } from './operation.js';

export const serviceOperations: readonly Operation[] = [
  {
    id: 'getOpenApi',
    route: 'GET /api/openapi.json',
    summary: 'Get this document',
    answers: { 200: z.looseObject({ openapi: z.string() }) },
  },
  {
    id: 'reindex',
    route: 'POST /api/maintenance/reindex',
    summary: 'Write the index again, a page at a time',
    body: choreBody,
    answers: { 200: choreReportSchema },
  },
  {
    id: 'reseal',
    route: 'POST /api/maintenance/reseal',
    summary: 'Seal the secrets with the first key, a page at a time',
    body: choreBody,
    answers: { 200: choreReportSchema },
  },
];
