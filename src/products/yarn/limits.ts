// Together these keep every instance's data under the core's limit of 256 KB. Only an application's list of
// the nodes that it has run on has no bound.

export const MAX_NODES = 500;
export const MAX_NODE_VCORES = 512;
export const MAX_NODE_MEMORY_MB = 16 * 1024 * 1024;
/** Unfinished applications. */
export const MAX_APPLICATIONS = 1000;
/** Containers that the admitted applications may ask for at once. Later applications wait in SUBMITTED. */
export const MAX_DEMAND = 1000;

export const MAX_MAPS = 10_000;
export const MAX_REDUCES = 1000;
export const MAX_PARALLELISM = 500;
export const MAX_TASK_ATTEMPTS = 100;
export const MAX_COUNTERS = 120;
export const MAX_COUNTER_NAME_LENGTH = 128;

export const MAX_RESOURCES = 32;
export const MAX_COMMAND_LENGTH = 16_384;
/** A submission as JSON, which holds the files that it ships. */
export const MAX_SUBMISSION_BYTES = 160 * 1024;

export const LOG_TAIL_BYTES = 4096;
export const MAX_DIAGNOSTICS_LENGTH = 3000;
