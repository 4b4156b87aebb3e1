import { Hono } from 'hono';
import type { z } from 'zod';
import { type Fault, formatFault } from '../../base/faults.js';
import { Problem } from '../../base/problem.js';
import { quote } from '../../base/text.js';
import { type ApiContext, type ApiEnv, callerOf } from '../../kit/http/context.js';
import { readBody } from '../../kit/http/input.js';
import { masked } from '../../kit/http/json-answer.js';
import type { Services } from '../../kit/services.js';
import {
  type Endpoint,
  endpointFaults,
  maskEndpoint,
  openEndpointIfPossible,
  sealEndpoint,
  unmaskEndpoint,
} from '../../net/webhook-endpoint.js';
import type { Instance } from '../../runtime/instance.js';
import { idIn } from '../machines/lookup.js';
import { storeCursor } from './changes.js';
import { checkedFilter } from './filter.js';
import { type SubscriptionView, subscriptionBody } from './schemas.js';
import { SUBSCRIPTION_MACHINE, type Subscription } from './subscription.js';

type State = 'active' | 'paused';

export function subscriptionRoutes(services: Services): Hono<ApiEnv> {
  const subscriptions = services.instances<State, Subscription>(SUBSCRIPTION_MACHINE);
  const routes = new Hono<ApiEnv>().basePath('/api/subscriptions');

  const existing = async (c: ApiContext): Promise<Instance<State, Subscription>> => {
    const found = await subscriptions.find(idIn(c));
    if (!found) throw new Problem(404, 'not-found', `There is no subscription ${quote(idIn(c))}.`);
    return found;
  };

  routes.get('/', async () => {
    const items: SubscriptionView[] = [];
    for await (const subscription of subscriptions.scan()) items.push(viewOf(subscription));
    return masked({ items });
  });

  routes.get('/:id', async (c) => masked(viewOf(await existing(c))));

  const put = async (c: ApiContext): Promise<Response> => {
    const id = idIn(c);
    const earlier = await subscriptions.find(id);
    const data = await checkedSettings(services, readBody(c, subscriptionBody), earlier?.data);
    const { instance } = earlier
      ? await subscriptions.send(id, { name: 'configure', data }, callerOf(c))
      : await subscriptions.create({ id, data }, callerOf(c));
    return masked(viewOf(instance), earlier ? 200 : 201);
  };
  routes.put('/:id', (c) =>
    put(c).catch((error: unknown) => {
      // Another request made it first, so this one changes it.
      if (error instanceof Problem && error.code === 'exists') return put(c);
      throw error;
    }),
  );

  routes.delete('/:id', async (c) =>
    masked(viewOf((await subscriptions.delete((await existing(c)).id, callerOf(c))).instance)),
  );

  for (const name of ['pause', 'resume']) {
    routes.post(`/:id/${name}`, async (c) =>
      masked(viewOf((await subscriptions.send((await existing(c)).id, { name }, callerOf(c))).instance)),
    );
  }

  return routes;
}

async function checkedSettings(
  services: Services,
  body: z.output<typeof subscriptionBody>,
  earlier: Subscription | undefined,
): Promise<Partial<Subscription>> {
  const endpoint = checkedEndpoint(services, body, earlier);
  return {
    endpoint: sealEndpoint(services.secrets, endpoint),
    shown: maskEndpoint(endpoint),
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

function viewOf({ id, state, hook, data }: Instance<State, Subscription>): SubscriptionView {
  const { shown, filter, cursor, delivered, lastDeliveredAt, failures, lastError } = data;
  const iso = (time: number | null | undefined): string | null =>
    time == null ? null : new Date(time).toISOString();
  return {
    id,
    ...shown,
    machines: filter.machines ? [...filter.machines] : null,
    states: filter.states ? [...filter.states] : null,
    status: {
      state: state === 'active' && failures > 0 ? 'failing' : state,
      cursor: cursor ?? 'oldest',
      delivered,
      lastDeliveredAt: iso(lastDeliveredAt),
      failures,
      lastError,
      nextTryAt: failures > 0 ? iso(hook?.notBefore) : null,
    },
  };
}
