import { randomBytes } from 'node:crypto';
import { Webhook } from 'standardwebhooks';
import { z } from 'zod';
import type { Fault } from '../base/faults.js';
import { MASK, type Secrets } from '../base/secrets.js';
import type { Outbound, OutboundResponse } from './types.js';
import { aroundValues } from './url-template.js';

const endpointSchema = z.object({
  url: z.string(),
  secret: z.string().optional(),
  headers: z.record(z.string(), z.string()).optional(),
});

/** Where a webhook or a subscription calls. Any part may hold a secret. */
export type Endpoint = z.output<typeof endpointSchema>;

const SECRET = /^(whsec_)?(?=.{32,88}$)([A-Za-z0-9+/]{4})*([A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?$/;
const OWN_HEADERS =
  /^(webhook-.*|host|content-length|transfer-encoding|connection|upgrade|expect|keep-alive)$/i;
const MAX_URL_LENGTH = 4000;

export function newSigningSecret(): string {
  return `whsec_${randomBytes(32).toString('base64')}`;
}

/** No message repeats a value. Without `outbound`, any http or https address passes. */
export function* endpointFaults(
  { url, secret, headers = {} }: Partial<Endpoint>,
  outbound?: Outbound,
): Generator<Fault> {
  const urlFault = url === undefined ? undefined : faultOfUrl(url, outbound);
  if (urlFault) yield { path: ['url'], message: urlFault };
  if (secret !== undefined && !SECRET.test(secret)) {
    const message = 'must be whsec_ and then 24 to 64 bytes in base64; "statehouse secret" prints one';
    yield { path: ['secret'], message };
  }
  for (const [name, value] of Object.entries(headers)) {
    const path = ['headers', name];
    if (!/^[\w!#$%&'*+.^`|~-]+$/.test(name)) yield { path, message: 'is not a header name' };
    else if (OWN_HEADERS.test(name)) yield { path, message: 'is set by Statehouse' };
    else if (!/^[\t\x20-\x7e]*$/.test(value)) yield { path, message: 'must be printable ASCII on one line' };
  }
}

function faultOfUrl(url: string, outbound?: Outbound): string | undefined {
  if (!/^https?:\/\/\S/i.test(url) || !URL.canParse(url)) return 'must be an http or https URL';
  if (url.length > MAX_URL_LENGTH) return `is longer than ${MAX_URL_LENGTH} characters`;
  return outbound?.refusal(url);
}

/** What answers show: no secret, header value, URL credentials or query value. */
export function maskEndpoint({ url, secret, headers = {} }: Endpoint): Endpoint {
  const names = Object.keys(headers);
  return {
    url: maskUrl(url),
    secret: secret === undefined ? undefined : MASK,
    ...(names.length > 0 && { headers: Object.fromEntries(names.map((name) => [name, MASK])) }),
  };
}

function maskUrl(url: string): string {
  return aroundValues(url, (text, standIns) => {
    if (!URL.canParse(text)) return MASK;
    const { protocol, username, password, host, pathname, search } = new URL(text);
    const mask = (value: string): string => {
      const kept = value.match(standIns)?.join('') ?? '';
      return kept && kept === value ? value : MASK + kept;
    };
    // A token that stands alone may end in the `=` of base64, which makes it no name.
    const query = search.replace(
      /([?&](?:[^=&]*=(?=[^=&]))?)([^&]*)/g,
      (_, name, value) => name + mask(value),
    );
    return `${protocol}//${username || password ? `${MASK}@` : ''}${host}${pathname}${query}`;
  });
}

/**
 * Puts back what `maskEndpoint` hid, so that a definition can be read, edited and sent again.
 * A header is kept only for the same origin: otherwise changing the URL would be a way to read it.
 */
export function unmaskEndpoint(
  given: Endpoint,
  earlier: Endpoint | undefined,
  faults: Fault[],
): Partial<Endpoint> {
  const restore = (
    path: string[],
    value: string | undefined,
    kept: string | undefined,
    when: string,
  ): string | undefined => {
    if (!value?.includes(MASK)) return value;
    if (kept === undefined)
      faults.push({ path, message: `is masked, which keeps the stored value only ${when}` });
    return kept;
  };
  const isSameUrl = earlier && given.url === maskUrl(earlier.url);
  const url = isSameUrl ? earlier.url : restore(['url'], given.url, undefined, 'if the URL is unchanged');
  const isSameOrigin =
    earlier && url && URL.canParse(url) && new URL(url).origin === new URL(earlier.url).origin;
  const keptHeaders = new Map(Object.entries((isSameOrigin && earlier.headers) || {}));
  const headers = Object.entries(given.headers ?? {}).map(([name, value]) => [
    name,
    restore(['headers', name], value, keptHeaders.get(name), 'if there is one for the same host') ?? '',
  ]);
  return {
    url,
    secret: restore(['secret'], given.secret, earlier?.secret, 'if there is one, and its key is not lost'),
    headers: Object.fromEntries(headers),
  };
}

export function sealEndpoint(secrets: Secrets, endpoint: Endpoint): string {
  return secrets.seal(JSON.stringify(endpoint));
}

export function openEndpoint(secrets: Secrets, sealed: string): Endpoint {
  return endpointSchema.parse(JSON.parse(secrets.open(sealed)));
}

/** Undefined if its key is gone, which sending the secrets again repairs. */
export function openEndpointIfPossible(secrets: Secrets, sealed: string): Endpoint | undefined {
  try {
    return openEndpoint(secrets, sealed);
  } catch {
    return undefined;
  }
}

export interface Message {
  readonly id: string;
  /** Default POST. */
  readonly method?: string;
  readonly body: string | undefined;
  /** The endpoint's own headers override these. */
  readonly headers: Readonly<Record<string, string>>;
  readonly timeoutMs: number;
  readonly signal: AbortSignal;
  readonly beforeSend?: () => Promise<void>;
}

/** Sends a message. If the endpoint has a secret, it is signed as Standard Webhooks describes. */
export function sendMessage(
  outbound: Outbound,
  { url, secret, headers: own = {} }: Endpoint,
  { id, method = 'POST', body, headers, ...limits }: Message,
): Promise<OutboundResponse> {
  const now = new Date();
  return outbound.request({
    url,
    method,
    body,
    ...limits,
    // A redirect often leads to a sign-in page, whose 200 would count as success.
    maxRedirects: 0,
    headers: {
      'user-agent': 'statehouse',
      ...headers,
      ...Object.fromEntries(Object.entries(own).map(([name, value]) => [name.toLowerCase(), value])),
      ...(secret !== undefined && {
        'webhook-id': id,
        'webhook-timestamp': String(Math.floor(now.getTime() / 1000)),
        'webhook-signature': new Webhook(secret).sign(id, now, body ?? ''),
      }),
    },
  });
}
