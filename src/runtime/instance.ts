import { z } from 'zod';
import { type Change, hooksOf, type Snapshot } from '../core/index.js';
import { countedIn, countedLabel } from '../store/counted-labels.js';
import { entityFormat, migrateStored } from '../store/migrations/entities.js';
import type { InstanceRow } from '../store/store.js';
import { readStored } from '../store/stored-value.js';
import { addressSchema, formatAddress } from './address.js';
import { currentFormat } from './formats.js';
import { childEndSchema, messageSchema } from './operations.js';

/** A snapshot, with the service's own facts about it. */
export interface Instance<State extends string = string, Data = unknown> extends Snapshot<State, Data> {
  readonly machine: string;
  readonly machineVersion: number;
  /** Tells this instance from an earlier or later one with the same id. */
  readonly incarnation: string;
  readonly createdAt: number;
  readonly updatedAt: number;
  /** The incarnation of the parent. Absent from children that 0.1.0 made. */
  readonly parentIncarnation?: string;
  /** Set on one of a state's `children` until it has reported its end. It counts such parents above it, from 1. */
  readonly generation?: number;
  /** An earlier instance had this id. */
  readonly reusesId?: boolean;
  /** Changes since the last history row. */
  readonly quietChanges?: number;
  /** Encrypts the data in its stored verdicts and history, so that deleting the instance erases that too. */
  readonly answerKey?: string;
}

const since = { cause: z.string(), since: z.number() };

const names = z.array(z.string()).readonly();
const timerSchema = z.object({
  name: z.string(),
  state: z.string().optional(),
  at: z.number().nullable(),
  since: z.number(),
});
const deferredSchema = z.object({ name: z.string(), since: z.number() });

const childGroupSchema = z.object({
  state: z.string(),
  machine: z.string(),
  prefix: z.string(),
  count: z.number(),
  running: z.array(z.number()).readonly(),
});

const hookRunSchema = z.object({
  name: z.string(),
  run: z.number(),
  step: z.number().optional(),
  state: z.string().optional(),
  regions: names.optional(),
  input: z.unknown().optional(),
  memo: z.unknown().optional(),
  attempt: z.number(),
  notBefore: z.number(),
  startedAt: z.number().optional(),
  failure: z.object(since).optional(),
  pauses: z.number().optional(),
  traceparent: z.string().optional(),
});

const problemSchema = z.discriminatedUnion('kind', [
  z.object({ ...since, kind: z.literal('hook'), hook: hookRunSchema }),
  z.object({ ...since, kind: z.literal('timeout'), tries: z.number(), nextTry: z.number() }),
  z.object({
    ...since,
    kind: z.literal('answer'),
    hook: z.string(),
    answer: z.object({ late: z.boolean() }).optional(),
  }),
  z.object({ ...since, kind: z.literal('message'), message: messageSchema }),
  z.object({ ...since, kind: z.literal('deferred'), event: deferredSchema }),
  z.object({ ...since, kind: z.literal('child'), child: childEndSchema }),
  z.object({ ...since, kind: z.literal('reported') }),
  z.object({ ...since, kind: z.literal('parked'), waiting: z.number(), nextTry: z.number() }),
]);

export const instanceSchema = z.object({
  machine: z.string(),
  machineVersion: z.number(),
  incarnation: z.string(),
  createdAt: z.number(),
  updatedAt: z.number(),
  id: z.string(),
  parent: addressSchema.nullable(),
  state: z.string(),
  target: z.string().nullable(),
  version: z.number(),
  visit: z.number(),
  enteredAt: z.number(),
  deadline: z.number().nullable(),
  hook: hookRunSchema.nullable(),
  hookStep: z.number(),
  data: z.unknown(),
  active: names.optional(),
  timers: z.array(timerSchema).readonly().optional(),
  otherHooks: z.array(hookRunSchema).readonly().optional(),
  remembered: z.record(z.string(), names).optional(),
  deferred: z.array(deferredSchema).readonly().optional(),
  children: z.array(childGroupSchema).readonly().optional(),
  generation: z.number().optional(),
  problems: z.array(problemSchema).readonly().optional(),
  parentIncarnation: z.string().optional(),
  reusesId: z.boolean().optional(),
  quietChanges: z.number().optional(),
  answerKey: z.string().optional(),
}) satisfies z.ZodType<Instance>;

export const changeSchema = z.object({
  version: z.number(),
  at: z.number(),
  event: z.string(),
  from: z.string().nullable(),
  to: z.string().nullable(),
  by: z.string(),
  error: z.string().optional(),
  note: z.string().optional(),
  superseded: z.string().optional(),
  entered: names.optional(),
  active: names.optional(),
}) satisfies z.ZodType<Change>;

const rowBodySchema = z.compile(z.object({ format: currentFormat, instance: instanceSchema }));

/** The label that holds `machine/id` of the parent. */
export const PARENT_LABEL = '$parent';
export const PARENT_INCARNATION_LABEL = '$parentIncarnation';
/** The label of an instance that has a problem. */
export const PROBLEM_LABEL = '$problem';
/** The label of an instance with a hook that waits for its machine's hooks to be resumed. */
export const PAUSED_LABEL = '$paused';

/** Changes whenever the instance does. It is the plain version, unless that could also mean another snapshot. */
export function etagOf({ version, quietChanges, reusesId, incarnation }: Instance): string {
  return `${version}${quietChanges ? `.${quietChanges}` : ''}${reusesId ? `-${incarnation}` : ''}`;
}

/** For a child that names this parent's id. The id may have belonged to another instance then. */
export function isChildOf(
  child: Pick<Instance, 'parentIncarnation' | 'createdAt'>,
  parent: Pick<Instance, 'incarnation' | 'createdAt'>,
): boolean {
  const { parentIncarnation } = child;
  return parentIncarnation ? parentIncarnation === parent.incarnation : child.createdAt >= parent.createdAt;
}

export function toRow(instance: Instance, labels: Record<string, string>, revision: number): InstanceRow {
  const { machine, id, incarnation, createdAt, state, enteredAt, parent, parentIncarnation } = instance;
  const all = { ...labels };
  if (parent) all[PARENT_LABEL] = formatAddress(parent);
  if (parentIncarnation) all[PARENT_INCARNATION_LABEL] = parentIncarnation;
  if (hooksOf(instance).some(({ pauses }) => pauses)) all[PAUSED_LABEL] = 'true';
  if (instance.problems || hooksOf(instance).some(({ failure }) => failure)) {
    all[PROBLEM_LABEL] = 'true';
    for (const counted of ['', state, ...countedIn(labels, 'also')])
      all[countedLabel('problems', counted)] = '';
  }
  return {
    machine,
    id,
    incarnation,
    revision,
    createdAt,
    state,
    enteredAt,
    labels: all,
    body: { format: entityFormat(), instance } satisfies z.input<typeof rowBodySchema>,
  };
}

/** Throws an `UnreadableError` for a row of a newer format. */
export function fromRow(row: InstanceRow): Instance {
  const body = migrateStored(row.body, 'copy');
  return readStored(rowBodySchema, body, `The instance ${formatAddress(row)}`).instance;
}
