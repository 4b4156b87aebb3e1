import { randomUUID } from 'node:crypto';
import { Hono } from 'hono';
import { routePath } from 'hono/route';
import { MAX_BODY_BYTES } from '../../base/limits.js';
import { Problem } from '../../base/problem.js';
import { quote } from '../../base/text.js';
import { type ApiContext, type ApiEnv, loggedPath } from '../../kit/http/context.js';
import { type ErrorFormat, renderError } from '../../kit/http/errors.js';
import type { AccessRule } from '../../kit/roles.js';
import type { Runtime, Tracer } from '../../runtime/runtime.js';
import { type Access, authorize } from './authorize.js';

export interface HttpParts {
  readonly routes: readonly Hono<ApiEnv>[];
  readonly access: Access;
  readonly errorFormats: readonly ErrorFormat[];
}

/** The only writes that a hold lets through. */
const BACKUP_PATHS = /^\/api\/backup\//;

const HEALTH: AccessRule = { method: 'GET', path: /^\/health$/, needs: 'anyone' };

/** Puts every route behind the same authentication, limits and error handling. */
export function createHttpApp(
  { store, holds, log, telemetry, tracer }: Runtime,
  parts: HttpParts,
): Hono<ApiEnv> {
  const app = new Hono<ApiEnv>({ strict: false });
  const access = { ...parts.access, rules: [HEALTH, ...parts.access.rules] };

  if (tracer) app.use((c, next) => traced(tracer, c, next));
  app.use(async (c, next) => {
    const began = performance.now();
    const requestId = /^[\w.-]{1,64}$/.exec(c.req.header('x-request-id') ?? '')?.[0] ?? randomUUID();
    c.set('requestId', requestId);
    await next();
    const { method } = c.req;
    const { status, headers } = c.res;
    headers.set('X-Request-Id', requestId);
    headers.set('X-Content-Type-Options', 'nosniff');
    const ms = performance.now() - began;
    telemetry.emit('http', { method, status, ms });
    log.debug('Request', {
      requestId,
      method,
      path: loggedPath(c),
      status,
      ms: Math.round(ms),
      by: c.get('principal')?.name,
    });
  });
  app.use(async (c, next) => {
    c.set('principal', await authorize(c, access));
    refuseIfTooLarge(Number(c.req.header('content-length')));
    if (c.env.receive && !BACKUP_PATHS.test(c.req.path)) await holds.refuseIfHeld();
    if (c.env.receive) c.env.body = new Uint8Array(await c.env.receive());
    refuseIfTooLarge(c.env.body.length);
    return next();
  });

  app.get('/health', async (c) => {
    await store.ping();
    return c.json({ status: 'ready' });
  });
  for (const routes of parts.routes) app.route('/', routes);

  app.onError((error, c) => renderError(error, c, parts.errorFormats, log));
  app.notFound((c) => renderError(noRoute(app, c), c, parts.errorFormats, log));
  return app;
}

/** A read leads to nothing, and a dashboard or a probe makes one every second. So it only joins a trace. */
async function traced(tracer: Tracer, c: ApiContext, next: () => Promise<void>): Promise<void> {
  const { method } = c.req;
  const parent = c.req.header('traceparent');
  const span =
    parent === undefined && (method === 'GET' || method === 'HEAD')
      ? undefined
      : tracer.start('server', parent);
  c.set('traceparent', span?.traceparent);
  await next();
  // The route and not the path, which may hold a key.
  const route = routePath(c);
  const { status } = c.res;
  span?.end(
    `${method} ${route}`,
    { 'http.request.method': method, 'http.route': route, 'http.response.status_code': status },
    status >= 500,
  );
}

function refuseIfTooLarge(bytes: number): void {
  if (bytes > MAX_BODY_BYTES)
    throw new Problem(413, 'too-large', `The body is over the limit of ${MAX_BODY_BYTES} bytes.`);
}

function noRoute(app: Hono<ApiEnv>, c: ApiContext): Problem {
  const { method, path } = c.req;
  const allowed = ['GET', 'POST', 'PUT', 'PATCH', 'DELETE'].filter(
    (other) =>
      other !== method &&
      app.router
        .match(other, path)[0]
        .some(([[, route]]) => route.method === other && !route.path.endsWith('*')),
  );
  if (allowed.length === 0) return new Problem(404, 'no-route', `There is nothing at ${quote(path)}.`);
  const headers = { Allow: allowed.join(', ') };
  return new Problem(405, 'method-not-allowed', `${quote(path)} takes ${headers.Allow}, not ${method}.`, {
    headers,
  });
}
