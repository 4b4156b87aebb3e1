import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { createServer as createTlsServer, type ServerOptions } from 'node:https';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { type Answer, notFound } from './answers.js';
import { EmulatedBmc, type EmulatedBmcOptions } from './bmc.js';
import type { Document } from './documents.js';
import { kindOf } from './wire.js';

export interface EmulatorOptions {
  /** Default: any free port. The host is always 127.0.0.1. */
  port?: number;
  /** Serve HTTPS with this certificate and key. */
  tls?: ServerOptions;
}

/** A loopback listener for any number of BMCs. */
export interface Emulator {
  readonly url: string;
  /** The first BMC answers at /redfish/v1, and each later one at /bmc/<number>/redfish/v1. */
  add(options?: EmulatedBmcOptions): EmulatedBmc;
  close(): Promise<void>;
}

export async function startEmulator({ port = 0, tls }: EmulatorOptions = {}): Promise<Emulator> {
  const bmcs = new Map<string, EmulatedBmc>();
  const listener = (request: IncomingMessage, response: ServerResponse): void =>
    void serve(bmcs, request, response).catch((error: unknown) => response.writeHead(500).end(String(error)));
  const server = tls ? createTlsServer(tls, listener) : createServer(listener);
  await once(server.listen({ port, host: '127.0.0.1', backlog: 4096 }), 'listening');
  const url = `${tls ? 'https' : 'http'}://127.0.0.1:${(server.address() as AddressInfo).port}`;

  return {
    url,
    add(options = {}): EmulatedBmc {
      const number = bmcs.size + 1;
      const prefix = number === 1 ? '' : `/bmc/${number}`;
      const address = prefix ? `${url}${prefix}/redfish/v1` : url;
      const bmc = new EmulatedBmc(address, { ...options, name: options.name ?? `server-${number}` });
      bmcs.set(prefix, bmc);
      return bmc;
    },
    async close(): Promise<void> {
      for (const bmc of bmcs.values()) bmc.stop();
      const closed = new Promise((resolve) => server.close(resolve));
      server.closeAllConnections();
      await closed;
    },
  };
}

async function serve(
  bmcs: Map<string, EmulatedBmc>,
  request: IncomingMessage,
  response: ServerResponse,
): Promise<void> {
  const { url = '/', method = 'GET', headers } = request;
  const prefix = /^\/bmc\/\d+/.exec(url)?.[0] ?? '';
  const path = url.slice(prefix.length);
  const parsed: unknown = await text(request)
    .then((sent) => JSON.parse(sent.replaceAll(`"${prefix}/redfish/v1`, '"/redfish/v1')))
    .catch(() => undefined);
  const body = typeof parsed === 'object' && parsed !== null ? (parsed as Document) : undefined;
  const kind = kindOf(method, path, body);
  const answer = (await bmcs.get(prefix)?.handle({ kind, method, path, headers, body })) ?? notFound(url);
  if (answer === 'drop') request.socket.destroy();
  else if (answer !== 'hang') send(response, answer, prefix);
}

function send(response: ServerResponse, { status, headers = {}, body }: Answer, prefix: string): void {
  response.writeHead(status, {
    ...headers,
    ...(headers.location && { location: prefix + headers.location }),
    ...(body && { 'content-type': 'application/json' }),
  });
  response.end(body && JSON.stringify(body).replaceAll('"/redfish/v1', `"${prefix}/redfish/v1`));
}
