import { Hono } from 'hono';
import { Problem } from '../../base/problem.js';
import { quote } from '../../base/text.js';
import type { DashboardFiles } from '../../kit/dashboard-files.js';
import type { ApiContext, ApiEnv } from '../../kit/http/context.js';
import type { Asset } from './assets.js';

const POLICY = [
  "default-src 'none'",
  ...['script', 'style', 'img', 'connect'].map((kind) => `${kind}-src 'self'`),
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
].join('; ');

export function pageRoutes(features: readonly DashboardFiles[]): Hono<ApiEnv> {
  let assets: Map<string, Asset> | undefined;
  const serve = async (c: ApiContext, name: string): Promise<Response> => {
    assets ??= await (await import('./assets.js')).readAssets(features);
    const asset = assets.get(name);
    if (!asset) throw new Problem(404, 'no-route', `The dashboard has no file ${quote(name)}.`);
    const headers = {
      ETag: asset.etag,
      'Cache-Control': 'no-cache',
      'Content-Security-Policy': POLICY,
      'Referrer-Policy': 'same-origin',
    };
    if (c.req.header('if-none-match')?.includes(asset.etag)) return c.body(null, 304, headers);
    return c.body(asset.text, 200, { ...headers, 'Content-Type': asset.type });
  };

  return new Hono<ApiEnv>()
    .get('/', async (c, next) => {
      if (prefersHtml(c.req.header('accept') ?? '')) c.res = await serve(c, 'index.html');
      else await next();
      c.res.headers.append('Vary', 'Accept');
    })
    .get('/dashboard', (c) => serve(c, 'index.html'))
    .get('/dashboard/assets/:name', (c) => serve(c, c.req.param('name')));
}

/** HTML has to be named, and to outrank JSON. A client that accepts anything may want an API's root. */
function prefersHtml(accept: string): boolean {
  const qualities = new Map(
    accept
      .toLowerCase()
      .split(',')
      .map((range) => [range.split(';')[0]?.trim(), Number(/;\s*q\s*=\s*([\d.]+)/.exec(range)?.[1] ?? 1)]),
  );
  const html = qualities.get('text/html') ?? 0;
  const json = qualities.get('application/json');
  const anything = qualities.get('application/*') ?? qualities.get('*/*') ?? 0;
  return html > 0 && (json === undefined ? html >= anything : html > json);
}
