import { type OutboundResponse, retryAfterMs } from '../../../kit/index.js';
import { BmcError } from './errors.js';
import { explanation } from './resources.js';

const MAX_MESSAGE_LENGTH = 400;
const MAX_RETRY_AFTER_MS = 120_000;

/** A BMC's answer to one request. Only the status says whether it worked: iLO 4 sends `error` with a 200. */
export class Reply {
  readonly status: number;
  readonly ok: boolean;
  readonly headers: OutboundResponse['headers'];
  /** Undefined unless the body is a JSON object. */
  readonly json: Record<string, unknown> | undefined;
  readonly retryAfterMs: number | undefined;
  readonly #text: string;
  readonly #secrets: string[];

  constructor(response: OutboundResponse, secrets: string[], now: number) {
    this.status = response.status;
    this.ok = response.status >= 200 && response.status < 300;
    this.headers = response.headers;
    this.#text = response.text;
    this.json = parseObject(this.#text);
    this.retryAfterMs = retryAfterMs(response.headers['retry-after'], now, MAX_RETRY_AFTER_MS);
    this.#secrets = secrets;
  }

  /** Whether the body names a message id or property. Registry prefixes vary, so this matches any part. */
  mentions(word: string): boolean {
    return this.#text.toLowerCase().includes(word.toLowerCase());
  }

  /** The BMC's own words, on one line and without secrets. */
  get message(): string {
    const words = this.json ? wordsOf(this.json) : this.#text.slice(0, 4096).replace(/<[^<>]*>/g, ' ');
    const hidden = this.#secrets.reduce((text, secret) => text.replaceAll(secret, '******'), words);
    return hideUrlSecrets(hidden.slice(0, 4096))
      .replace(/[\s\p{Cc}]+/gu, ' ')
      .trim()
      .slice(0, MAX_MESSAGE_LENGTH);
  }

  get summary(): string {
    return [`HTTP ${this.status}`, this.message].filter(Boolean).join(': ');
  }

  /** `what` completes "The BMC refused …". */
  toError(what: string): BmcError {
    const { status, retryAfterMs, summary } = this;
    const details = { status, retryAfterMs, bmcMessage: this.message || undefined };
    if (status === 403) {
      return new BmcError('credentials', `The BMC account has no permission ${what} (${summary})`, details);
    }
    if ((status >= 500 && status !== 501) || status === 429 || status === 408) {
      return new BmcError('busy', `The BMC was busy or failed when asked ${what} (${summary})`, details);
    }
    return new BmcError('refused', `The BMC refused ${what} (${summary})`, details);
  }
}

function parseObject(text: string): Record<string, unknown> | undefined {
  try {
    const value = JSON.parse(text);
    return typeof value === 'object' && value !== null && !Array.isArray(value) ? value : undefined;
  } catch {
    return undefined;
  }
}

function wordsOf(json: unknown): string {
  const body = explanation.parse(json);
  const entries = [
    ...(body.error?.['@Message.ExtendedInfo'] ?? []),
    ...body['@Message.ExtendedInfo'],
    ...body.Messages,
  ];
  const lines = entries.map(({ Message, MessageId, MessageID, MessageArgs, RelatedProperties }) => {
    const id = (MessageId ?? MessageID)?.split('.').at(-1);
    if (Message) return id ? `${Message} [${id}]` : Message;
    return [id === 'GeneralError' ? '' : id, ...MessageArgs, ...RelatedProperties].join(' ');
  });
  const general = body.error?.message ?? body.error?.code ?? '';
  const pointsAtDetails = lines.length > 0 && /extended ?info|general error/i.test(general);
  const repeated = lines.some((line) => line.includes(general));
  return [...new Set(pointsAtDetails || repeated ? lines : [general, ...lines])].join(' ');
}

/** BMCs quote the image URL back, and its query or user part is often a credential. */
export function hideUrlSecrets(text: string): string {
  return text.replace(/(:\/\/)[^\s/]*@/g, '$1******@').replace(/(:\/\/[^\s?]*\?)[^\s"]+/g, '$1******');
}
