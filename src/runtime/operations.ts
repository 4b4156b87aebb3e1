import { z } from 'zod';
import { parseDuration } from '../base/duration.js';
import { addressSchema, digest } from './address.js';

/** These names are stored in running orchestrations. New behaviour needs a new name beside the old. */
export const ENTITY_NAME = 'instance';
export const HOOK_ORCHESTRATOR = 'hook_v2';
/** Nothing starts it, but 0.1.0 may have left some running. */
export const HOOK_ORCHESTRATOR_V1 = 'hook_v1';
export const ALARM_ORCHESTRATOR = 'alarm_v1';
export const HOOK_ACTIVITY = 'run_hook_v1';

const data = z.unknown().optional();
/** It starts or cancels one of a state's `children`. */
const inChart = z.boolean().optional();

export const messageSchema = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('send'), to: addressSchema, event: z.string(), data, inChart }),
  z.object({ kind: z.literal('spawn'), to: addressSchema, data, child: z.boolean(), inChart }),
]);

export const childEndSchema = addressSchema.extend({
  state: z.string().nullable(),
  failed: z.boolean(),
  data,
});

/** An instance that is deleted along with its parent. */
export interface Descendant {
  readonly machine: string;
  readonly id: string;
  readonly incarnation: string;
  readonly descendants: readonly Descendant[];
}
const generationSchema = z.array(addressSchema.extend({ incarnation: z.string(), descendants: z.unknown() }));
const isDescendants = (value: unknown): boolean =>
  z.validate(generationSchema, value) && value.every(({ descendants }) => isDescendants(descendants));
/** Not a recursive schema, which would keep every schema around it from being compiled. */
const descendantsSchema = z.custom<readonly Descendant[]>(isDescendants);

const intentSchema = z.discriminatedUnion('kind', [
  z.object({
    kind: z.literal('create'),
    state: z.string().optional(),
    data,
    parent: addressSchema.optional(),
    machineVersion: z.number().optional(),
    /** Set for one of a state's `children`. See `Instance`. */
    generation: z.number().optional(),
  }),
  z.object({
    kind: z.literal('event'),
    name: z.string(),
    data,
    to: z.string().optional(),
    target: z.string().optional(),
    external: z.boolean().optional(),
    inChart,
  }),
  z.object({ kind: z.literal('child-ended'), child: childEndSchema }),
  z.object({ kind: z.literal('delete'), descendants: descendantsSchema.optional() }),
  z.object({ kind: z.literal('move'), to: z.string(), reason: z.string(), runHooks: z.boolean().optional() }),
  z.object({ kind: z.literal('resume') }),
  z.object({
    kind: z.literal('migrate'),
    from: z.number().optional(),
    to: z.number(),
    states: z.record(z.string(), z.string()),
    drop: z.array(z.string()).readonly().optional(),
  }),
  z.object({ kind: z.literal('retry') }),
  z.object({ kind: z.literal('dismiss') }),
  /** Returns a message to the instance that sent it. */
  z.object({ kind: z.literal('undelivered'), message: messageSchema, code: z.string(), detail: z.string() }),
  z.object({ kind: z.literal('reseal') }),
  z.object({ kind: z.literal('reindex') }),
]);
export type Intent = z.output<typeof intentSchema>;

export const requestStampSchema = z.object({ id: z.string(), at: z.number() });
export type RequestStamp = z.output<typeof requestStampSchema>;

/** Takes effect once, however often it is delivered, and gets a verdict. */
export const requestSchema = z.object({
  op: z.literal('request'),
  address: addressSchema,
  ...requestStampSchema.shape,
  intent: intentSchema,
  by: z.string(),
  /** The HTTP request that led to it, for logs. */
  trace: z.string().optional(),
  /** The span that led to it, while traces are exported. */
  traceparent: z.string().optional(),
  /** Set when the id comes from an Idempotency-Key: a digest of what was asked. */
  fingerprint: z.string().optional(),
  /** With a fingerprint: a signature of the request's secrets, which the fingerprint leaves out. */
  secretsSignature: z.string().optional(),
  ifMatch: z.array(z.string()).optional(),
  /** In requests that 0.1.0 queued. */
  ifVersion: z.array(z.number()).optional(),
  ifIncarnation: z.string().optional(),
  ifState: z.array(z.string()).optional(),
  /** Asks for a copy of the instance in the verdict. */
  echo: z.boolean().optional(),
  /** From another instance, so nobody reads the verdict. */
  fromInstance: z.boolean().optional(),
  /** That instance. It is told if the request does not take effect. Absent if it was deleted as it sent this. */
  sender: addressSchema.extend({ incarnation: z.string() }).optional(),
  /** It follows a spawn, so it is not meant for another instance's child. */
  toChild: z.boolean().optional(),
  /** That instance's previous request to this one, which has to be handled first. */
  after: requestStampSchema.optional(),
});
export type Request = z.output<typeof requestSchema>;

