import { z } from 'zod';
import type { Address } from '../../core/index.js';
import { entityFormat, migrateStored } from '../../store/migrations/entities.js';
import { readStored } from '../../store/stored-value.js';
import { addressSchema } from '../address.js';
import { currentFormat } from '../formats.js';
import { changeSchema, type Instance, instanceSchema } from '../instance.js';
import { hookResultSchema, requestSchema, requestStampSchema } from '../operations.js';

const historyRowSchema = changeSchema.extend({ incarnation: z.string(), trace: z.string().optional() });

/** Every list here is either capped or emptied by `flush`, which is what keeps the state bounded. */
const entityStateSchema = z.object({
  format: currentFormat,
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
  /** Requests up to this time may have dropped out of `recent`, so their verdicts are looked up in the store. */
  horizon: z.number(),
  /** The last request sent to each destination, until its verdict is seen. */
  lastSent: z.array(z.object({ to: addressSchema, ...requestStampSchema.shape })),
  /** Messages that arrived before the one that they have to follow. */
  early: z.array(requestSchema),
  /** Operations held up by a failing store or a missing definition, in order. */
  parked: z.array(z.union([requestSchema, hookResultSchema])),

  /** The hook call that has an orchestration. */
  started: z.object({ incarnation: z.string(), step: z.number(), at: z.number() }).nullable(),
  /** When the running alarms fire, earliest first. */
  alarms: z.array(z.number()),
  /** The pending retry: how many tries in a row have failed, and when the next is due. */
  setback: z.object({ count: z.number(), retryAt: z.number() }).nullable(),
});
export type EntityState = z.output<typeof entityStateSchema>;

/** Migrates and checks a stored state. Throws if this release cannot read it. */
export function readState(stored: unknown): EntityState {
  return readStored(entityStateSchema, migrateStored(stored, 'entity'), "The entity's state");
}

/** A copy that can be changed. Only the state's own fields and lists are ever changed, never what is in them. */
export function copyOf(state: EntityState): EntityState {
  const copy: Record<string, unknown> = { ...state };
  for (const field in copy) if (Array.isArray(copy[field])) copy[field] = [...copy[field]];
  return copy as EntityState;
}

export function freshState(address: Address, now: number): EntityState {
  // Taken from the clock, so that it is above every revision of an earlier entity with this address.
  const revision = now * 1000;
  return {
    format: entityFormat(),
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
