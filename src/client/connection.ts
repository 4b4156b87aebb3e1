import { setTimeout as sleep } from 'node:timers/promises';
import { backoff } from '../base/backoff.js';
import { storageFault } from '../base/json.js';
import {
  ApiError,
  ArgumentError,
  ConnectionError,
  errorFromAnswer,
  isTemporary,
  parseJson,
} from './errors.js';

const DEFAULT_URL = 'http://127.0.0.1:7071';
/** Longer than the service holds any request. */
const REQUEST_TIMEOUT_MS = 240_000;

export interface ConnectionOptions {
  readonly url: string;
  readonly token?: string;
  readonly user?: string;
  readonly password?: string;
  /** How often the typed client repeats a request while the service is away or busy. Default 3, about 2 s. */
  readonly retries?: number;
}

export interface CallOptions {
  /** Text and bytes are sent as they are, anything else as JSON. */
  readonly body?: unknown;
  /** Undefined values are left out. */
  readonly query?: Readonly<Record<string, string | number | boolean | undefined>>;
  readonly headers?: Readonly<Record<string, string | undefined>>;
  /** Aborting rejects with the signal's own reason. */
  readonly signal?: AbortSignal;
  readonly timeoutMs?: number;
  /** Further tries, with backoff, while the service is unreachable or busy. Only for what is safe to repeat. */
  readonly retries?: number;
}

export interface HttpAnswer {
  readonly status: number;
  readonly headers: Headers;
  readonly text: string;
  /** The parsed text, if it is JSON. */
  readonly body: unknown;
}

/** Makes authenticated requests to one service. */
export class Connection {
  readonly url: string;
  readonly retries: number;
  readonly #authorization: string | undefined;

  constructor(options: ConnectionOptions) {
    const url = parseUrl(options.url);
    const token = options.token?.trim();
    const { user = decoded(url.username), password = decoded(url.password) } = options;
    if (token && !/^[\x20-\x7e]+$/.test(token))
      throw new ArgumentError(
        'A token holds only printable ASCII. Give other secrets as a user and a password.',
      );
    this.url = `${url.origin}${url.pathname.replace(/\/+$/, '')}`;
    this.retries = options.retries ?? 3;
    this.#authorization = token
      ? `Bearer ${token}`
      : user && `Basic ${Buffer.from(`${user}:${password ?? ''}`).toString('base64')}`;
  }

