import type { z } from 'zod';
import { type Fault, formatFault } from '../../base/faults.js';
import { Problem } from '../../base/problem.js';
import { MASK } from '../../base/secrets.js';
import type { Services } from '../../kit/services.js';
import {
  type Endpoint,
  endpointFaults,
  maskEndpoint,
  openEndpointIfPossible,
  sealEndpoint,
  unmaskEndpoint,
} from '../../net/webhook-endpoint.js';
import { storeCursor } from './changes.js';
import { checkedFilter } from './filter.js';
import type { subscriptionBody } from './schemas.js';
import type { Subscription } from './subscription.js';

/** Turns the body of a PUT into the fields to store. Throws a `Problem` for a bad address, filter or cursor. */
export async function checkedSettings(
  services: Services,
  body: z.output<typeof subscriptionBody>,
  earlier: Subscription | undefined,
): Promise<Partial<Subscription>> {
  const endpoint = checkedEndpoint(services, body, earlier);
  return {
    endpoint: sealEndpoint(services.secrets, endpoint),
    shown: { ...maskEndpoint(endpoint), secret: MASK },
    filter: await checkedFilter(services.machines, {
      machines: body.machines ?? [],
      states: body.states ?? [],
    }),
    cursor: await checkedCursor(services, body.cursor || (earlier ? undefined : 'now')),
  };
}

function checkedEndpoint(
  { secrets, outbound }: Services,
  { url, secret, headers }: z.output<typeof subscriptionBody>,
  earlier: Subscription | undefined,
): Endpoint {
  const faults: Fault[] = [];
  const stored = earlier && openEndpointIfPossible(secrets, earlier.endpoint);
  const endpoint = unmaskEndpoint({ url, secret, headers: headers ?? {} }, stored, faults);
  faults.push(...endpointFaults(endpoint, outbound));
  if (faults.length === 0) return endpoint as Endpoint;
  throw new Problem(400, 'invalid', `The body is not valid: ${faults.map(formatFault).join('; ')}`, {
    fields: { faults },
  });
}

/** Null is the start of the feed, and undefined leaves the subscription where it is. */
async function checkedCursor(
  services: Services,
  given: string | undefined,
): Promise<string | null | undefined> {
  if (given === undefined) return undefined;
  const cursor = await storeCursor(services, given);
  await services.store.readFeed({ cursor, limit: 1 });
  return cursor ?? null;
}
