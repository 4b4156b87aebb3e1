import { type ApiContext, type ErrorFormat, masked, Problem } from '../../../kit/index.js';
import { askedVersion, VERSION_HEADER } from './negotiation.js';
import { NEWEST, OLDEST, SINCE } from './versions.js';

/** An answer with Ironic's headers. Without a body it is empty. Every sealed secret in it is masked. */
export function answer(c: ApiContext, status: number, body?: unknown, location?: string): Response {
  const version = askedVersion(c);
  const headers: Record<string, string> = {
    'X-OpenStack-Ironic-API-Minimum-Version': `1.${OLDEST}`,
    'X-OpenStack-Ironic-API-Maximum-Version': `1.${NEWEST}`,
    'Openstack-Request-Id': `req-${c.get('requestId')}`,
  };
  if (version !== undefined) headers[VERSION_HEADER] = `1.${version}`;
  if ((version ?? 0) >= SINCE.requestIdHeader)
    headers['X-OpenStack-Request-Id'] = `req-${c.get('requestId')}`;
  if (location !== undefined) headers.Location = location;
  if (body === undefined) return new Response(null, { status, headers });
  return masked(body, status, headers);
}

/** What Ironic also serves without the `/v1`, at the `bookmark` links of its answers. */
export const BOOKMARKED = [
  'nodes',
  'ports',
  'portgroups',
  'chassis',
  'drivers',
  'volume',
  'conductors',
  'allocations',
  'deploy_templates',
  'shards',
];

/** Ironic's envelope: a JSON document whose one field is another JSON document, as text. */
export const ironicErrors: ErrorFormat = {
  path: new RegExp(`^/(v\\d+|${BOOKMARKED.join('|')})(/|$)`),
  render({ status, message }, c): Response {
    const fault = { faultcode: status < 500 ? 'Client' : 'Server', faultstring: message, debuginfo: null };
    return answer(c, status, { error_message: JSON.stringify(fault) });
  },
};

export function invalid(detail: string): Problem {
  return new Problem(400, 'invalid', detail);
}

export function notFound(detail: string): Problem {
  return new Problem(404, 'not-found', detail);
}

export function conflict(detail: string): Problem {
  return new Problem(409, 'conflict', detail);
}

/** Ironic's own status and words for what a driver cannot do, since clients match on them. */
export function unsupported(driver: string, what: string, status = 400): Problem {
  return new Problem(status, 'unsupported', unsupportedText(driver, what));
}

export function unsupportedText(driver: string, what: string): string {
  return `Driver ${driver} does not support ${what} (disabled or not implemented).`;
}

/** The same, for a part of Ironic that no driver has here. `instead` says why, or what to do. */
export function absent(what: string, instead: string): Problem {
  return new Problem(
    400,
    'unsupported',
    `Statehouse does not support ${what} (disabled or not implemented). ${instead}`,
  );
}

/** For `catch`: what was to be removed is gone already. */
export function ignoreNotFound(error: unknown): undefined {
  if (!(error instanceof Problem) || error.status !== 404) throw error;
  return undefined;
}
