import querystring from 'node:querystring';
import { MASK } from '../base/secrets.js';
import type { OutboundResponse } from './types.js';
import type { Endpoint } from './webhook-endpoint.js';

const QUOTED_CHARACTERS = 300;
/** Masking anything shorter would garble ordinary words. */
const SHORTEST_SECRET = 4;

/** What an endpoint said in place of a 2xx, such as `answered 402: card declined`. It may echo what it was sent. */
export function describeRefusal(
  { status, headers, text, url }: OutboundResponse,
  endpoint: Endpoint,
  /** Secrets that the body or the path held. */
  sent: readonly string[] = [],
): string {
  const mask = (said: string): string =>
    secretsOf(endpoint, sent).reduce((rest, secret) => rest.replaceAll(secret, MASK), said);
  const { location } = headers;
  if (status < 400 && location !== undefined && URL.canParse(location, url)) {
    const { origin, pathname } = new URL(location, url);
    return `answered ${status}, a redirect to ${mask(origin + pathname).slice(0, QUOTED_CHARACTERS)}. Redirects are not followed`;
  }
  const said = mask(text)
    .replace(/[\s\p{Cc}]+/gu, ' ')
    .trim();
  const start =
    said.length > QUOTED_CHARACTERS ? `${said.slice(0, QUOTED_CHARACTERS).replace(/\p{Cs}$/u, '')}…` : said;
  return start === '' ? `answered ${status}` : `answered ${status}: ${start}`;
}

/** In each form that a server is likely to repeat them in, longest first. */
function secretsOf({ url, secret = '', headers = {} }: Endpoint, sent: readonly string[]): string[] {
  const { username, password, search, searchParams } = new URL(url);
  const login = [username, password].map((part) => querystring.unescape(part));
  const values = [
    secret,
    secret.replace(/^whsec_/, ''),
    ...login,
    ...(username || password ? [login.join(':')] : []),
    ...search
      .slice(1)
      .split('&')
      .map((pair) => pair.replace(/^[^=]*=(?=[^=])/, '')),
    ...searchParams.values(),
    ...Object.values(headers).flatMap((value) => [value, value.replace(/^\S+\s+/, '')]),
  ].filter(({ length }) => length >= SHORTEST_SECRET);
  const forms = [...values, ...sent.filter(Boolean)].flatMap((value) => [
    value,
    new URLSearchParams({ value }).toString().slice('value='.length),
    encodeURIComponent(value),
    JSON.stringify(value).slice(1, -1),
    value.replaceAll('/', '\\/'),
    Buffer.from(value).toString('base64').replace(/=+$/, ''),
  ]);
  return [...new Set(forms)].sort((a, b) => b.length - a.length);
}
