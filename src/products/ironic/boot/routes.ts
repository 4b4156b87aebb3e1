import { timingSafeEqual } from 'node:crypto';
import { Hono } from 'hono';
import parseRange from 'range-parser';
import { type AccessRule, type ApiEnv, Problem, type Services } from '../../../kit/index.js';
import { hashOf } from '../agent/token.js';
import { nodesIn } from '../node/instances.js';
import { AgentIso } from './agent-iso.js';

/** A BMC has no credentials. The key in the path stands for them. */
export const MEDIA_ACCESS: AccessRule = { method: 'GET', path: /^\/v1\/media\//, needs: 'anyone' };

/** It has no query and ends in .iso, as some BMCs demand. Each name is new, since some cache by name. */
export function mediaPath(node: string, key: string): string {
  return `/v1/media/${node}/${key}/${mediaFileName(key)}`;
}

export function mediaFileName(key: string): string {
  return `boot-${Buffer.from(hashOf(key), 'base64url').toString('hex', 0, 6)}.iso`;
}

export function mediaRoutes(services: Services): Hono<ApiEnv> {
  return new Hono<ApiEnv>().get('/v1/media/:node/:key/:file', async (c) => {
    const { node: id, key } = c.req.param();
    const media = (await nodesIn(services).find(id))?.data.operation?.media;
    // Blob storage serves its own, and a function's answer could not hold an ISO.
    if (!media || services.files.link || !isSame(key, services.secrets.open(media.key)))
      throw new Problem(404, 'not-found', 'There is no such boot media. Its address ends with its boot.');

    const iso = await AgentIso.open(services, id, media);
    const asked = c.req.header('range');
    const ranges = asked === undefined ? undefined : parseRange(iso.size, asked, { combine: true });
    if (ranges === -1)
      return new Response(null, { status: 416, headers: { 'Content-Range': `bytes */${iso.size}` } });
    // HTTP lets a server answer a malformed range, or several, with the whole.
    const range =
      typeof ranges === 'object' && ranges.type === 'bytes' && ranges.length === 1 ? ranges[0] : undefined;
    const { start = 0, end = iso.size - 1 } = range ?? {};
    const headers = {
      'Content-Type': 'application/octet-stream',
      'Content-Length': String(end - start + 1),
      'Accept-Ranges': 'bytes',
      'Cache-Control': 'no-store',
      ...(range && { 'Content-Range': `bytes ${start}-${end}/${iso.size}` }),
    };
    const body = c.req.method === 'HEAD' ? null : iso.read(start, end - start + 1);
    return new Response(body, { status: range ? 206 : 200, headers });
  });
}

function isSame(one: string, other: string): boolean {
  return timingSafeEqual(Buffer.from(hashOf(one)), Buffer.from(hashOf(other)));
}
