import { Hono } from 'hono';
import type { Feature } from '../../kit/feature.js';
import type { ApiEnv } from '../../kit/http/context.js';
import { masked } from '../../kit/http/json-answer.js';

export const openApiFeature: Feature = {
  routes: () =>
    new Hono<ApiEnv>().get('/api/openapi.json', async () =>
      masked((await import('./document.js')).openApiDocument()),
    ),
};
