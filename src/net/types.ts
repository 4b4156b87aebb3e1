import type { SecureVersion } from 'node:tls';

export interface TlsOptions {
  /** PEM certificates to trust in place of the system's. The host name must still match. */
  ca?: string;
  /** Trust exactly this PEM certificate, whatever name and dates it carries. */
  pinned?: string;
  /** Skip verification, for this request only. */
  insecure?: boolean;
  minVersion?: SecureVersion;
  ciphers?: string;
}

export interface OutboundRequest {
  /** `user:password@` in the URL is sent as HTTP Basic. */
  url: string | URL;
  /** Default GET. */
  method?: string;
  headers?: Record<string, string>;
  body?: string | Uint8Array;
  /** For the whole request, redirects and body included. Default 30 s. */
  timeoutMs?: number;
  /** Aborting rejects with the signal's own reason. */
  signal?: AbortSignal;
  /** The largest answer to accept. Default 1 MiB. */
  maxBytes?: number;
  tls?: TlsOptions;
  /** Default 5. With 0, a redirect is returned as an ordinary answer. */
  maxRedirects?: number;
  /** Awaited before the request and before each redirect of it. What it throws reaches the caller as is. */
  beforeSend?: () => void | Promise<void>;
  /** Takes the body of a 2xx as it arrives, so that it is never held whole. It need not read to the end. */
  receive?: (headers: OutboundResponse['headers'], body: AsyncIterable<Buffer>) => Promise<void>;
}

export interface OutboundResponse {
  status: number;
  /** Names are in lower case. */
  headers: Record<string, string | undefined>;
  body: Buffer;
  /**
   * The body as a browser reads it: by its byte order mark, its `charset`, or else as UTF-8.
   * Bytes that are not valid become U+FFFD, so that a garbled error page can still be quoted.
   */
  readonly text: string;
  /** Where the answer came from, after redirects. */
  url: string;
}

/** The only way out to an address that a user supplied. */
export interface Outbound {
  /** Resolves for every HTTP status; rejects with `OutboundError` when there is no usable answer. */
  request(request: OutboundRequest): Promise<OutboundResponse>;
  /**
   * Why a URL would be refused, or undefined. It makes no lookup, so that input can be checked as it
   * arrives; a host name is judged when a request resolves it.
   */
  refusal(url: string | URL): string | undefined;
}
