import { STATUS_CODES } from 'node:http';
import { serialize } from 'hono/utils/cookie';
import { type FunctionApp, functionsOf } from './function-app.js';
import type { CookieData } from './worker-protocol.js';

export interface HttpCall {
  method: string;
  url: string;
  /** With lower-case names. */
  headers: Record<string, string>;
  body?: Uint8Array;
  /** Aborts when the client has gone. It is made only for the few requests that wait. */
  hungUp?(): AbortSignal;
}

export interface HttpAnswer {
  status: number;
  headers: Record<string, string>;
  cookies?: string[];
  body: Uint8Array;
  /** In place of `body`, for an answer that is too large to hold. `headers` give its length. */
  stream?: AsyncIterable<Uint8Array>;
}

export type HttpHandler = (call: HttpCall) => Promise<HttpAnswer>;

export const NO_BYTES = new Uint8Array();

const SAME_SITE = { lax: 'Lax', strict: 'Strict', explicitNone: 'None', none: undefined } as const;

/** The app's catch-all HTTP trigger as a plain function, which needs no socket. */
export function httpHandler(app: FunctionApp): HttpHandler {
  const name = httpTriggerName(app);
  return (call) => invokeHttp(app, name, call);
}

/** The request and the answer are converted by the SDK, as on Azure. */
export async function invokeHttp(
  app: FunctionApp,
  name: string,
  { method, url, headers, body }: HttpCall,
  params?: Record<string, string>,
): Promise<HttpAnswer> {
  const result = await app.invoke(name, {
    http: { method, url, headers, params, body: body && { bytes: body } },
  });
  return {
    status: Number(result?.http?.statusCode ?? 204),
    headers: result?.http?.headers ?? {},
    cookies: result?.http?.cookies?.map(cookieText),
    body: result?.http?.body?.bytes ?? NO_BYTES,
  };
}

function cookieText({
  name,
  value,
  domain,
  path,
  expires,
  maxAge,
  secure,
  httpOnly,
  sameSite = 'none',
}: CookieData): string {
  return serialize(name, value, {
    domain: domain?.value ?? undefined,
    path: path?.value ?? undefined,
    expires: expires?.value ? new Date(expires.value.seconds * 1000) : undefined,
    maxAge: maxAge?.value ?? undefined,
    secure: secure?.value ?? undefined,
    httpOnly: httpOnly?.value ?? undefined,
    sameSite: SAME_SITE[sameSite],
  });
}

export function httpTriggerName(app: FunctionApp): string {
  const catchAlls = functionsOf(app, 'httpTrigger').filter(({ trigger }) =>
    /^\{\*+\w+\}$/.test(trigger.route ?? ''),
  );
  const [only] = catchAlls;
  if (only && catchAlls.length === 1) return only.name;
  const found = catchAlls.map(({ name }) => `"${name}"`).join(', ') || 'none';
  throw new Error(
    `The embedded host needs exactly one HTTP trigger with the route {*path}, which is Statehouse's. Found: ${found}.`,
  );
}

export function problem(status: number, detail: string): HttpAnswer {
  return {
    status,
    headers: { 'content-type': 'application/problem+json', ...(status === 503 && { 'retry-after': '1' }) },
    body: Buffer.from(JSON.stringify({ type: 'about:blank', title: STATUS_CODES[status], status, detail })),
  };
}
