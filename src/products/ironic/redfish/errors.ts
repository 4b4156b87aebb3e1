import type { OutboundError } from '../../../kit/index.js';

export type BmcErrorKind =
  /** No answer: dead, unresolvable or dropping connections. Transient. */
  | 'unreachable'
  /** It answered "not now". Transient. */
  | 'busy'
  | 'settings'
  | 'address'
  | 'certificate'
  | 'credentials'
  /** No system, several systems, or not the one named. */
  | 'system'
  | 'no-media-slot'
  /** The BMC does not offer this, or only through a vendor call. */
  | 'unsupported'
  | 'refused'
  /** It accepted a request, and the result never showed. */
  | 'timeout'
  | 'protocol';

export interface BmcErrorDetails {
  status?: number;
  bmcMessage?: string;
  retryAfterMs?: number;
}

/** The message is fit for `last_error`: it names the cause, quotes the BMC and holds no secret. */
export class BmcError extends Error {
  override readonly name = 'BmcError';
  /** Whether to call the same step again later, with the same memo. */
  readonly transient: boolean;
  readonly status: number | undefined;
  readonly bmcMessage: string | undefined;
  readonly retryAfterMs: number | undefined;

  constructor(
    readonly kind: BmcErrorKind,
    message: string,
    details: BmcErrorDetails = {},
  ) {
    super(message);
    this.transient = kind === 'unreachable' || kind === 'busy';
    this.status = details.status;
    this.bmcMessage = details.bmcMessage;
    this.retryAfterMs = details.retryAfterMs;
  }
}

export function fromOutbound({ kind, transient, message }: OutboundError): BmcError {
  if (transient) return new BmcError('unreachable', `The BMC is unreachable: ${message}`);
  switch (kind) {
    case 'certificate':
      return new BmcError(
        'certificate',
        `The BMC cannot be trusted: ${message}. Set redfish_verify_ca to its CA certificate, or to false`,
      );
    case 'forbidden':
      return new BmcError('address', `The BMC's address is not allowed: ${message}`);
    default:
      return new BmcError('protocol', `Cannot talk to the BMC: ${message}`);
  }
}
