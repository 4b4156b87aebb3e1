import { Hono } from 'hono';
import { quote } from '../../base/text.js';
import type { ApiContext, ApiEnv } from '../../kit/http/context.js';
import { readBody, readQuery } from '../../kit/http/input.js';
import { masked } from '../../kit/http/json-answer.js';
import type { JsonAnswer, Route } from '../../kit/http/route.js';
import type { Services } from '../../kit/services.js';

/** Serves declared routes. Secrets are masked in every JSON answer. */
export function mountRoutes(services: Services, routes: readonly Route[]): Hono<ApiEnv> {
  const hono = new Hono<ApiEnv>();
  for (const route of routes) hono.on(route.method, route.path, (c) => respond(route, c, services));
  return hono;
}

/** Of two routes at one address only the first would ever answer. */
export function refuseClashes(routes: readonly Route[]): void {
  for (const [index, { id, method, path }] of routes.entries()) {
    const earlier = routes.slice(0, index);
    if (earlier.some((other) => other.id === id)) throw new Error(`Two routes have the id ${quote(id)}`);
    if (earlier.some((other) => other.method === method && other.path === path))
      throw new Error(`The route ${method} ${path} is declared twice`);
  }
}

async function respond(route: Route, c: ApiContext, services: Services): Promise<Response> {
  const answer = await route.handle({
    c,
    services,
    query: () => route.query && readQuery(c, route.query),
    body: () => route.body && readBody(c, route.body),
  });
  return isResponse(answer) ? answer : masked(answer.body, answer.status, answer.headers);
}

/** Not `instanceof Response`, which would miss the stand-in that `masked` returns. */
function isResponse(answer: JsonAnswer | Response): answer is Response {
  return answer.headers instanceof Headers;
}
