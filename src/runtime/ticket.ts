import type { Secrets } from '../base/secrets.js';
import type { Address } from '../core/index.js';
import { formatAddress } from './address.js';
import type { Request } from './operations.js';
import { VERDICT_LIFETIME_MS } from './verdict.js';

// A ticket is the request id that a caller gets with a 202. A queued request is in no table that we can read,
// so the ticket is signed: that tells one that is still queued from one that was never made.

const FINGERPRINT_LENGTH = 8;

export interface Ticket {
  /** The id under which its verdict is stored. */
  readonly id: string;
  /** This service issued it, and its verdict cannot have expired. */
  readonly isRecent: boolean;
  /** False for the verdict of another request with the same Idempotency-Key. */
  isFor(fingerprint: string | undefined): boolean;
}

export function ticketFor({ address, id, at, fingerprint = '' }: Request, secrets: Secrets): string {
  const text = [id, at.toString(36), fingerprint.slice(0, FINGERPRINT_LENGTH)].join('_');
  return `${text}_${secrets.sign(`${formatAddress(address)} ${text}`)}`;
}

export function readTicket(address: Address, ticket: string, secrets: Secrets): Ticket {
  const [id = '', at = '', start = '', signature = ''] = ticket.split('_');
  const isOurs = secrets.verify(`${formatAddress(address)} ${[id, at, start].join('_')}`, signature) === true;
  return {
    id,
    isRecent: isOurs && Number.parseInt(at, 36) + VERDICT_LIFETIME_MS > Date.now(),
    isFor: (fingerprint = '') => fingerprint.startsWith(start),
  };
}
