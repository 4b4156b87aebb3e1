// Compiled by a test, never run. Each marked line must fail to compile.
import { z } from 'zod';
import { route } from '../../../src/kit/http/route.js';

const declared = {
  id: 'sum',
  method: 'POST',
  path: '/sums',
  tag: 'Sums',
  summary: 'Add numbers',
  body: z.object({ terms: z.array(z.number()) }),
  answers: { 200: z.object({ terms: z.array(z.number()), sign: z.enum(['+', '-']) }) },
} as const;

route({ ...declared, handle: ({ body }) => ({ status: 200, body: { terms: body().terms, sign: '+' } }) });
route({ ...declared, handle: async ({ body }) => ({ status: 200, body: { ...body(), sign: '-' } }) });
// @ts-expect-error The status is not declared.
route({ ...declared, handle: () => ({ status: 201, body: { terms: [1], sign: '+' } }) });
// @ts-expect-error The answer lacks a field.
route({ ...declared, handle: () => ({ status: 200, body: { terms: [1] } }) });
// @ts-expect-error A JSON answer must be checked, so it cannot be a ready-made response.
route({ ...declared, handle: () => Response.json({}) });
// @ts-expect-error The body has no such field.
route({ ...declared, handle: ({ body }) => ({ status: 200, body: { terms: body().items, sign: '+' } }) });
// @ts-expect-error No query is declared.
route({ ...declared, handle: ({ query }) => ({ status: 200, body: { terms: query().terms, sign: '+' } }) });