  get hasCredential(): boolean {
    return Boolean(this.#authorization);
  }

  /** The JSON of a successful answer. Throws an `ApiError` or a `ConnectionError`. */
  async request<Body = unknown>(method: string, path: string, options: CallOptions = {}): Promise<Body> {
    const { text, body } = await this.call(method, path, options);
    if (body === undefined && text !== '')
      throw new ConnectionError(`${this.url} did not answer with JSON. Is it Statehouse's address?`);
    return body as Body;
  }

  /** As `request`, but gives the whole answer. */
  async call(method: string, path: string, options: CallOptions = {}): Promise<HttpAnswer> {
    for (let tries = 0; ; tries++) {
      try {
        const answer = await this.exchange(method, path, options);
        if (answer.status < 300) return answer;
        throw this.explain(answer);
      } catch (error) {
        if (tries >= (options.retries ?? 0) || !isTemporary(error)) throw error;
        await sleep(backoff(tries + 1, { first: 250, longest: 5000 }), undefined, { signal: options.signal });
      }
    }
  }

  /** One request, resolving for every status. Throws a `ConnectionError`. */
  async exchange(method: string, path: string, options: CallOptions = {}): Promise<HttpAnswer> {
    const { body, query = {}, signal, timeoutMs = REQUEST_TIMEOUT_MS } = options;
    const url = new URL(this.url + path);
    for (const [name, value] of Object.entries(query))
      if (value !== undefined) url.searchParams.set(name, String(value));
    const isRaw = body === undefined || typeof body === 'string' || body instanceof Uint8Array;
    const headers = new Headers({ accept: 'application/json' });
    if (this.#authorization) headers.set('authorization', this.#authorization);
    if (body !== undefined) headers.set('content-type', 'application/json');
    for (const [name, value] of Object.entries(options.headers ?? {}))
      if (value !== undefined) headers.set(name, headerText(name, value));

    const fault = isRaw ? undefined : storageFault('The request', body);
    if (fault) throw new ArgumentError(`${fault}.`);
    const payload = isRaw ? body : JSON.stringify(body);
    const timeUp = AbortSignal.timeout(timeoutMs);
    try {
      const response = await fetch(url, {
        method,
        headers,
        body: payload,
        redirect: 'manual',
        signal: signal ? AbortSignal.any([signal, timeUp]) : timeUp,
      });
      const text = await response.text();
      return { status: response.status, headers: response.headers, text, body: parseJson(text) };
    } catch (error) {
      signal?.throwIfAborted();
      const why = timeUp.aborted ? `no answer came in ${timeoutMs / 1000} s` : causeOf(error);
      throw new ConnectionError(
        `Cannot reach ${this.url}: ${why}. Start the service with "statehouse serve", or set STATEHOUSE_URL.`,
        { cause: error },
      );
    }
  }

  private explain({ status, headers, body }: HttpAnswer): ApiError {
    if (status < 400) {
      const place = headers.get('location') ?? 'another address';
      return new ApiError(status, 'redirect', `${this.url} redirects to ${place}. Use that address.`);
    }
    const error = errorFromAnswer(status, body, this.url);
    if (status === 401) error.message += ' Set STATEHOUSE_TOKEN, or STATEHOUSE_USER and STATEHOUSE_PASSWORD.';
    return error;
  }
}

/** Reads `STATEHOUSE_URL`, and `STATEHOUSE_TOKEN` or `STATEHOUSE_USER` and `STATEHOUSE_PASSWORD`. */
export function connectionFromEnv(env: NodeJS.ProcessEnv = process.env): Connection {
  const read = (name: string): string | undefined => env[`STATEHOUSE_${name}`]?.trim() || undefined;
  const [token, user, password] = [read('TOKEN'), read('USER'), read('PASSWORD')];
  if (!token && (user === undefined) !== (password === undefined))
    throw new ArgumentError('Set both STATEHOUSE_USER and STATEHOUSE_PASSWORD, or else STATEHOUSE_TOKEN.');
  return new Connection({ url: read('URL') ?? DEFAULT_URL, token, user, password });
}

function parseUrl(text = ''): URL {
  const trimmed = text.trim();
  // Without a scheme only loopback is guessed at, so that credentials never cross a network unencrypted by accident.
  const full = /^(localhost|127\.[\d.]+|\[::1\])(:\d+)?(\/|$)/i.test(trimmed) ? `http://${trimmed}` : trimmed;
  if (/^https?:\/\//i.test(full) && URL.canParse(full)) return new URL(full);
  throw new ArgumentError(
    `The service's address (STATEHOUSE_URL) must be an http or https URL, such as ${DEFAULT_URL}.`,
  );
}

function headerText(name: string, value: string): string {
  if (/^[\x20-\x7e]*$/.test(value)) return value;
  throw new ArgumentError(`The ${name} must be printable ASCII.`);
}

function decoded(part: string): string | undefined {
  return new URLSearchParams(`part=${part.replace(/[+&]/g, encodeURIComponent)}`).get('part') || undefined;
}

const UNTRUSTED = "its certificate is not trusted (name its authority's file in NODE_EXTRA_CA_CERTS)";

const CAUSES: Readonly<Record<string, string>> = {
  ECONNREFUSED: 'nothing listens there',
  ENOTFOUND: 'the name does not resolve',
  EAI_AGAIN: 'the name does not resolve',
  ECONNRESET: 'the connection was lost',
  UND_ERR_SOCKET: 'the connection was lost, as also happens with http at an https port',
  ERR_SSL_WRONG_VERSION_NUMBER: 'it does not speak TLS',
  DEPTH_ZERO_SELF_SIGNED_CERT: UNTRUSTED,
  SELF_SIGNED_CERT_IN_CHAIN: UNTRUSTED,
  UNABLE_TO_VERIFY_LEAF_SIGNATURE: UNTRUSTED,
};

function causeOf(error: unknown): string {
  const cause = (error instanceof Error && error.cause ? error.cause : error) as NodeJS.ErrnoException;
  return CAUSES[cause.code ?? ''] ?? (cause.message || String(cause.code));
}
