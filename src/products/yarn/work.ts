import { z } from 'zod';
import { MAX_COUNTER_NAME_LENGTH, MAX_COUNTERS, MAX_DIAGNOSTICS_LENGTH, MAX_MAPS } from './limits.js';

export const count = z.number().int().min(0);

export const sizeSchema = z.object({ memoryMb: count, vcores: count });
export type Size = z.output<typeof sizeSchema>;

export const taskRefSchema = z.object({ type: z.enum(['map', 'reduce']), index: count });

/** File work that a job needs done on a worker, before and after its tasks. */
export const choreSchema = z.enum(['plan', 'commit', 'abort']);
export type Chore = z.output<typeof choreSchema>;

/** What a container is for. Commands and paths stay in the application, and are looked up at launch. */
export const workSchema = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('command'), attempt: count }),
  z.object({ kind: choreSchema }),
  z.object({ kind: z.literal('task'), task: taskRefSchema, attempt: count }),
]);
export type Work = z.output<typeof workSchema>;

export const isChore = ({ kind }: Work): boolean => kind !== 'command' && kind !== 'task';

const counterName = z.string().max(MAX_COUNTER_NAME_LENGTH);
export const countersSchema = z
  .array(z.object({ group: counterName, name: counterName, value: z.number() }))
  .max(MAX_COUNTERS);

/** What only the worker can know about a job's container. */
export const resultSchema = z.object({
  maps: count.max(MAX_MAPS).optional(),
  counters: countersSchema.optional(),
});
export type Result = z.output<typeof resultSchema>;

/** Hadoop's exit statuses for a container that did not end by its own doing. */
export const EXIT = {
  invalid: -1000,
  aborted: -100,
  disksFailed: -101,
  preempted: -102,
  killedByMaster: -105,
  killedByResourceManager: -106,
} as const;

const BLAMELESS: readonly number[] = [
  EXIT.aborted,
  EXIT.disksFailed,
  EXIT.preempted,
  EXIT.killedByResourceManager,
];

/** The cluster ended it, so it does not count against any limit of attempts. */
export const isBlameless = (exitStatus: number): boolean => BLAMELESS.includes(exitStatus);

/** Keeps both ends: the start says what failed, and the end of stderr says why. */
export function shorten(text: string): string {
  if (text.length <= MAX_DIAGNOSTICS_LENGTH) return text;
  const head = MAX_DIAGNOSTICS_LENGTH / 6;
  return `${text.slice(0, head)}…${text.slice(head + 1 - MAX_DIAGNOSTICS_LENGTH)}`;
}

export const diagnosticsSchema = z.string().default('').transform(shorten);

export const outcomeSchema = z.object({
  exitStatus: z.number().int().default(EXIT.invalid),
  diagnostics: diagnosticsSchema,
  result: resultSchema.optional(),
  /** Its worker was gone, or did not confirm a stop. */
  abandoned: z.boolean().optional(),
});
export type Outcome = z.output<typeof outcomeSchema>;

export const finalStatusSchema = z.enum(['UNDEFINED', 'SUCCEEDED', 'FAILED', 'KILLED']);
export type FinalStatus = z.output<typeof finalStatusSchema>;
