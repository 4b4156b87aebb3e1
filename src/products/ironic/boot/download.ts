import { randomUUID } from 'node:crypto';
import { digest, OutboundError, type OutboundResponse, type Services } from '../../../kit/index.js';
import { dayOf, registerFile } from '../kept-files.js';
import type { StoredFile } from './stored-media.js';

const LARGEST_BYTES = 2 * 1024 ** 3;
const LONGEST_DOWNLOAD_MS = 60 * 60_000;
const LONGEST_SILENCE_MS = 30_000;

const underWay = new Map<string, Promise<StoredFile>>();

/** Our copy of the file that is at a URL now. Nodes that ask at the same time share one download. */
export function download(services: Services, url: string): Promise<StoredFile> {
  const copy = underWay.get(url) ?? refresh(services, url).finally(() => underWay.delete(url));
  underWay.set(url, copy);
  return copy;
}

async function refresh(services: Services, url: string): Promise<StoredFile> {
  const { outbound, files } = services;
  const { origin } = new URL(url);
  const silent = new AbortController();
  const silence = new OutboundError('timeout', `${origin} sent nothing for ${LONGEST_SILENCE_MS / 1000} s`);
  const timer = setTimeout(() => silent.abort(silence), LONGEST_SILENCE_MS);
  async function* watched(body: AsyncIterable<Buffer>): AsyncIterable<Buffer> {
    for await (const chunk of body) {
      timer.refresh();
      yield chunk;
    }
    clearTimeout(timer);
  }

  let name: string | undefined;
  const { status } = await outbound
    .request({
      url,
      maxBytes: LARGEST_BYTES,
      timeoutMs: LONGEST_DOWNLOAD_MS,
      signal: silent.signal,
      async receive(headers, body): Promise<void> {
        if (headers['content-type']?.startsWith('text/html'))
          throw new OutboundError('protocol', `${origin} answered with a web page`);
        if (Number(headers['content-length']) > LARGEST_BYTES)
          throw new OutboundError('too-large', 'it is over 2 GiB');
        const day = dayOf(Date.now());
        name = `boot-parts/${day}-${versionOf(url, headers)}`;
        if ((await files.size(name)) !== undefined) return;
        await registerFile(services, name, { kind: 'part', day });
        await files.write(name, watched(body));
      },
    })
    .finally(() => clearTimeout(timer));
  if (name === undefined)
    throw new OutboundError(status >= 500 ? 'unreachable' : 'protocol', `${origin} answered ${status}`);
  const size = await files.size(name);
  if (!size) throw new OutboundError('protocol', 'it is empty');
  return { name, size };
}

/** A server that names no version could have changed the file, so its copy is never used again. */
function versionOf(url: string, headers: OutboundResponse['headers']): string {
  const { etag, 'last-modified': modified, 'content-length': length } = headers;
  return (etag ?? modified) ? digest(JSON.stringify([url, etag, modified, length])) : randomUUID();
}
