import { z } from 'zod';
import type { Address } from '../../core/index.js';
import { entityFormat, migrateStored } from '../../store/migrations/entities.js';
import { readStored } from '../../store/stored-value.js';
import { addressSchema } from '../address.js';
import { currentFormat } from '../formats.js';
import { changeSchema, type Instance, instanceSchema } from '../instance.js';
import { hookResultSchema, requestSchema, requestStampSchema } from '../operations.js';

const historyRowSchema = changeSchema.extend({
  incarnation: z.string(),
  idFormat: z.literal(2).optional(),
  trace: z.string().optional(),
  details: z.string().optional(),
});

export const queuedSchema = z.array(z.union([requestSchema, hookResultSchema]));
export type Queued = z.output<typeof queuedSchema>[number];

const callSchema = z.object({ incarnation: z.string(), step: z.number() });

const startedSchema = callSchema.extend({ at: z.number() });
export type StartedCall = z.output<typeof startedSchema>;

const awaitedSchema = callSchema.extend({
  until: z.number(),
  /** The calls up to this number were planned before it was superseded, and do not wait for it. */
  latest: z.number().optional(),
  regions: z.array(z.string()).readonly().optional(),
});
export type AwaitedCall = z.output<typeof awaitedSchema>;

/** A flat machine has at most one of each, which is stored with no list around it. */
const oneOrMany = <Call extends z.ZodType>(call: Call): z.ZodUnion<[Call, z.ZodArray<Call>]> =>
  z.union([call, z.array(call)]);

const cleanupSchema = z.discriminatedUnion('kind', [
  /** An orchestration that would sleep on for a deleted instance. */
  z.object({ kind: z.literal('orchestration'), id: z.string() }),
  /** The records of a spill that has been read back. */
  z.object({ kind: z.literal('spill'), id: z.string() }),
  /** The record that kept the machine from being deleted while this instance was being created. */
  z.object({ kind: z.literal('admission') }),
]);
export type Cleanup = z.output<typeof cleanupSchema>;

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
  verdicts: z.array(
    z.object({ requestId: z.string(), at: z.number(), body: z.unknown(), answerKey: z.string().optional() }),
  ),
  messages: z.array(requestSchema),
  releases: z.array(z.string()),
  cleanups: z.array(cleanupSchema).optional(),

  /** The last requests whose verdicts are stored. */
  recent: z.array(requestStampSchema),
  /** Requests up to this time may have dropped out of `recent`, so their verdicts are looked up in the store. */
  horizon: z.number(),
  /** The last request sent to each destination, until its verdict is seen. */
  lastSent: z.array(z.object({ to: addressSchema, ...requestStampSchema.shape })),
  /** Messages that arrived before the one that they have to follow. */
  early: z.array(requestSchema),
  /** Operations held up by a failing store or a missing definition, in order. */
  parked: queuedSchema,
  /** The rest of a long queue: those numbered `first` up to `next` are in the store, and `tail` follows them. */
  spill: z.object({ id: z.string(), first: z.number(), next: z.number(), tail: queuedSchema }).optional(),

  /** The hook calls that have an orchestration. */
  started: oneOrMany(startedSchema).nullable(),
  /** Superseded calls that may still be open. A later call of the same region waits for each one's report, or `until`. */
  awaited: oneOrMany(awaitedSchema).optional(),
  /** The last superseded calls that may yet answer. */
  unanswered: z.array(callSchema.extend({ hook: z.string(), dueAt: z.number() })).optional(),
  /** When the running alarms fire, earliest first. */
  alarms: z.array(z.number()),
  /** The orchestration of each distant alarm, by its time. */
  alarmIds: z.record(z.string(), z.string()).optional(),
  /** The pending retry: how many tries in a row have failed, and when the next is due. */
  setback: z.object({ count: z.number(), retryAt: z.number() }).nullable(),
});
export type EntityState = z.output<typeof entityStateSchema>;
const compiledSchema = z.compile(entityStateSchema);

/** Migrates and checks a stored state. Throws if this release cannot read it. */
export function readState(stored: unknown): EntityState {
  return readStored(compiledSchema, migrateStored(stored, 'entity'), "The entity's state");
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

export function addCleanup(state: EntityState, cleanup: Cleanup): void {
  state.cleanups = [...(state.cleanups ?? []), cleanup];
}
