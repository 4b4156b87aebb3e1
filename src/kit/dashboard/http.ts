import { authorization, credentialsRefused } from './credentials.js';
import { noteServerTime } from './time.js';

/** A request that was not answered in this long is given up, so that the page goes on refreshing. */
const PATIENCE_MS = 60_000;

export class ApiError extends Error {
  constructor(
    /** 0 if there was no answer. */
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

/** The service was away or busy, so nobody knows whether a write has arrived. */
export function isOutage(error: unknown): boolean {
  return error instanceof ApiError && (error.status === 0 || error.status >= 500);
}

export interface RequestOptions {
  readonly body?: unknown;
  readonly headers?: Readonly<Record<string, string>>;
}

/** Throws an `ApiError` in the service's own words. */
export async function request(
  method: string,
  path: string,
  { body, headers }: RequestOptions = {},
): Promise<Response> {
  const sent = authorization();
  const response = await fetch(path, {
    method,
    body: body === undefined ? undefined : JSON.stringify(body),
    headers: {
      // An API with an error format of its own then answers with a problem document too.
      Accept: 'application/json, application/problem+json',
      // Without it, a 401 opens the browser's own login box.
      'X-Requested-With': 'dashboard',
      ...(sent !== null && { Authorization: sent }),
      ...(body !== undefined && { 'Content-Type': 'application/json' }),
      ...headers,
    },
    cache: 'no-store',
    signal: AbortSignal.timeout(PATIENCE_MS),
  }).catch(() => {
    const doubt = method === 'GET' ? '' : ' The request may still have arrived: look before you repeat it.';
    throw new ApiError(0, `The service did not answer.${doubt}`);
  });
  noteServerTime(response.headers.get('date'));
  if (response.ok) return response;
  if (response.status === 401 && sent === authorization()) credentialsRefused();
  throw new ApiError(response.status, await causeOf(response));
}

export async function get<Answer>(
  path: string,
  query: Record<string, string | number | undefined> = {},
): Promise<Answer> {
  return (await request('GET', path + queryString(query))).json();
}

export function queryString(query: Record<string, string | number | undefined>): string {
  const pairs = Object.entries(query).flatMap(([name, value]) => (value ? [[name, String(value)]] : []));
  return pairs.length > 0 ? `?${new URLSearchParams(pairs)}` : '';
}

async function causeOf(response: Response): Promise<string> {
  const fallback = `The service answered ${response.status}.`;
  try {
    return (await response.json()).detail ?? fallback;
  } catch {
    return fallback;
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
