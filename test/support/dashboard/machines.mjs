import { z } from 'zod';
import { buildMachine, failed } from '../../../dist/src/core/index.js';

export const shipment = buildMachine({
  name: 'shipment',
  description: 'Parcels on their way',
  initial: 'packed',
  labels: (data) => ({ name: data.name, city: data.city }),
  states: {
    packed: { stable: true },
    booking: { hook: 'book' },
    'in transit': { timeout: { after: '1h', event: 'lose', override: (data) => data.patience } },
    lost: {},
    delivered: { stable: true, terminal: true },
  },
  events: {
    book: {},
    fail: { internal: true },
    lose: { internal: true },
    ship: {},
    split: {},
    rename: { data: z.object({ name: z.string() }) },
    deliver: {
      data: z.object({ signedBy: z.string().min(2), parcels: z.number().int(), pin: z.string().optional() }),
      secrets: ['pin'],
    },
  },
  transitions: [
    { from: 'packed', event: 'book', to: 'booking' },
    { from: 'booking', event: 'fail', to: 'packed' },
    { from: 'packed', event: 'ship', to: 'in transit' },
    {
      from: 'packed',
      event: 'split',
      to: 'packed',
      action: (step) => step.spawn({ machine: 'shipment', id: `${step.id}-part` }),
    },
    { from: 'in transit', event: 'lose', to: 'lost' },
    { from: 'in transit', event: 'deliver', to: 'delivered', action: (step) => step.update(step.payload) },
  ],
  commands: { rename: (step) => step.update(step.payload) },
  hooks: { book: () => failed('No van is free') },
});
