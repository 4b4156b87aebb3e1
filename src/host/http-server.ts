import { once } from 'node:events';
import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { pipeline } from 'node:stream/promises';
import { messageOf } from '../base/errors.js';
import { MAX_BODY_BYTES, MAX_WAITING_REQUESTS } from '../base/limits.js';
import type { Logger } from '../base/log.js';
import { Budget, type Holding } from './budget.js';
import { type HttpAnswer, type HttpHandler, problem } from './http-trigger.js';
import { sharedTurn } from './shared-turn.js';
import type { TlsIdentity } from './tls.js';

export interface HttpServerOptions {
  /** 0 picks a free one. */
  port: number;
  host: string;
  tls?: TlsIdentity;
  handle: HttpHandler;
  log: Logger;
}

export interface HttpServer {
  url: string;
  /** Takes no more requests. Those still open after `graceMs` get 503. */
  close(graceMs?: number): Promise<void>;
}

/** Room for all the writes and long polls that the app lets wait, and for some reads. */
export const MAX_OPEN_REQUESTS = 2 * MAX_WAITING_REQUESTS + 96;
export const MAX_BUFFERED_BYTES = 64 * MAX_BODY_BYTES;
const MAX_CONNECTIONS = 16_384;
/** What an upload counts as before its first byte, which bounds how many there are. */
const UPLOAD_OVERHEAD_BYTES = 16 * 1024;
const STALLED_DOWNLOAD_MS = 10 * 60_000;

/** A Request cannot be built with these. */
const FORBIDDEN_METHODS = new Set(['TRACE', 'TRACK']);

export async function serveHttp({ port, host, tls, handle, log }: HttpServerOptions): Promise<HttpServer> {
  const scheme = tls ? 'https' : 'http';
  const open = new Set<ServerResponse>();
  const bodies = new Budget(MAX_BUFFERED_BYTES);
  const answers = new Budget(MAX_BUFFERED_BYTES);
  let handling = 0;

  async function serve(request: IncomingMessage, response: ServerResponse): Promise<HttpAnswer> {
    const method = request.method ?? 'GET';
    const url = urlOf(scheme, request);
    if (!url) return problem(400, 'The Host header or the path is not valid.');
    if (FORBIDDEN_METHODS.has(method)) return problem(405, `${method} is not supported.`);

    const holding: Holding = { bytes: 0 };
    open.add(response);
    try {
      const body =
        method === 'GET' || method === 'HEAD' ? undefined : await readBody(request, bodies, holding);
      if (body === null) return problem(503, 'Too much is being uploaded at once. Try again shortly.');
      await sharedTurn();
      if (handling >= MAX_OPEN_REQUESTS && request.url !== '/health')
        return problem(503, 'Too many requests are open. Try again shortly.');
      handling++;
      const call = { method, url, headers: headersOf(request), body, hungUp: () => whenClosed(response) };
      return await handle(call).finally(() => handling--);
    } catch (error) {
      log.error('The HTTP trigger failed.', { error: messageOf(error) });
      return problem(500, 'The request failed. The service log has the cause.');
    } finally {
      bodies.release(holding);
      open.delete(response);
    }
  }

  /** An answer stays in memory until its client has read it. */
  function answer(response: ServerResponse, content: HttpAnswer): Promise<void> | undefined {
    if (content.stream) return sendStream(response, content, content.stream);
    send(response, content, server.listening);
    if (response.destroyed || response.writableLength === 0) return undefined;
    const holding: Holding = { bytes: 0, evict: () => response.destroy() };
    response.once('close', () => answers.release(holding));
    answers.add(holding, content.body.length);
    return undefined;
  }

  // Idle connections outlast those of common proxies, which otherwise reuse one just as it is closed.
  const timeouts = { keepAliveTimeout: 65_000, requestTimeout: 60_000 };
  const server: Server = tls ? createTlsServer({ ...timeouts, ...tls }) : createServer(timeouts);
  server.on('request', (request, response) => {
    serve(request, response)
      .then((content) => answer(response, content))
      .catch((error) => {
        log.error('An answer could not be sent.', { error: messageOf(error) });
        response.destroy();
      });
  });
  server.maxConnections = MAX_CONNECTIONS;
  await listen(server, port, host);
  server.on('error', (error) =>
    log.error('A connection could not be accepted.', { error: messageOf(error) }),
  );

  return {
    url: `${scheme}://${withPort(host, (server.address() as AddressInfo).port)}`,
    close: (graceMs = 0) => drain(server, open, graceMs),
  };
}

