import sdk, { type HttpRequestInit, type HttpResponseInit } from '@azure/functions';
import type { FunctionApp } from './function-app.js';
import {
  type HttpAnswer,
  type HttpCall,
  type HttpHandler,
  httpTriggerName,
  NO_BYTES,
} from './http-trigger.js';

/**
 * As `httpHandler`, but without the web streams through which the SDK passes each body. Building
 * those takes longer than answering a simple request.
 */
export function directHttpHandler(app: FunctionApp): HttpHandler {
  const name = httpTriggerName(app);
  return async (call) => {
    const request = new sdk.HttpRequest({ nativeRequest: new BufferedRequest(call) } as HttpRequestInit);
    Object.assign(request, { hungUp: call.hungUp });
    return toAnswer(((await app.call(name, request)) ?? { status: 204 }) as HttpResponseInit);
  };
}

/** What the SDK's request reads from a `Request`. A real one is built only for the rarer ways to read a body. */
class BufferedRequest {
  readonly url: string;
  readonly method: string;
  readonly headers: Headers;
  readonly #bytes: Uint8Array | undefined;
  #real: Request | undefined;

  constructor({ url, method, headers, body }: HttpCall) {
    this.url = new URL(url).href;
    this.method = method;
    this.headers = new Headers();
    for (const name in headers) this.headers.append(name, headers[name] as string);
    this.#bytes = body;
  }

  async arrayBuffer(): Promise<ArrayBufferLike> {
    return new Uint8Array(this.#bytes ?? NO_BYTES).buffer;
  }

  get body(): Request['body'] {
    return this.#bytes ? this.#request().body : null;
  }

  get bodyUsed(): boolean {
    return this.#real?.bodyUsed ?? false;
  }

  text(): Promise<string> {
    return this.#request().text();
  }

  json(): Promise<unknown> {
    return this.#request().json();
  }

  #request(): Request {
    this.#real ??= new Request(this.url, { method: this.method, headers: this.headers, body: this.#bytes });
    return this.#real;
  }
}

async function toAnswer(result: HttpResponseInit): Promise<HttpAnswer> {
  const plain = result.constructor === Object && result.jsonBody === undefined && plainAnswer(result);
  if (plain) return plain;
  const response = result instanceof sdk.HttpResponse ? result : new sdk.HttpResponse(result);
  const body = new Uint8Array(await response.arrayBuffer());
  return { status: response.status, headers: Object.fromEntries(response.headers), body };
}

/** Converts a response of plain headers and bytes or text. Undefined for any other, which needs the SDK. */
function plainAnswer({
  status = 200,
  headers = {},
  body = NO_BYTES,
}: HttpResponseInit): HttpAnswer | undefined {
  if (headers.constructor !== Object) return undefined;
  const named: Record<string, string> = {};
  for (const [name, value] of Object.entries(headers)) named[name.toLowerCase()] = value;
  if (body instanceof ArrayBuffer) return { status, headers: named, body: new Uint8Array(body) };
  if (body instanceof ReadableStream && named['content-length'])
    return { status, headers: named, body: NO_BYTES, stream: body };
  if (body instanceof Uint8Array) return { status, headers: named, body };
  if (typeof body === 'string' && named['content-type'])
    return { status, headers: named, body: Buffer.from(body) };
  return undefined;
}
