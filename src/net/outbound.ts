import { unescape as decodeLeniently } from 'node:querystring';
import { type AddressRule, type AddressRuleOptions, createAddressRule } from './address-rule.js';
import { OutboundError } from './errors.js';
import { checkLiteral, type Exchange, exchange } from './exchange.js';
import type { Outbound, OutboundRequest, OutboundResponse } from './types.js';

const REDIRECTS = new Set([301, 302, 303, 307, 308]);

/** Throws if the allow-list cannot be read. */
export function createOutbound(options: AddressRuleOptions): Outbound {
  const rule = createAddressRule(options);
  return {
    request: (request) => send(request, rule),
    refusal(url): string | undefined {
      try {
        checkLiteral(parseUrl(url), rule);
        return undefined;
      } catch (error) {
        return (error as OutboundError).message;
      }
    },
  };
}

async function send(request: OutboundRequest, rule: AddressRule): Promise<OutboundResponse> {
  const { timeoutMs = 30_000, maxRedirects = 5 } = request;
  const url = parseUrl(request.url);
  const stop = new AbortController();
  const forwardAbort = (): void => stop.abort();
  const timer = setTimeout(forwardAbort, timeoutMs);
  request.signal?.addEventListener('abort', forwardAbort);

  let hop: Exchange = {
    url,
    method: (request.method ?? 'GET').toUpperCase(),
    headers: { ...basicFromUrl(url), ...lowerCased(request.headers ?? {}) },
    body: request.body,
    tls: request.tls ?? {},
    maxBytes: request.maxBytes ?? 1024 * 1024,
    signal: stop.signal,
    receive: request.receive,
  };
  const fail = (error: unknown): never => {
    request.signal?.throwIfAborted();
    if (!stop.signal.aborted) throw error;
    throw new OutboundError('timeout', `${hop.url.origin} did not answer within ${timeoutMs / 1000} s`);
  };

  try {
    for (let followed = 0; ; followed++) {
      checkLiteral(hop.url, rule);
      await request.beforeSend?.();
      request.signal?.throwIfAborted();
      const response = await exchange(hop, rule).catch(fail);
      const { location } = response.headers;
      if (!REDIRECTS.has(response.status) || !location || maxRedirects === 0) return response;
      if (followed === maxRedirects) {
        throw new OutboundError('redirect', `${url.origin} redirected more than ${maxRedirects} times`);
      }
      hop = redirected(hop, response.status, location);
    }
  } finally {
    clearTimeout(timer);
    request.signal?.removeEventListener('abort', forwardAbort);
  }
}

/** Keeps the method and body: a POST that turned into a GET would look like success and do nothing. */
function redirected(from: Exchange, status: number, location: string): Exchange {
  const refuse = (where: string): OutboundError =>
    new OutboundError('redirect', `${from.url.origin} redirected to ${where}, which is not followed`);
  if (!URL.canParse(location, from.url.href)) throw refuse('an invalid address');
  const url = new URL(location, from.url);
  if (url.hostname !== from.url.hostname) throw refuse(`another host (${url.hostname})`);
  if (url.protocol !== 'https:' && url.protocol !== from.url.protocol) throw refuse(`${url.protocol}//`);
  if (status !== 303) return { ...from, url };
  // 303 says that the request was carried out, so sending it again would do it twice.
  const headers = Object.entries(from.headers).filter(([name]) => !name.startsWith('content-'));
  return { ...from, url, method: 'GET', body: undefined, headers: Object.fromEntries(headers) };
}

function parseUrl(input: string | URL): URL {
  const url = URL.canParse(String(input)) ? new URL(input) : undefined;
  if (url?.protocol === 'http:' || url?.protocol === 'https:') return url;
  throw new OutboundError('bad-request', 'the address is not an http:// or https:// URL');
}

function basicFromUrl({ username, password }: URL): Record<string, string> {
  if (!username && !password) return {};
  return { authorization: basicAuthorization(decodeLeniently(username), decodeLeniently(password)) };
}

export function basicAuthorization(username: string, password: string): string {
  return `Basic ${Buffer.from(`${username}:${password}`).toString('base64')}`;
}

function lowerCased(headers: Record<string, string>): Record<string, string> {
  return Object.fromEntries(Object.entries(headers).map(([name, value]) => [name.toLowerCase(), value]));
}
