import { createHmac } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';

const KEY = Buffer.from('a signing key of thirty-two byte');
export const SECRET = `whsec_${KEY.toString('base64')}`;

export interface Call {
  method: string;
  url: string;
  headers: IncomingHttpHeaders;
  /** Parsed, if it is JSON. */
  body: any;
  /** Checked by the specification's formula, not by the library that signed it. */
  signed: boolean;
  /** Once it has been answered. */
  status?: number;
}

export interface Reply {
  status?: number;
  headers?: Record<string, string>;
  body?: unknown;
  /** Closes the connection without an answer. */
  drop?: boolean;
}

type Handler = (call: Call, earlier: Call[]) => Reply | undefined | Promise<Reply | undefined>;

/** One server, with a handler and a list of calls for each path. */
export async function startEndpoints() {
  const routes = new Map<string, { handler: Handler; calls: Call[] }>();
  const server = createServer(async (request, response) => {
    const raw = await text(request).catch(() => undefined);
    const route = routes.get(/^\/[^/?]*/.exec(request.url!)![0]);
    if (raw === undefined || !route) return void response.writeHead(404).end();
    const { headers } = request;
    const signature = createHmac('sha256', KEY)
      .update(`${headers['webhook-id']}.${headers['webhook-timestamp']}.${raw}`)
      .digest('base64');
    const call: Call = {
      method: request.method!,
      url: request.url!,
      headers,
      body: /json/.test(headers['content-type'] ?? '') ? JSON.parse(raw) : raw,
      signed: headers['webhook-signature'] === `v1,${signature}`,
    };
    const earlier = [...route.calls];
    route.calls.push(call);
    const { status = 200, headers: given, body, drop } = (await route.handler(call, earlier)) ?? {};
    if (drop) return void response.destroy();
    call.status = status;
    response.writeHead(status, given).end(typeof body === 'string' ? body : JSON.stringify(body));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return {
    origin,
    add(handler: Handler = () => undefined) {
      const path = `/endpoint-${routes.size}`;
      const calls: Call[] = [];
      routes.set(path, { handler, calls });
      return {
        url: origin + path,
        calls,
        received: () => calls.filter(({ status = 500 }) => status < 300).map(({ body }) => body),
      };
    },
    close() {
      server.closeAllConnections();
      server.close();
    },
  };
}

export type Endpoints = Awaited<ReturnType<typeof startEndpoints>>;
