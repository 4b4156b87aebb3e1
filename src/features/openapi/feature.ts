import { z } from 'zod';
import type { Feature } from '../../kit/feature.js';
import { route } from '../../kit/http/route.js';

/** Describes its own route and those that the other features declare. */
export function openApiFeature(others: readonly Feature[]): Feature {
  let document: { openapi: string } | undefined;
  const api = [
    route({
      id: 'getOpenApi',
      method: 'GET',
      path: '/api/openapi.json',
      tag: 'Service',
      summary: 'Get this document',
      answers: { 200: z.looseObject({ openapi: z.string() }) },
      async handle() {
        document ??= await describe();
        return { status: 200, body: document };
      },
    }),
  ];
  // The library is loaded at the first request, to keep the start quick.
  const describe = async (): Promise<{ openapi: string }> =>
    (await import('./document.js')).openApiDocument([...others.flatMap((other) => other.api ?? []), ...api]);
  return { api, access: [{ method: 'GET', path: /^\/api\/openapi\.json$/, machine: '*' }] };
}
