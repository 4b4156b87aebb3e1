import { z } from 'zod';

// What Hadoop Streaming's settings come to, as a job stores it.

const whole = z.number().int().min(0);

/** Where a line is cut into its key and its value: at that occurrence of the separator. */
const cutSchema = z.object({ separator: z.string(), keyFields: whole });
export type Cut = z.output<typeof cutSchema>;

/** One `-k`, as `sort` has it. Positions count from 1, and 0 is the end. */
const keyFieldSchema = z.object({
  field: whole,
  char: whole,
  endField: whole,
  endChar: whole,
  numeric: z.boolean(),
  reverse: z.boolean(),
});
export type KeyField = z.output<typeof keyFieldSchema>;

/** Fields count from 0. The value ends with all those from `restFrom`. */
const selectionSchema = z.object({ key: z.array(whole), value: z.array(whole), restFrom: whole.nullable() });
export type Selection = z.output<typeof selectionSchema>;

const inputSchema = z.discriminatedUnion('format', [
  z.object({ format: z.literal('text') }),
  z.object({ format: z.literal('key-value'), separator: z.string() }),
  z.object({ format: z.literal('xml'), begin: z.string(), end: z.string() }),
]);

/** A command, or one of Hadoop's own classes. */
const programSchema = z.enum(['command', 'identity', 'fields', 'aggregate']);
export type Program = z.output<typeof programSchema>;

export const rulesSchema = z.object({
  input: inputSchema,
  minSplitBytes: whole,
  mapper: programSchema,
  reducer: programSchema,
  failsOnExitCode: z.boolean(),

  mapInputSeparator: z.string(),
  mapOutput: cutSchema,
  reduceInputSeparator: z.string(),
  combineOutput: cutSchema,
  reduceOutput: cutSchema,

  /** Between the fields of a key. */
  keySeparator: z.string(),
  /** Null is by the whole key. */
  partitionBy: z.array(keyFieldSchema).nullable(),
  sortBy: z.array(keyFieldSchema),
  selection: z.object({ separator: z.string(), map: selectionSchema, reduce: selectionSchema }),

  outputSeparator: z.string(),
  codec: z.enum(['gzip', 'zlib', 'bzip2', 'Zstandard']).nullable(),
  /** A task that prints nothing leaves no part. */
  lazyOutput: z.boolean(),
});
export type Rules = z.output<typeof rulesSchema>;
