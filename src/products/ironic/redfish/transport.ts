import { basicAuthorization, type Outbound, OutboundError, type TlsOptions } from '../../../kit/index.js';
import type { RedfishDriverInfo } from './driver-info.js';
import { BmcError, fromOutbound } from './errors.js';
import type { ServerIdentity } from './identity.js';
import { Reply } from './reply.js';
import { tlsOptionsFor } from './trust.js';

export interface BmcOptions {
  outbound: Outbound;
  /** The node's `driver_info`, with the password decrypted. */
  driverInfo: unknown;
  /** Awaited just before every request that changes the server. What it throws reaches the caller as is. */
  beforeWrite?: () => void | Promise<void>;
  /** Told who the server is each time its system is read, as every step does first. It throws to stop the step. */
  checkServer?: (identity: ServerIdentity) => void;
  signal?: AbortSignal;
  now?: () => number;
}

export interface Call {
  method: 'GET' | 'POST' | 'PATCH' | 'DELETE';
  path: string;
  body?: object;
  headers?: Record<string, string>;
  /** The call changes the server, so it must pass `beforeWrite`. */
  fenced?: boolean;
  /** The call tidies up, so it is short and goes out even after an abort. */
  cleanup?: boolean;
}

const MAX_BODY_BYTES = 4 * 1024 * 1024;
const CLEANUP_TIMEOUT_MS = 10_000;

/** Redfish over HTTP, with no knowledge of logins or resources. */
export class Transport {
  readonly basic: string | undefined;
  readonly #masked = new Set<string>();
  #tls: Promise<TlsOptions> | undefined;
  #askForIdentity = true;

  constructor(
    private readonly options: BmcOptions,
    private readonly info: RedfishDriverInfo,
  ) {
    const { redfish_username: username, redfish_password: password = '' } = info;
    this.basic = username === undefined ? undefined : basicAuthorization(username, password);
  }

  now(): number {
    return (this.options.now ?? Date.now)();
  }

  /** Keeps this text, like the account's password, out of the messages that quote the BMC. */
  mask(secret: string): void {
    this.#masked.add(secret);
  }

  async send(call: Call): Promise<Reply> {
    // Compression weakens ETags, but some iLOs refuse the header that turns it off.
    const identity = this.#askForIdentity;
    const reply = await this.#sendOnce(call, identity ? { 'accept-encoding': 'identity' } : {});
    if (reply.status !== 406 || !identity) return reply;
    this.#askForIdentity = false;
    return this.#sendOnce(call, {});
  }

  /** A link's host is ignored: credentials go only to the configured one, and BMCs behind NAT misreport it. */
  pathOf(link: string): string {
    const { origin, root } = this.info.redfish_address;
    if (!URL.canParse(link, origin + root)) throw new BmcError('protocol', 'The BMC gave an invalid link');
    const { pathname, search } = new URL(link, origin + root);
    return `/${pathname.replace(/^\/+/, '')}${search}`;
  }

  async #sendOnce(call: Call, extraHeaders: Record<string, string>): Promise<Reply> {
    const { method, body, fenced, cleanup } = call;
    const path = this.pathOf(call.path);
    const timeoutMs = (this.info.redfish_request_timeout ?? (method === 'GET' ? 30 : 60)) * 1000;
    this.#tls ??= tlsOptionsFor(this.info);
    const response = await this.options.outbound
      .request({
        url: this.info.redfish_address.origin + path,
        method,
        headers: {
          accept: 'application/json',
          'odata-version': '4.0',
          'user-agent': 'statehouse',
          ...(body && { 'content-type': 'application/json' }),
          ...extraHeaders,
          ...call.headers,
        },
        body: body && JSON.stringify(body),
        tls: await this.#tls,
        maxBytes: MAX_BODY_BYTES,
        timeoutMs: cleanup ? Math.min(timeoutMs, CLEANUP_TIMEOUT_MS) : timeoutMs,
        signal: cleanup ? undefined : this.options.signal,
        beforeSend: fenced ? this.options.beforeWrite : undefined,
      })
      .catch((error: unknown) => {
        throw error instanceof OutboundError ? fromOutbound(error) : error;
      });
    return new Reply(response, this.#secrets(call), this.now());
  }

  #secrets({ headers }: Call): string[] {
    const secrets = [
      this.basic?.replace('Basic ', ''),
      headers?.['x-auth-token'],
      this.info.redfish_password,
      ...this.#masked,
    ];
    // Masking a one- or two-letter password would shred the message, and so spell the password out.
    return secrets.filter((secret): secret is string => secret !== undefined && secret.length > 2);
  }
}
