import { z } from 'zod';

export const SUBSCRIPTION_MACHINE = 'statehouse-subscription';

export const settingsSchema = z.object({
  /** Sealed. */
  endpoint: z.string(),
  shown: z.object({
    url: z.string(),
    secret: z.string(),
    headers: z.record(z.string(), z.string()).optional(),
  }),
  filter: z.object({
    machines: z.array(z.string()).readonly().optional(),
    states: z.array(z.string()).readonly().optional(),
  }),
});

const positionSchema = z.object({
  /** Null is the start of the feed. */
  cursor: z.string().nullable(),
  /** The changes past the cursor that have been delivered already. */
  sent: z.array(z.string()).default([]),
});

/** The data of a subscription's instance. */
export const subscriptionSchema = z.object({
  format: z.literal(1).default(1),
  ...settingsSchema.shape,
  ...positionSchema.shape,
  delivered: z.number().default(0),
  lastDeliveredAt: z.number().nullable().default(null),
  failures: z.number().default(0),
  lastError: z.string().nullable().default(null),
  /** A change came while a round was at work, which may have missed it. */
  nudged: z.boolean().default(false),
  /** When the latest round was due to begin. */
  roundAt: z.number().default(0),
  /** When it was last set up or resumed. */
  configuredAt: z.number().default(0),
});
export type Subscription = z.output<typeof subscriptionSchema>;

/** How one round of deliveries went. */
export const roundSchema = positionSchema.extend({
  delivered: z.number(),
  more: z.boolean(),
  failure: z
    .object({ error: z.string(), retryAfter: z.number().optional(), gone: z.boolean().optional() })
    .optional(),
});
export type Round = z.output<typeof roundSchema>;
