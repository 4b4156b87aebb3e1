import { X509Certificate } from 'node:crypto';
import type { LookupAddress } from 'node:dns';
import { lookup } from 'node:dns/promises';
import { isIP, type LookupFunction } from 'node:net';
import type { ConnectionOptions, TLSSocket } from 'node:tls';
import { legacyHookDecode, normalizeEncoding } from '@exodus/bytes/encoding.js';
import { buildConnector, Client, type Dispatcher } from 'undici';
import { charsetOf } from '../base/decode.js';
import type { AddressRule } from './address-rule.js';
import { explainFailure, OutboundError } from './errors.js';
import type { OutboundRequest, OutboundResponse, TlsOptions } from './types.js';

/** One request on one fresh connection. */
export interface Exchange {
  url: URL;
  method: string;
  headers: Record<string, string>;
  body: string | Uint8Array | undefined;
  tls: TlsOptions;
  maxBytes: number;
  signal: AbortSignal;
  receive: OutboundRequest['receive'];
}

const bareHost = (url: URL): string => url.hostname.replace(/^\[|\]$/g, '');

export async function exchange(request: Exchange, rule: AddressRule): Promise<OutboundResponse> {
  const { url, method, headers, body, signal } = request;
  signal.throwIfAborted();
  const client = new Client(url.origin, {
    connect: connector(request, rule),
    headersTimeout: 0,
    bodyTimeout: 0,
  });
  try {
    const path = url.pathname + url.search;
    const answer = await client
      .request({ path, method, headers, body, signal, reset: true })
      .catch((error: unknown) => Promise.reject(explainFailure(error, url)));
    const answerHeaders = flatten(answer.headers);
    const receive = answer.statusCode < 300 ? request.receive : undefined;
    // A body that is left unread fails when its connection is closed.
    answer.body.on('error', () => {});
    await receive?.(answerHeaders, chunksOf(answer, request));
    const chunks: Buffer[] = [];
    if (!receive) for await (const chunk of chunksOf(answer, request)) chunks.push(chunk);
    const bytes = Buffer.concat(chunks);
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

/** A pinned certificate is compared here, and not by TLS, which would also hold a wrong clock against it. */
function connector({ tls, signal }: Exchange, rule: AddressRule): buildConnector.connector {
  const options = {
    ...tlsSettings(tls),
    lookup: checkedLookup(rule),
    autoSelectFamily: true,
    timeout: 0,
    signal,
  };
  const connect = buildConnector(options as buildConnector.BuildOptions);
  if (tls.pinned === undefined) return connect;
  const { fingerprint256 } = parseCertificate(tls.pinned);
  return (target, done) =>
    connect(target, (error, socket) => {
      if (error) return done(error, null);
      if (
        target.protocol !== 'https:' ||
        (socket as TLSSocket).getPeerCertificate().fingerprint256 === fingerprint256
      )
        return done(null, socket);
      socket.destroy();
      done(Object.assign(new Error('not pinned'), { code: 'CERT_NOT_PINNED' }), null);
    });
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
  if (insecure || pinned !== undefined) return { ...base, rejectUnauthorized: false };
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

async function* chunksOf(
  answer: Dispatcher.ResponseData,
  { url, maxBytes }: Exchange,
): AsyncIterable<Buffer> {
  let size = 0;
  try {
    for await (const chunk of answer.body as AsyncIterable<Buffer>) {
      size += chunk.length;
      if (size > maxBytes)
        throw new OutboundError('too-large', `the answer from ${url.origin} is over ${maxBytes} bytes`);
      yield chunk;
    }
  } catch (error) {
    throw explainFailure(error, url);
  }
}

function flatten(headers: Dispatcher.ResponseData['headers']): Record<string, string | undefined> {
  return Object.fromEntries(
    Object.entries(headers).map(([name, value]) => [name, [value].flat().join(', ')]),
  );
}
