import type { Machine } from '../../core/index.js';
import type { Feature } from '../../kit/feature.js';
import { deliverRound } from './delivery.js';
import { feedRoutes } from './feed-routes.js';
import { subscriptionMachine } from './machine.js';
import { Nudger } from './nudger.js';
import { subscriptionRoutes } from './subscription-routes.js';

export const subscriptionsFeature: Feature = {
  machines(services): Machine[] {
    new Nudger(services).start();
    return [subscriptionMachine((hook) => deliverRound(services, hook))];
  },
  routes: (services) => feedRoutes(services).route('/', subscriptionRoutes(services)),
};
