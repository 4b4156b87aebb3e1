import { setTimeout as sleep } from 'node:timers/promises';
import type { EngineOptions, RunningEngine } from './engine.js';

export const onMicrosoftEngine = process.env.STATEHOUSE_TEST_ENGINE === 'microsoft';

/** A few quick tests also run in the project `slow`, and on Microsoft's engine, with more data. */
export const atFullSize = onMicrosoftEngine || process.env.STATEHOUSE_TEST_SIZE === 'full';

export interface Answer {
  status: number;
  headers: Headers;
  text: string;
  /** The parsed body, if it is JSON. */
  body: any;
}

export type Service = RunningEngine & ReturnType<typeof httpClient>;

/** Starts the built app (`npm run build`) on the engine under test, with empty data. */
export async function startService(options: EngineOptions = {}): Promise<Service> {
  const { startEngine } = await (onMicrosoftEngine
    ? import('../rig/engine.js')
    : import('./embedded-engine.js'));
  // On a slow machine a write would otherwise answer 202, and tests would depend on speed.
  const engine = await startEngine({ ...options, env: { STATEHOUSE_VERDICT_WAIT: '60s', ...options.env } });
  return Object.assign(engine, httpClient(engine.url));
}

/** Text and bytes are sent as they are, anything else as JSON. */
export function httpClient(url: string, defaultHeaders: Record<string, string> = {}) {
  async function request(method: string, path: string, body?: unknown, headers = {}): Promise<Answer> {
    const raw = typeof body === 'string' || body instanceof Uint8Array;
    const response = await fetch(url + path, {
      method,
      body: raw || body === undefined ? (body as any) : JSON.stringify(body),
      headers: {
        ...(body === undefined ? {} : { 'content-type': 'application/json' }),
        ...defaultHeaders,
        ...headers,
      },
    });
    const text = await response.text();
    const isJson = text !== '' && /json/.test(response.headers.get('content-type') ?? '');
    return {
      status: response.status,
      headers: response.headers,
      text,
      body: isJson ? JSON.parse(text) : undefined,
    };
  }
  return {
    request,
    get: (path: string, headers = {}) => request('GET', path, undefined, headers),
    delete: (path: string, headers = {}) => request('DELETE', path, undefined, headers),
    post: (path: string, body?: unknown, headers = {}) => request('POST', path, body, headers),
    put: (path: string, body?: unknown, headers = {}) => request('PUT', path, body, headers),
    patch: (path: string, body?: unknown, headers = {}) => request('PATCH', path, body, headers),
  };
}

/** Shorter than the service's own fallbacks, which would otherwise hide a lost message. */
const LONGEST_WAIT_MS = 60_000;

/** Repeats `check` until it stops throwing, by default for a minute at most. */
export async function eventually<T>(check: () => T | Promise<T>, limitMs = LONGEST_WAIT_MS): Promise<T> {
  const giveUpAt = Date.now() + limitMs;
  for (let pause = 20; ; pause = Math.min(pause * 1.5, 400)) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > giveUpAt) throw error;
      await sleep(pause);
    }
  }
}

/** As `eventually`, for work that takes minutes on Microsoft's engine. It gives up after a minute with no change. */
export async function eventuallyWhileBusy<T>(
  get: (path: string) => Promise<any>,
  check: () => Promise<T>,
): Promise<T> {
  for (;;) {
    const { cursor } = await get('/api/feed?cursor=now');
    try {
      return await eventually(check);
    } catch (error) {
      if ((await get(`/api/feed?cursor=${cursor}&limit=1`)).items.length === 0) throw error;
    }
  }
}
