import { z } from 'zod';
import type { Feature } from '../../kit/feature.js';
import { mountedRoutes, mountRoutes, type Route, route } from '../../kit/http/route.js';

/** Describes the declared routes of every feature. */
export const openApiFeature: Feature = {
  routes: (services) => mountRoutes(services, [documentRoute()]),
};

function documentRoute(): Route {
  let document: { openapi: string } | undefined;
  return route({
    id: 'getOpenApi',
    method: 'GET',
    path: '/api/openapi.json',
    tag: 'Service',
    summary: 'Get this document',
    answers: { 200: z.looseObject({ openapi: z.string() }) },
    async handle({ services }) {
      // Made at the first request: every feature is mounted by then, and the start does not load the library.
      document ??= (await import('./document.js')).openApiDocument(mountedRoutes(services));
      return { status: 200, body: document };
    },
  });
}
