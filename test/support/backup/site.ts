import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer, request } from 'node:http';
import type { AddressInfo } from 'node:net';
import { fileURLToPath } from 'node:url';
import { gunzipSync } from 'node:zlib';
import { expect } from 'vitest';
import { runCli } from '../machines/cli.js';
import { httpClient } from '../service.js';

export const MACHINES = fileURLToPath(new URL('machines.mjs', import.meta.url));
export const KEY = Buffer.alloc(32, 1).toString('base64');

export const cliAt = (url: string, ...args: string[]) => runCli(args, { env: { STATEHOUSE_URL: url } });

export async function succeeds(url: string, ...args: string[]) {
  const ran = await cliAt(url, ...args);
  expect(ran.code, ran.stderr).toBe(0);
  return ran;
}

export const linesOf = (file: string) => gunzipSync(readFileSync(file)).toString().trimEnd().split('\n');

/** Every row of the feed, as the API shows it, in an order that does not depend on the store. */
export async function wholeFeed(url: string): Promise<any[]> {
  const rows = [];
  for (let cursor = '', more = true; more; ) {
    const page = (await httpClient(url).get(`/api/feed?limit=1000&cursor=${cursor}`)).body;
    rows.push(...page.items);
    ({ cursor, more } = page);
  }
  return rows.sort((a, b) => `${a.machine}/${a.id}`.localeCompare(`${b.machine}/${b.id}`));
}

/** An address that can be pointed at another service, as a name in DNS can. `before` may hold a request back. */
export async function startFront(first: string) {
  const front = { target: first, before: (_url: string, _body: string): unknown => undefined };
  const server = createServer(async (incoming, outgoing) => {
    const body = Buffer.concat(await incoming.toArray().catch(() => []));
    await front.before(incoming.url!, body.toString());
    const { method, headers } = incoming;
    request(front.target + incoming.url, { method, headers, agent: false }, (answer) =>
      answer.pipe(outgoing.writeHead(answer.statusCode!, answer.headers)),
    )
      .on('error', () => outgoing.destroy())
      .end(body);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return Object.assign(front, {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    cutOff: () => server.closeAllConnections(),
    close: () => void server.close().closeAllConnections(),
  });
}
