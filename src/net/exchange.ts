import { X509Certificate } from 'node:crypto';
import type { LookupAddress } from 'node:dns';
import { lookup } from 'node:dns/promises';
import { isIP, type LookupFunction } from 'node:net';
import type { ConnectionOptions } from 'node:tls';
import { legacyHookDecode, normalizeEncoding } from '@exodus/bytes/encoding.js';
import { type buildConnector, Client, type Dispatcher } from 'undici';
import { charsetOf } from '../base/decode.js';
import type { AddressRule } from './address-rule.js';
import { OutboundError } from './errors.js';
import type { OutboundResponse, TlsOptions } from './types.js';

/** One request on one fresh connection. */
export interface Exchange {
  url: URL;
  method: string;
  headers: Record<string, string>;
  body: string | Uint8Array | undefined;
  tls: TlsOptions;
  maxBytes: number;
  signal: AbortSignal;
}

const bareHost = (url: URL): string => url.hostname.replace(/^\[|\]$/g, '');

export async function exchange(request: Exchange, rule: AddressRule): Promise<OutboundResponse> {
  const { url, method, headers, body, signal } = request;
  signal.throwIfAborted();
  const connect = { ...tlsSettings(request.tls), lookup: checkedLookup(rule), timeout: 0, signal };
  const client = new Client(url.origin, {
    connect: connect as buildConnector.BuildOptions,
    autoSelectFamily: true,
    headersTimeout: 0,
    bodyTimeout: 0,
  });
  try {
    const path = url.pathname + url.search;
    const answer = await client.request({ path, method, headers, body, signal, reset: true });
    const bytes = await readBody(answer, request);
    const answerHeaders = flatten(answer.headers);
    return {
      status: answer.statusCode,
      headers: answerHeaders,
      body: bytes,
      // Only when asked for: a download may be hundreds of megabytes, and no text at all.
      get text(): string {
        const charset = charsetOf(answerHeaders['content-type']) ?? '';
        return legacyHookDecode(bytes, normalizeEncoding(charset) ?? 'utf-8');
      },
      url: url.href,
    };
  } finally {
    await client.destroy();
  }
}

/** The socket connects to exactly what this returns, so a name cannot change between check and use. */
function checkedLookup(rule: AddressRule): LookupFunction {
  const resolve = async (name: string): Promise<[LookupAddress, ...LookupAddress[]]> => {
    const found = await lookup(name, { all: true });
    const [first, ...rest] = found.filter(({ address }) => rule(address) === undefined);
    if (first) return [first, ...rest];
    throw new OutboundError('forbidden', `${name} may not be contacted: ${rule(found[0]?.address ?? name)}`);
  };
  return (name, options, done) => {
    resolve(name).then(
      (all) => (options.all ? done(null, all) : done(null, all[0].address, all[0].family)),
      (error) => done(error, []),
    );
  };
}

/** Sockets skip the lookup for an IP literal, so it is checked here. */
export function checkLiteral(url: URL, rule: AddressRule): void {
  const refusal = isIP(bareHost(url)) ? rule(bareHost(url)) : undefined;
  if (refusal) throw new OutboundError('forbidden', refusal);
}

function tlsSettings({ ca, pinned, insecure, minVersion, ciphers }: TlsOptions): ConnectionOptions {
  const base = { ...(minVersion && { minVersion }), ...(ciphers && { ciphers }) };
  if (pinned !== undefined) {
    const { fingerprint256 } = parseCertificate(pinned);
    const notPinned = Object.assign(new Error('not pinned'), { code: 'CERT_NOT_PINNED' });
    return {
      ...base,
      ca: pinned,
      rejectUnauthorized: true,
      checkServerIdentity: (_, peer) => (peer.fingerprint256 === fingerprint256 ? undefined : notPinned),
    };
  }
  if (insecure) return { ...base, rejectUnauthorized: false };
  if (ca !== undefined) parseCertificate(ca);
  // A BMC's own certificate, or the intermediate that signed it, is often all that an operator has.
  const trust = ca === undefined ? {} : { ca, allowPartialTrustChain: true };
  return { ...base, ...trust, rejectUnauthorized: true };
}

function parseCertificate(pem: string): X509Certificate {
  try {
    return new X509Certificate(pem);
  } catch {
    throw new OutboundError('bad-request', 'the certificate to trust is not a PEM certificate');
  }
}

async function readBody(answer: Dispatcher.ResponseData, { url, maxBytes }: Exchange): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of answer.body as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size > maxBytes) {
      throw new OutboundError('too-large', `the answer from ${url.origin} is over ${maxBytes} bytes`);
    }
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

function flatten(headers: Dispatcher.ResponseData['headers']): Record<string, string | undefined> {
  return Object.fromEntries(
    Object.entries(headers).map(([name, value]) => [name, [value].flat().join(', ')]),
  );
}
