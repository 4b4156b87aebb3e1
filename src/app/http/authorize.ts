import { Problem } from '../../base/problem.js';
import type { ApiContext } from '../../kit/http/context.js';
import type { AccessRule, Principal } from '../../kit/roles.js';
import { authenticate, type Credential } from './credentials.js';

const LOCAL_USER: Principal = { name: 'local', role: 'operator' };
const LOOPBACK_HOST = /^(localhost|127(\.\d{1,3}){3}|\[::1\])(:\d+)?$/i;

/** Returns who is asking, or throws a 401 or 403 `Problem`. No credentials means local use. */
export function authorize(
  c: ApiContext,
  credentials: readonly Credential[],
  rules: readonly AccessRule[],
): Principal | undefined {
  const method = c.req.method === 'HEAD' ? 'GET' : c.req.method;
  if (credentials.length === 0) {
    refuseForeignHost(c);
    refuseForeignOrigin(c);
    return LOCAL_USER;
  }
  // A browser attaches remembered Basic credentials to requests that other sites make.
  if (method !== 'GET') refuseForeignOrigin(c);

  const rule = rules.find(
    (candidate) => (candidate.method ?? method) === method && candidate.path.test(c.req.path),
  );
  const needs = rule?.needs ?? (method === 'GET' ? 'reader' : 'operator');
  const authorization = c.req.header('authorization');
  const principal = authorization === undefined ? undefined : authenticate(credentials, authorization);
  if (needs === 'anyone' || principal?.role === 'operator' || principal?.role === needs) return principal;
  if (principal)
    throw new Problem(
      403,
      'forbidden',
      `This needs the role ${needs}, and ${principal.name} has the role ${principal.role}.`,
    );

  const detail =
    authorization === undefined
      ? 'Send credentials, as HTTP Basic or a bearer token.'
      : 'The credentials are wrong.';
  // Offering Basic to a page's own script would open the browser's login box over the page.
  const scheme = c.req.header('x-requested-with') ? 'Bearer' : 'Basic';
  throw new Problem(401, 'unauthorized', detail, {
    headers: { 'WWW-Authenticate': `${scheme} realm="Statehouse"` },
  });
}

/** Stops a web page from reaching the service by pointing its own name at loopback. */
function refuseForeignHost(c: ApiContext): void {
  if (LOOPBACK_HOST.test(c.req.header('host') ?? '')) return;
  const detail =
    'Without STATEHOUSE_CREDENTIALS the service answers only when the Host header is localhost or a loopback address.';
  throw new Problem(403, 'foreign-host', detail);
}

function refuseForeignOrigin(c: ApiContext): void {
  const origin = c.req.header('origin');
  if (origin === undefined) return;
  const host = URL.canParse(origin) ? new URL(origin).host : undefined;
  if (host !== undefined && host === c.req.header('host')?.toLowerCase()) return;
  // Behind a proxy that rewrites Host, the browser's own word is all there is. Pages cannot forge it.
  if (c.req.header('sec-fetch-site') === 'same-origin') return;
  throw new Problem(
    403,
    'foreign-origin',
    'The Origin header names another site. Requests from other sites are refused.',
  );
}
