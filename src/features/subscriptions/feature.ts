import type { Machine } from '../../core/index.js';
import type { Feature } from '../../kit/feature.js';
import { deliverRound } from './delivery.js';
import { feedRoute } from './feed-route.js';
import { subscriptionMachine } from './machine.js';
import { Nudger } from './nudger.js';
import { subscriptionRoutes } from './subscription-routes.js';

export const subscriptionsFeature: Feature = {
  machines(services): Machine[] {
    new Nudger(services).start();
    return [subscriptionMachine((hook) => deliverRound(services, hook))];
  },
  api: [feedRoute, ...subscriptionRoutes],
  access: [{ method: 'GET', path: /^\/api\/feed$/, machine: '*' }],
};
