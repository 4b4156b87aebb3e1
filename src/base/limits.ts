export const MAX_BODY_BYTES = 1024 * 1024;
export const MAX_NESTING = 64;
/** For an instance's data, an event's data and a hook's answer, each as JSON. */
export const MAX_DATA_BYTES = 256 * 1024;
export const MAX_ID_LENGTH = 128;
export const MAX_PAGE_SIZE = 1000;
/** Past this a page ends early, in bytes of stored JSON. */
export const MAX_PAGE_BYTES = 4 * 1024 * 1024;
/** Writes that one process holds open for their verdicts, and as many long polls. */
export const MAX_WAITING_REQUESTS = 2000;
/** Azure ends a request at 230 seconds. */
export const MAX_WAIT_SECONDS = 200;
/** Callers are refused while this many operations are parked in an instance. */
export const MAX_PARKED = 1000;
