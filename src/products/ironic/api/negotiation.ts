import type { MiddlewareHandler } from 'hono';
import type { ApiContext, ApiEnv } from '../../../kit/index.js';
import { Problem, quote } from '../../../kit/index.js';
import { type Gates, NEWEST, OLDEST, ROUTES_SINCE } from './versions.js';

export const VERSION_HEADER = 'X-OpenStack-Ironic-API-Version';

/** The minor version asked for, or undefined if we do not serve it. */
export function askedVersion(c: ApiContext): number | undefined {
  const text = c.req.header(VERSION_HEADER)?.trim();
  if (!text) return OLDEST;
  if (text.toLowerCase() === 'latest') return NEWEST;
  const minor = Number(/^1\.(\d{1,3})$/.exec(text)?.[1]);
  return minor >= OLDEST && minor <= NEWEST ? minor : undefined;
}

export function versionOf(c: ApiContext): number {
  const version = askedVersion(c);
  if (version !== undefined) return version;
  const asked = quote(c.req.header(VERSION_HEADER) ?? '');
  throw new Problem(
    406,
    'unsupported-version',
    `${VERSION_HEADER} is ${asked}. Send "latest", or a version from 1.${OLDEST} to 1.${NEWEST}.`,
  );
}

/** Refuses `what` if the request's version is older than `since`. */
export function requireVersion(c: ApiContext, since: number, what: string, status = 406): void {
  const version = versionOf(c);
  if (version >= since) return;
  const detail = `${what} needs API version 1.${since} or later, and this request uses 1.${version}. Set the ${VERSION_HEADER} header.`;
  throw new Problem(status, 'version-too-old', detail);
}

/** Refuses the first of `names` that the request's version does not have. */
export function requireKnown(c: ApiContext, gates: Gates | undefined, names: Iterable<string>): void {
  for (const name of names)
    if (gates && Object.hasOwn(gates, name)) requireVersion(c, gates[name] ?? OLDEST, quote(name));
}

/** Refuses a version that we do not serve, and a route that the version does not have. */
export const gateRoutes: MiddlewareHandler<ApiEnv> = (c, next) => {
  const version = versionOf(c);
  const method = c.req.method === 'HEAD' ? 'GET' : c.req.method;
  const rest = c.req.path.replace(/^(\/v1)?\//, '');
  const gate = ROUTES_SINCE.find(
    (route) => version < route.since && (route.method ?? method) === method && route.path.test(rest),
  );
  if (gate) requireVersion(c, gate.since, `${method} ${quote(c.req.path)}`, gate.status ?? 404);
  return next();
};
