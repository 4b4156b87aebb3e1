import { Problem } from '../../base/problem.js';
import { quote } from '../../base/text.js';
import type { ApiContext } from '../../kit/http/context.js';
import {
  type AccessRule,
  bestRole,
  type Grant,
  grantText,
  includesRole,
  mayReach,
  type Principal,
  type Role,
} from '../../kit/roles.js';
import { authenticate, type Credential, type Identity } from './credentials.js';
import type { TokenCheck } from './oidc.js';

const LOCAL_USER: Principal = { name: 'local', role: 'operator', grants: [{ role: 'operator' }] };
const LOOPBACK_HOST = /^(localhost|127(\.\d{1,3}){3}|\[::1\])(:\d+)?$/i;
const BEARER_JWT = /^\s*bearer\s+([\w-]+\.[\w-]+\.[\w-]*)\s*$/i;

export interface Access {
  readonly credentials: readonly Credential[];
  readonly checkToken: TokenCheck | undefined;
  readonly rules: readonly AccessRule[];
}

/** Returns who is asking, or throws a 401 or 403 `Problem`. No credentials and no issuer means local use. */
export async function authorize(c: ApiContext, access: Access): Promise<Principal | undefined> {
  const method = c.req.method === 'HEAD' ? 'GET' : c.req.method;
  if (access.credentials.length === 0 && !access.checkToken) {
    refuseForeignHost(c);
    refuseForeignOrigin(c);
    return LOCAL_USER;
  }
  // A browser attaches remembered Basic credentials to requests that other sites make.
  if (method !== 'GET') refuseForeignOrigin(c);

  const { needs, machine } = demandsOf(access.rules, method, c.req.path);
  if (needs === 'anyone') {
    const identity = await identify(c, access).catch(() => 'Its issuer is away.');
    return typeof identity === 'string' ? undefined : principalOf(identity, identity.grants, machine);
  }
  const identity = await identify(c, access);
  if (typeof identity === 'string') {
    // Offering Basic to a page's own script would open the browser's login box over the page.
    const scheme = c.req.header('x-requested-with') || access.credentials.length === 0 ? 'Bearer' : 'Basic';
    throw new Problem(401, 'unauthorized', identity, {
      headers: { 'WWW-Authenticate': `${scheme} realm="Statehouse"` },
    });
  }
  const principal = principalOf(
    identity,
    identity.grants.filter(({ role }) => includesRole(role, needs)),
    machine,
  );
  if (!principal) throw forbidden(identity, needs, machine);
  return principal;
}

/** The role that a request needs, and the machine that it is about. */
function demandsOf(
  rules: readonly AccessRule[],
  method: string,
  path: string,
): { needs: Role | 'anyone'; machine: string | undefined } {
  let needs: AccessRule['needs'];
  let machine: string | undefined;
  for (const rule of rules) {
    const match = (rule.method ?? method) === method && rule.path.exec(path);
    if (!match) continue;
    needs ??= rule.needs;
    // A path must not pass for the `*` of a rule.
    machine ??= rule.machine ?? match.groups?.machine?.replace('*', '%2A');
  }
  return { needs: needs ?? (method === 'GET' ? 'reader' : 'operator'), machine };
}

/** Gives why, if the request has no valid credentials. */
async function identify(c: ApiContext, { credentials, checkToken }: Access): Promise<Identity | string> {
  const authorization = c.req.header('authorization');
  if (authorization === undefined) return 'Send credentials, as HTTP Basic or a bearer token.';
  const known = authenticate(credentials, authorization);
  const token = BEARER_JWT.exec(authorization)?.[1];
  if (known || !token || !checkToken) return known ?? 'The credentials are wrong.';
  const identity = await checkToken(token);
  return typeof identity === 'string' ? `The token is not accepted. ${identity}` : identity;
}

/** Undefined unless one of the sufficient grants reaches the route's machine. */
function principalOf(
  { name, grants }: Identity,
  sufficient: readonly Grant[],
  machine: string | undefined,
): Principal | undefined {
  const reaching = sufficient.filter(
    (grant) => machine === '*' || (machine === undefined ? !grant.machines : mayReach(grant, machine)),
  );
  if (reaching.length === 0) return undefined;
  const isLimited = sufficient.every(({ machines }) => machines);
  const machines = isLimited ? sufficient.flatMap((grant) => grant.machines ?? []) : undefined;
  return { name, grants, role: bestRole(reaching), machines };
}

function forbidden({ name, grants }: Identity, needs: Role, machine: string | undefined): Problem {
  const held = grants.map(grantText);
  const place = machine === undefined ? ' for the whole service' : ` for the machine ${quote(machine)}`;
  const isLimited = machine !== '*' && grants.some(({ machines }) => machines);
  const has =
    held.length > 0 ? `has the role ${held.join(' and ')}` : "has none of Statehouse's roles in the token";
  return new Problem(
    403,
    'forbidden',
    `This needs the role ${needs}${isLimited ? place : ''}, and ${name} ${has}.`,
  );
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
