import { Problem } from '../../base/problem.js';
import { quote } from '../../base/text.js';
import { type ApiContext, callerOf } from '../../kit/http/context.js';
import { type JsonAnswer, type Route, route } from '../../kit/http/route.js';
import type { Services } from '../../kit/services.js';
import type { Instance } from '../../runtime/instance.js';
import type { Instances } from '../../runtime/instances.js';
import { pauseOf } from '../../runtime/pauses.js';
import { idIn } from '../machines/lookup.js';
import { listOf, requestStatusSchema } from '../machines/schemas.js';
import { type SubscriptionView, subscriptionBody, subscriptionViewSchema } from './schemas.js';
import { checkedSettings } from './settings.js';
import { SUBSCRIPTION_MACHINE, type Subscription } from './subscription.js';

type State = 'active' | 'paused';

const tag = 'Changes';
const SUBSCRIPTION = '/api/subscriptions/:id';
const PAUSED_BY_RESTORE =
  'A restore has paused all deliveries. To end that, run: statehouse resume --restored';
const WRITE_ANSWERS = { 200: subscriptionViewSchema, 202: requestStatusSchema };

export const subscriptionRoutes: readonly Route[] = [
  route({
    id: 'listSubscriptions',
    method: 'GET',
    path: '/api/subscriptions',
    tag,
    summary: 'List the subscriptions',
    answers: { 200: listOf(subscriptionViewSchema) },
    async handle({ services }) {
      const items: SubscriptionView[] = [];
      const isCopy = await isRestoredCopy(services);
      for await (const subscription of subscriptionsOf(services).scan())
        items.push(viewOf(subscription, isCopy));
      return { status: 200, body: { items } };
    },
  }),

  route({
    id: 'getSubscription',
    method: 'GET',
    path: SUBSCRIPTION,
    tag,
    summary: 'Get a subscription',
    answers: { 200: subscriptionViewSchema },
    handle: async ({ c, services }) => ({
      status: 200,
      body: viewOf(await subscriptionIn(c, services), await isRestoredCopy(services)),
    }),
  }),

  route({
    id: 'setSubscription',
    method: 'PUT',
    path: SUBSCRIPTION,
    tag,
    summary: 'Make a subscription, or change one and keep its place',
    body: subscriptionBody,
    answers: { ...WRITE_ANSWERS, 201: subscriptionViewSchema },
    async handle({ c, services, body }) {
      const subscriptions = subscriptionsOf(services);
      const id = idIn(c);
      const put = async (): Promise<
        JsonAnswer<200, SubscriptionView> | JsonAnswer<201, SubscriptionView>
      > => {
        const earlier = await subscriptions.find(id);
        const data = await checkedSettings(services, body(), earlier?.data);
        const { instance } = earlier
          ? await subscriptions.send(id, { name: 'configure', data }, callerOf(c))
          : await subscriptions.create({ id, data }, callerOf(c));
        return { status: earlier ? 200 : 201, body: viewOf(instance, await isRestoredCopy(services)) };
      };
      return put().catch((error: unknown) => {
        // Another request created it first, so this one changes it.
        if (error instanceof Problem && error.code === 'exists') return put();
        throw error;
      });
    },
  }),

  route({
    id: 'deleteSubscription',
    method: 'DELETE',
    path: SUBSCRIPTION,
    tag,
    summary: 'End a subscription',
    answers: WRITE_ANSWERS,
    async handle({ c, services }) {
      const { id } = await subscriptionIn(c, services);
      const { instance } = await subscriptionsOf(services).delete(id, callerOf(c));
      return { status: 200, body: viewOf(instance, await isRestoredCopy(services)) };
    },
  }),

  eventRoute('pause', 'Stop deliveries'),
  eventRoute('resume', 'Deliver again, or retry now'),
];

function eventRoute(name: 'pause' | 'resume', summary: string): Route {
  return route({
    id: `${name}Subscription`,
    method: 'POST',
    path: `${SUBSCRIPTION}/${name}`,
    tag,
    summary,
    answers: WRITE_ANSWERS,
    async handle({ c, services }) {
      const { id } = await subscriptionIn(c, services);
      const { instance } = await subscriptionsOf(services).send(id, { name }, callerOf(c));
      return { status: 200, body: viewOf(instance, await isRestoredCopy(services)) };
    },
  });
}

function subscriptionsOf(services: Services): Instances<State, Subscription> {
  return services.instances(SUBSCRIPTION_MACHINE);
}

/** The subscription that `:id` in the path names. Throws a 404 `Problem` if there is none. */
async function subscriptionIn(c: ApiContext, services: Services): Promise<Instance<State, Subscription>> {
  const found = await subscriptionsOf(services).find(idIn(c));
  if (!found) throw new Problem(404, 'not-found', `There is no subscription ${quote(idIn(c))}.`);
  return found;
}

async function isRestoredCopy({ store }: Services): Promise<boolean> {
  return (await pauseOf(store, SUBSCRIPTION_MACHINE))?.isFromRestore === true;
}

function viewOf({ id, state, hook, data }: Instance<State, Subscription>, isCopy: boolean): SubscriptionView {
  const { shown, filter, cursor, delivered, lastDeliveredAt } = data;
  // A round that the service could not even begin, as with a missing key, is counted on its hook.
  const failures = data.failures + (hook?.failure?.interruptions ?? 0);
  const lastError = isCopy ? PAUSED_BY_RESTORE : (hook?.failure?.cause ?? data.lastError);
  const iso = (time: number | null | undefined): string | null =>
    time == null ? null : new Date(time).toISOString();
  return {
    id,
    ...shown,
    machines: filter.machines ? [...filter.machines] : null,
    states: filter.states ? [...filter.states] : null,
    status: {
      state: isCopy || state === 'paused' ? 'paused' : failures > 0 ? 'failing' : 'active',
      cursor: cursor ?? 'oldest',
      delivered,
      lastDeliveredAt: iso(lastDeliveredAt),
      failures,
      lastError,
      nextTryAt: failures > 0 ? iso(hook?.notBefore) : null,
    },
  };
}
