import { z } from 'zod';
import type { Address } from '../../core/index.js';
import { addressSchema } from '../address.js';
import { changeSchema, type Instance, instanceSchema } from '../instance.js';
import { hookResultSchema, requestSchema, requestStampSchema } from '../operations.js';

const historyRowSchema = changeSchema.extend({ incarnation: z.string(), trace: z.string().optional() });

/** Every list here is either capped or emptied by `flush`, which is what keeps the state bounded. */
export const entityStateSchema = z.object({
  format: z.literal(1),
  address: addressSchema,
  /** Rises with every change to `instance`, and with every claim. */
  revision: z.number(),
  /** The revision that the index holds. */
  published: z.number(),
  /** Its data is JSON text, so that an action which changes data in place cannot harm the stored copy. */
  instance: instanceSchema.extend({ data: z.string() }).nullable(),
  labels: z.record(z.string(), z.string()),
  /** Keys of the unique values held. */
  claims: z.array(z.string()),
  /** Set while the entity is a tombstone. */
  deletedAt: z.number().nullable(),

  // The outbox.
  history: z.array(historyRowSchema),
  verdicts: z.array(z.object({ requestId: z.string(), at: z.number(), body: z.unknown() })),
  messages: z.array(requestSchema),
  releases: z.array(z.string()),

  /** The last requests whose verdicts are stored. */
  recent: z.array(requestStampSchema),
  /** A request stamped up to this time may have been handled and forgotten: ask the store. */
  horizon: z.number(),
  /** The last request sent to each destination, until its verdict is seen. */
  lastSent: z.array(z.object({ to: addressSchema, ...requestStampSchema.shape })),
  /** Requests that overtook their predecessor. */
  early: z.array(requestSchema),
  /** Operations held up by a failing store or a missing definition, in order. */
  parked: z.array(z.union([requestSchema, hookResultSchema])),

  /** The hook call that has an orchestration. */
  started: z.object({ incarnation: z.string(), step: z.number(), at: z.number() }).nullable(),
  /** When the running alarms ring, earliest first. */
  alarms: z.array(z.number()),
  /** Tries in a row that left work undone, and when the next is due. */
  setback: z.object({ count: z.number(), retryAt: z.number() }).nullable(),
});
export type EntityState = z.output<typeof entityStateSchema>;

export function freshState(address: Address, now: number): EntityState {
  // Taken from the clock, so that it is above every revision of an earlier entity with this address.
  const revision = now * 1000;
  return {
    format: 1,
    address,
    revision,
    published: revision,
    instance: null,
    labels: {},
    claims: [],
    deletedAt: null,
    history: [],
    verdicts: [],
    messages: [],
    releases: [],
    recent: [],
    horizon: now,
    lastSent: [],
    early: [],
    parked: [],
    started: null,
    alarms: [],
    setback: null,
  };
}

export function instanceOf({ instance }: EntityState): Instance | undefined {
  return instance ? { ...instance, data: JSON.parse(instance.data) } : undefined;
}
