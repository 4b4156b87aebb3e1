import type { DescriptionRow } from './description.js';
import { REQUEST_DEADLINE_MS } from './table.js';

/** How long a worker may send requests after it last saw the tables in its own format. */
export const LEASE_MS = 30_000;

/** Azure Tables gives up on an operation after this long, even if its client left earlier. */
const SERVICE_TIMEOUT_MS = 30_000;
const CLOCK_SKEW_MS = 10_000;

/** This long after the format is raised, no write of an older release can still take effect. */
export const DRAIN_MS = LEASE_MS + REQUEST_DEADLINE_MS + SERVICE_TIMEOUT_MS + CLOCK_SKEW_MS;

/**
 * Stops a running worker from using tables that a newer release migrates. Await the returned function
 * before each request. It reads the format again if the lease has run out, and throws if that is newer.
 * Newer releases count on these times, so they may be shortened but never lengthened.
 */
export function formatLease(
  description: DescriptionRow,
  checkedAt: number,
  now: () => number,
): () => Promise<void> {
  let renewedAt = checkedAt;
  let renewing: Promise<void> | undefined;

  async function renew(): Promise<void> {
    // The lease counts from before the read, since the format may be raised while the answer travels.
    const askedAt = now();
    try {
      await description.read();
      renewedAt = askedAt;
    } finally {
      renewing = undefined;
    }
  }

  return async () => {
    // A clock that was set back must not lengthen the lease.
    while (now() < renewedAt || now() >= renewedAt + LEASE_MS) {
      renewing ??= renew();
      await renewing;
    }
  };
}
