import { z } from 'zod';
import { LOG_TAIL_BYTES, MAX_NODE_MEMORY_MB, MAX_NODE_VCORES } from './limits.js';
import { privateSpecSchema, resourceSchema, specSchema } from './spec.js';
import { count, diagnosticsSchema, resultSchema, sizeSchema, workSchema } from './work.js';

// What a worker and the service say to each other. Orders and reports are each numbered from 1 per node,
// and each side skips the numbers that it has seen, so any request can be repeated.

export const WORKERS_PATH = '/ws/v1/cluster/workers';
export const PROTOCOL = 2;
export const OTHER_PROTOCOL = 'run the same release on the worker as on the service';

export const NODE_NAME = /^[A-Za-z0-9][\w.-]{0,59}$/;
export const NODE_NAME_HINT =
  'must be up to 60 letters, digits, dots, dashes and underscores, starting with a letter or digit';

export const registrationSchema = z.object({
  protocol: z.literal(PROTOCOL, `must be ${PROTOCOL}: ${OTHER_PROTOCOL}`),
  name: z.string().regex(NODE_NAME, NODE_NAME_HINT),
  /** New for each registration. The node's id is `name:session`. */
  session: count.max(9_999_999_999_999),
  memoryMb: count.min(1).max(MAX_NODE_MEMORY_MB),
  vcores: count.min(1).max(MAX_NODE_VCORES),
});
export type Registration = z.output<typeof registrationSchema>;

/** Several signs of life fit into a limit, so that a lost one does no harm. */
export const paceFor = (limitMs: number): number => Math.ceil(Math.max(limitMs / 5, 100));

export const paceSchema = z.object({ heartbeatMs: count, progressMs: count });
export type Pace = z.output<typeof paceSchema>;

export const welcomeSchema = paceSchema.extend({
  node: z.string(),
  addressRule: z.object({ localUse: z.boolean(), allowList: z.string().optional() }),
});
export type Welcome = z.output<typeof welcomeSchema>;

/** Ids name folders on the worker. */
const id = z.string().regex(/^\w[\w.:@-]{0,127}$/);
const tail = z.string().max(LOG_TAIL_BYTES).default('');

export const progressSchema = z.object({
  stdout: tail,
  stderr: tail,
  /** From 0 to 1. */
  progress: z.number().min(0).max(1).default(0),
  status: z.string().max(200).default(''),
});
export const exitSchema = z.object({
  /** Null if no process was started. */
  exitCode: z.number().int().nullable().default(null),
  /** Why it could not be started. */
  error: diagnosticsSchema,
  stdout: tail,
  stderr: tail,
  result: resultSchema.optional(),
});

const reportBodySchema = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('launched'), container: id }),
  progressSchema.extend({ kind: z.literal('progress'), container: id }),
  exitSchema.extend({ kind: z.literal('exited'), container: id, stopped: z.boolean().default(false) }),
  z.object({ kind: z.literal('downloaded'), resource: id, name: z.string().max(255), bytes: count }),
  z.object({ kind: z.literal('download-failed'), resource: id, error: diagnosticsSchema }),
  z.object({ kind: z.literal('cleaned'), app: id }),
]);
export type ReportBody = z.input<typeof reportBodySchema>;

const numbered = z.object({ seq: count });

export const heartbeatSchema = z.object({
  /** The last order that the worker has. */
  received: count.default(0),
  /** Why the worker cannot run containers. Empty when it is healthy. */
  trouble: z.string().max(1000).default(''),
  reports: z.array(numbered.and(reportBodySchema)).max(200).default([]),
});
export type Heartbeat = z.output<typeof heartbeatSchema>;
export type Report = Heartbeat['reports'][number];

const launch = z.object({
  kind: z.literal('launch'),
  app: id,
  container: id,
  work: workSchema,
  size: sizeSchema,
});
const download = z.object({ kind: z.literal('download'), app: id, resource: id, index: count });
const stop = z.object({ kind: z.literal('stop'), container: id });
const clean = z.object({ kind: z.literal('clean'), app: id });
/** The application has been deleted, and its logs go too. */
const purge = z.object({ kind: z.literal('purge'), app: id });

/** An order as its node keeps it: without anything large or secret. */
export const briefOrderSchema = z.discriminatedUnion('kind', [launch, download, stop, clean, purge]);
export type BriefOrder = z.output<typeof briefOrderSchema>;
export const queuedOrderSchema = numbered.and(briefOrderSchema);

const fullLaunch = launch.extend({
  spec: specSchema,
  environment: privateSpecSchema.shape.environment,
  /** The names of the application's resources, by index. */
  resources: z.array(z.string()),
  /** For a job: how many maps there are, and by ordinal the tasks whose first attempt did not win. */
  maps: count,
  winners: z.record(z.string(), z.number()),
});
export type LaunchOrder = z.output<typeof fullLaunch>;
const fullDownload = download.extend({ source: resourceSchema });
export type DownloadOrder = z.output<typeof fullDownload>;

/** The service could not fill the order in, and the worker is to report that it failed. */
const impossible = z.object({
  kind: z.literal('impossible'),
  order: z.union([launch, download]),
  error: z.string(),
});

export const ordersSchema = z.object({
  orders: z.array(z.discriminatedUnion('kind', [fullLaunch, fullDownload, stop, clean, purge, impossible])),
  /** The number of the last order given, for the next `after`. */
  last: count,
});
export type Orders = z.output<typeof ordersSchema>;
export type Order = Orders['orders'][number];
