import { type FunctionApp, functionsOf } from './loader.js';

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
  body: Uint8Array;
  /** In place of `body`, for an answer that is too large to hold. `headers` give its length. */
  stream?: AsyncIterable<Uint8Array>;
}

export type HttpHandler = (call: HttpCall) => Promise<HttpAnswer>;

export const NO_BYTES = new Uint8Array();

/**
 * The app's HTTP trigger as a plain function, which needs no socket. Requests and answers are
 * converted by the SDK, as on Azure.
 */
export function httpHandler(app: FunctionApp): HttpHandler {
  const name = httpTriggerName(app);
  return async ({ method, url, headers, body }) => {
    const result = await app.invoke(name, { http: { method, url, headers, body: body && { bytes: body } } });
    return {
      status: Number(result?.http?.statusCode ?? 204),
      headers: result?.http?.headers ?? {},
      body: result?.http?.body?.bytes ?? NO_BYTES,
    };
  };
}

export function httpTriggerName(app: FunctionApp): string {
  const triggers = functionsOf(app, 'httpTrigger');
  const [only] = triggers;
  if (only && triggers.length === 1 && /^\{\*\w+\}$/.test(only.trigger.route ?? '')) return only.name;
  const found = triggers.map(({ name }) => `"${name}"`).join(', ') || 'none';
  throw new Error(
    `The embedded host needs exactly one HTTP trigger, with the route {*path}. Found: ${found}.`,
  );
}
