import { createHash } from 'node:crypto';
import { readdir, readFile } from 'node:fs/promises';
import { posix } from 'node:path';
import { init, parse } from 'es-module-lexer';
import { quote } from '../../base/text.js';
import type { DashboardFiles } from '../../kit/dashboard-files.js';

const STATIC = new URL('./static/', import.meta.url);
const MAIN = new URL('./browser/main.js', import.meta.url);
const KIT = {
  name: 'statehouse/kit/dashboard',
  url: new URL('../../kit/dashboard/index.js', import.meta.url),
};

const SCRIPT = 'text/javascript; charset=utf-8';
const TYPES = new Map([
  ['.html', 'text/html; charset=utf-8'],
  ['.css', 'text/css; charset=utf-8'],
  ['.svg', 'image/svg+xml'],
]);

export interface Asset {
  readonly text: string;
  readonly type: string;
  readonly etag: string;
}

/**
 * The page and every file that it loads, by their names under /dashboard/assets. Scripts are found by following
 * imports, so the files beside them stay private. Imports are rewritten to these names, because the page's
 * Content-Security-Policy allows no import map.
 */
export async function readAssets(features: readonly DashboardFiles[]): Promise<Map<string, Asset>> {
  const names = new Map<string, string>();
  function nameOf({ href, pathname }: URL): string {
    const base = posix.basename(pathname).replace(/[^\w.-]/g, '_');
    const isTaken = [...names.values()].includes(base);
    const name = names.get(href) ?? (isTaken ? `${names.size}-${base}` : base);
    names.set(href, name);
    return name;
  }

  for (const file of await readdir(STATIC)) nameOf(new URL(file, STATIC));
  nameOf(MAIN);
  const tags = features.flatMap(({ script, styles }) => [
    styles ? `<link rel="stylesheet" href="/dashboard/assets/${nameOf(styles)}">` : '',
    `<script type="module" src="/dashboard/assets/${nameOf(script)}"></script>`,
  ]);

  await init;
  const assets = new Map<string, Asset>();
  // The loop also visits the names that it adds.
  for (const [href, name] of names) {
    const url = new URL(href);
    const type = TYPES.get(posix.extname(name)) ?? SCRIPT;
    let text = await readFile(url, 'utf8');
    if (type === SCRIPT) text = rewriteImports(text, url, nameOf);
    if (name === 'index.html') text = text.replace('<!-- features -->', tags.join(''));
    assets.set(name, { text, type, etag: `"${createHash('sha256').update(text).digest('base64url')}"` });
  }
  return assets;
}

function rewriteImports(source: string, url: URL, nameOf: (file: URL) => string): string {
  const [imports] = parse(source, url.href);
  return imports.reduceRight((text, { n: specifier, s: start, e: end, d: dynamicAt }) => {
    if (specifier === undefined) return text;
    const path = `./${nameOf(resolve(specifier, url))}`;
    // The lexer's range takes in the quotes of a dynamic import, but not those of a static one.
    return text.slice(0, start) + (dynamicAt >= 0 ? `'${path}'` : path) + text.slice(end);
  }, source);
}

function resolve(specifier: string, importer: URL): URL {
  if (specifier === KIT.name) return KIT.url;
  if (/^\.\.?\/.*\.m?js$/.test(specifier)) return new URL(specifier, importer);
  throw new Error(
    `${importer} imports ${quote(specifier)}. A dashboard script may import only ${KIT.name}, and .js files by their relative paths.`,
  );
}