function withPort(address: string, port: number | undefined): string {
  return `${address.includes(':') ? `[${address}]` : address}:${port}`;
}

async function listen(server: Server, port: number, host: string): Promise<void> {
  try {
    await once(server.listen({ port, host, backlog: 4096 }), 'listening');
  } catch (error) {
    const reasons: Record<string, string> = {
      EADDRINUSE: 'the port is in use. Stop the program that holds it, or choose another with --port',
      EACCES: 'this user may not use that port. Choose another with --port',
      EADDRNOTAVAIL: 'this machine has no such address. Choose another with --host',
    };
    const reason = reasons[(error as NodeJS.ErrnoException).code ?? ''] ?? messageOf(error);
    throw new Error(`Cannot listen on ${host} port ${port}: ${reason}.`);
  }
}

async function drain(server: Server, open: Set<ServerResponse>, graceMs: number): Promise<void> {
  const closed = new Promise((resolve) => server.close(resolve));
  const refuse = setTimeout(() => {
    for (const response of open) send(response, problem(503, 'The service is stopping.'), false);
  }, graceMs);
  const cut = setTimeout(() => server.closeAllConnections(), graceMs + 500);
  await closed;
  clearTimeout(refuse);
  clearTimeout(cut);
}

/** The app checks the Host header, so the URL must say what that header says and nothing else. */
function urlOf(
  scheme: string,
  { url = '', headers: { host = 'localhost' } }: IncomingMessage,
): string | undefined {
  const whole = `${scheme}://${host}${url}`;
  return url.startsWith('/') && /^[\w.:[\]-]+$/.test(host) && URL.canParse(whole) ? whole : undefined;
}

function headersOf({ headers, socket }: IncomingMessage): Record<string, string> {
  // Node joins every repeated header but this one, which means nothing in a request.
  delete headers['set-cookie'];
  // As Azure's front end does, so that on both hosts the last entry is one that no caller can forge.
  const caller = withPort(socket.remoteAddress ?? '', socket.remotePort);
  headers['x-forwarded-for'] = headers['x-forwarded-for']
    ? `${headers['x-forwarded-for']},${caller}`
    : caller;
  return headers as Record<string, string>;
}

/**
 * Keeps one byte more than the limit, so the app can tell that the body is too large, and discards
 * the rest. Gives null if the budget has no room for the body, or the client goes away.
 */
function readBody(request: IncomingMessage, budget: Budget, holding: Holding): Promise<Buffer | null> {
  return new Promise((resolve) => {
    const chunks: Buffer[] = [];
    let size = 0;
    const finish = (whole: boolean): void => {
      holding.evict = undefined;
      request.off('data', collect);
      resolve(whole ? Buffer.concat(chunks.splice(0), Math.min(size, MAX_BODY_BYTES + 1)) : null);
      size = 0;
    };
    const collect = (chunk: Buffer): void => {
      chunks.push(chunk);
      size += chunk.length;
      if (!budget.add(holding, chunk.length)) finish(false);
      else if (size > MAX_BODY_BYTES) finish(true);
    };
    request.on('data', collect);
    request.on('end', () => finish(true));
    request.on('error', () => finish(false));
    holding.evict = (): void => finish(false);
    if (!budget.add(holding, UPLOAD_OVERHEAD_BYTES)) finish(false);
  });
}

function whenClosed(response: ServerResponse): AbortSignal {
  if (response.destroyed) return AbortSignal.abort();
  const controller = new AbortController();
  response.once('close', () => controller.abort());
  return controller.signal;
}

function send(
  response: ServerResponse,
  { status, headers, cookies, body }: HttpAnswer,
  keepAlive: boolean,
): void {
  if (response.headersSent) return;
  if (cookies?.length) response.setHeader('set-cookie', cookies);
  const hasBody = status !== 204 && status !== 304 && response.req.method !== 'HEAD';
  if (hasBody) headers['content-length'] = String(body.length);
  if (!keepAlive) headers.connection = 'close';
  response.writeHead(status, headers).end(hasBody ? body : undefined);
}

async function sendStream(
  response: ServerResponse,
  { status, headers }: HttpAnswer,
  stream: AsyncIterable<Uint8Array>,
): Promise<void> {
  response.writeHead(status, headers).setTimeout(STALLED_DOWNLOAD_MS);
  await pipeline(stream, response).catch((error: NodeJS.ErrnoException) => {
    // A client may hang up once it has the part that it wanted.
    if (error.code !== 'ERR_STREAM_PREMATURE_CLOSE') throw error;
  });
}
