import { createHash } from 'node:crypto';
import { readdir, readFile } from 'node:fs/promises';
import { extname } from 'node:path';
import { Hono } from 'hono';
import { Problem } from '../../base/problem.js';
import { quote } from '../../base/text.js';
import type { ApiContext, ApiEnv } from '../../kit/http/context.js';

/** As seen from dist/src/features/dashboard: the compiled scripts, and the files that need no compiling. */
const FOLDERS = ['./browser/', '../../../../src/features/dashboard/static/'].map(
  (path) => new URL(path, import.meta.url),
);

const TYPES = new Map([
  ['.html', 'text/html; charset=utf-8'],
  ['.css', 'text/css; charset=utf-8'],
  ['.js', 'text/javascript; charset=utf-8'],
  ['.svg', 'image/svg+xml'],
]);

const POLICY = [
  "default-src 'none'",
  ...['script', 'style', 'img', 'connect'].map((kind) => `${kind}-src 'self'`),
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
].join('; ');

interface Asset {
  readonly text: string;
  readonly type: string;
  readonly etag: string;
}

export function pageRoutes(): Hono<ApiEnv> {
  let assets: Map<string, Asset> | undefined;
  const serve = async (c: ApiContext, name: string): Promise<Response> => {
    assets ??= await readAssets();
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

/** HTML has to be named, and to outrank JSON. Clients that accept anything want Ironic's discovery. */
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

async function readAssets(): Promise<Map<string, Asset>> {
  const assets = new Map<string, Asset>();
  for (const folder of FOLDERS) {
    for (const name of await readdir(folder)) {
      const type = TYPES.get(extname(name));
      if (!type) continue;
      const text = await readFile(new URL(name, folder), 'utf8');
      assets.set(name, { text, type, etag: `"${createHash('sha256').update(text).digest('base64url')}"` });
    }
  }
  return assets;
}
