import { createHash, randomUUID } from 'node:crypto';
import {
  chmod,
  copyFile,
  link,
  mkdir,
  realpath,
  rename,
  rm,
  stat,
  utimes,
  writeFile,
} from 'node:fs/promises';
import { STATUS_CODES } from 'node:http';
import { dirname } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { Outbound } from '../../../kit/index.js';
import { messageOf, quote } from '../../../kit/index.js';
import type { DownloadOrder, ReportBody } from '../protocol.js';
import type { Resource } from '../spec.js';
import { unpackInPlace } from './archives.js';
import { type Folders, removeTree } from './folders.js';

const MAX_DOWNLOAD_BYTES = 512 * 1024 * 1024;
const DOWNLOAD_TIMEOUT_MS = 5 * 60_000;
const MAX_REDIRECTS = 5;
const READ_AND_RUN = 0o555;

export interface DownloadContext {
  readonly folders: Folders;
  readonly outbound: Outbound;
  readonly signal: AbortSignal;
}

/** Without the password and the query, which often holds a token. */
function shown(url: URL): string {
  return url.protocol === 'data:' ? 'its data URL' : `${url.protocol}//${url.host}${url.pathname}`;
}

/** Follows redirects itself, since files are often served from another host. Each hop meets the address rule. */
async function fetchBytes(first: URL, { outbound, signal }: DownloadContext): Promise<Buffer> {
  const limits = { maxBytes: MAX_DOWNLOAD_BYTES, timeoutMs: DOWNLOAD_TIMEOUT_MS, maxRedirects: 0 };
  for (let url = first, redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
    const { status, headers, body } = await outbound.request({ url, signal, ...limits });
    if (status === 200) return body;
    if (status < 300 || status > 399 || !headers.location)
      throw new Error(`the server answered ${status} ${STATUS_CODES[status] ?? ''}`.trim());
    const next = new URL(headers.location, url);
    if (url.protocol === 'https:' && next.protocol !== 'https:')
      throw new Error('it redirects away from https');
    url = next;
  }
  throw new Error(`it redirects more than ${MAX_REDIRECTS} times`);
}

async function save(url: URL, path: string, context: DownloadContext): Promise<void> {
  if (url.protocol === 'file:') {
    if (!(await stat(url)).isFile()) throw new Error('it is not a file');
    // The worker's own entry there holds its credential.
    if ((await realpath(url)).startsWith('/proc/')) throw new Error('it is under /proc');
    await copyFile(fileURLToPath(url), path);
  } else if (url.protocol === 'data:') {
    const answer = await fetch(url).catch(() => Promise.reject(new Error('it is malformed')));
    await writeFile(path, Buffer.from(await answer.arrayBuffer()));
  } else await writeFile(path, await fetchBytes(url, context));
}

/** A file appears whole or not at all. */
async function fetchTo(path: string, source: Resource, context: DownloadContext): Promise<void> {
  const partial = `${path}.${randomUUID()}`;
  await mkdir(dirname(path), { recursive: true });
  try {
    await save(new URL(source.url), partial, context);
    await chmod(partial, READ_AND_RUN);
    await rename(partial, path);
  } finally {
    await rm(partial, { force: true });
  }
}

async function fetchThroughCache(path: string, source: Resource, context: DownloadContext): Promise<void> {
  const cached = context.folders.cached(
    createHash('sha256').update(`${source.version} ${source.url}`).digest('hex'),
  );
  const now = new Date();
  await utimes(cached, now, now).catch(() => fetchTo(cached, source, context));
  await mkdir(dirname(path), { recursive: true });
  await link(cached, path);
}

export async function download(order: DownloadOrder, context: DownloadContext): Promise<ReportBody> {
  const { app, index, resource, source } = order;
  const path = context.folders.resource(app, index);
  try {
    await removeTree(path);
    await (source.version === undefined ? fetchTo : fetchThroughCache)(path, source, context);
    const { size: bytes } = await stat(path);
    if (source.archive) await unpackInPlace(path);
    return { kind: 'downloaded', resource, name: source.name, bytes };
  } catch (cause) {
    const error = `The resource ${quote(source.name)} could not be fetched from ${shown(new URL(source.url))}: ${messageOf(cause)}`;
    return { kind: 'download-failed', resource, error };
  }
}
