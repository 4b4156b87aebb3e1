import { Webhook } from 'standardwebhooks';
import type { WebhookCall } from './request.js';

/** For an endpoint: the parsed body of a call. Throws if its signature is wrong, or over five minutes old. */
export function verifyWebhook<Body = WebhookCall>(
  secret: string,
  body: string | Uint8Array,
  headers: Headers | Readonly<Record<string, string | string[] | undefined>>,
): Body {
  const plain = headers instanceof Headers ? Object.fromEntries(headers) : headers;
  return new Webhook(secret).verify(Buffer.from(body), plain as Record<string, string>) as Body;
}
