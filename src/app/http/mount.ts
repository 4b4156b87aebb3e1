import { Hono } from 'hono';
import { HOSTS_OWN_PATHS } from '../../base/http-function.js';
import { quote } from '../../base/text.js';
import type { ApiContext, ApiEnv } from '../../kit/http/context.js';
import { readBody, readQuery } from '../../kit/http/input.js';
import { masked } from '../../kit/http/json-answer.js';
import type { JsonAnswer, Route } from '../../kit/http/route.js';
import type { Services } from '../../kit/services.js';

/** Marks a handler with the declaration that it serves. */
const DECLARED = Symbol('declared');

/** Serves declared routes. Secrets are masked in every JSON answer. */
export function mountRoutes(services: Services, routes: readonly Route[]): Hono<ApiEnv> {
  const hono = new Hono<ApiEnv>();
  for (const route of routes) {
    const handler = (c: ApiContext): Promise<Response> => respond(route, c, services);
    hono.on(route.method, route.path, Object.assign(handler, { [DECLARED]: route }));
  }
  return hono;
}

/** The first route that matches answers, so one that an earlier route covers would never run. */
export function refuseClashes(app: Hono<ApiEnv>, routes: readonly Route[]): void {
  for (const { method, path } of app.routes)
    if (HOSTS_OWN_PATHS.test(path))
      throw new Error(
        `The route ${method} ${path} would never answer on Azure, which keeps /admin and /runtime for its host`,
      );
  for (const [index, route] of routes.entries()) {
    const { id, method, path } = route;
    if (routes.slice(0, index).some((other) => other.id === id))
      throw new Error(`Two routes have the id ${quote(id)}`);
    if (routes.slice(0, index).some((other) => other.method === method && other.path === path))
      throw new Error(`The route ${method} ${path} is declared twice`);
    const sample = path.replace(/:\w+(\{.*?\}+(?=\/|$))?/g, 'any-value');
    const matches = app.router
      .match(method, sample)[0]
      .flatMap(([[, match]]) => (match.method === method ? match : []));
    const place = matches.findIndex(({ handler }) => Reflect.get(handler, DECLARED) === route);
    if (place > 0)
      throw new Error(
        `The route ${method} ${path} would never answer, since ${matches[0]?.path} comes first`,
      );
  }
}

async function respond(route: Route, c: ApiContext, services: Services): Promise<Response> {
  const answer = await route.handle({
    c,
    services,
    query: () => route.query && readQuery(c, route.query),
    body: () => route.body && readBody(c, route.body),
  });
  if (typeof answer?.status !== 'number')
    throw new Error(`The route ${quote(route.id)} has to return { status, body }, or a Response`);
  return isResponse(answer) ? answer : masked(answer.body, answer.status, answer.headers);
}

/** Not `instanceof Response`, which would miss the stand-in that `masked` returns. */
function isResponse(answer: JsonAnswer | Response): answer is Response {
  return answer.headers instanceof Headers;
}