const report = { event: z.string().optional(), data, to: z.string().optional() };
const holds = z.boolean().optional();
const inDoubt = z.boolean().optional();
const delay = z.number().refine((ms) => parseDuration(ms) !== undefined);

export const hookOutcomeSchema = z.discriminatedUnion('kind', [
  z.object({
    kind: z.literal('done'),
    ...report,
    holds,
    reason: z.string().optional(),
    note: z.string().optional(),
  }),
  z.object({ kind: z.literal('working'), after: delay, memo: data, ...report }),
  z.object({ kind: z.literal('retry'), error: z.string(), after: delay.optional(), inDoubt }),
  z.object({ kind: z.literal('failed'), error: z.string(), holds, inDoubt }),
]);

export const hookCallSchema = z.object({ address: addressSchema, incarnation: z.string(), step: z.number() });
export type HookCall = z.output<typeof hookCallSchema>;

export function hookOrchestrationId({ address, incarnation, step }: HookCall): string {
  return `hook-${digest(JSON.stringify({ address, incarnation, step }))}`;
}

/** With no outcome, the call was superseded, or the service itself could not make or finish it. */
export const hookResultSchema = z.object({
  op: z.literal('result'),
  ...hookCallSchema.shape,
  outcome: hookOutcomeSchema.optional(),
  cause: z.string().optional(),
  /** The activity itself failed, as it does when its process ends. */
  crashed: z.boolean().optional(),
  /** The call was not made, since the machine's hooks are paused. */
  isPaused: z.boolean().optional(),
  /** No process has begun a call of the machine since then. */
  pausedSince: z.number().optional(),
  traceparent: z.string().optional(),
  /** When the reporting process started. An earlier one may have made a call that was due before that. */
  startedAt: z.number().optional(),
  at: z.number().optional(),
});
export type HookResult = z.output<typeof hookResultSchema>;

/** A kind is never removed or changed, since one may still be queued. New behaviour gets a new kind. */
const operationSchema = z.discriminatedUnion('op', [
  requestSchema,
  hookResultSchema,
  z.object({ op: z.literal('flush') }),
  /** Does whatever is due by `at`. */
  z.object({ op: z.literal('wake'), at: z.number() }),
  /** The orchestration of the alarm at this time, or of this call, has failed. */
  z.object({ op: z.literal('lost'), alarm: z.number().optional(), call: hookCallSchema.optional() }),
  /** Gives an entity what another service had stored for it. */
  z.object({ op: z.literal('restore'), stored: z.unknown() }),
  /** Frees a unique value unless the instance holds it. */
  z.object({
    op: z.literal('audit'),
    address: addressSchema,
    claim: z.string(),
    revision: z.number().optional(),
  }),
]);
export type Operation = z.output<typeof operationSchema>;
const compiledSchema = z.compile(operationSchema);

/** The engine and the SDK both rewrite parts of JSON that they can see, so everything travels as one string. */
export const envelopeSchema = z.object({ format: z.literal(1), json: z.string() });
export type Envelope = z.output<typeof envelopeSchema>;

export function wrap(operation: Operation): Envelope {
  return { format: 1, json: JSON.stringify(operation) };
}

/** Undefined if this release cannot read it. Fields that it does not know are kept. */
export function unwrap(input: unknown): Operation | undefined {
  try {
    const operation: unknown = JSON.parse(envelopeSchema.parse(input).json);
    return z.validate(compiledSchema, operation) ? operation : undefined;
  } catch {
    return undefined;
  }
}
