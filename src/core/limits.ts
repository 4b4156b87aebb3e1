export const MAX_STATES = 500;
export const MAX_ROWS = 20_000;
export const MAX_NAME_LENGTH = 100;
/** Events raised one after another within a single step. */
export const MAX_CHAIN = 100;
/** Longer notes and errors are cut. */
export const MAX_NOTE_LENGTH = 4000;
/** Below the five minutes after which Azure may hand an activity to another worker. */
export const MAX_HOOK_TIMEOUT_MS = 240_000;
/** The last moment of the year 9999. Later times have no ISO 8601 form. */
export const LATEST_TIME = 253_402_300_799_999;
/** What one instance keeps for `retry`, in problems and in characters of JSON. The rest is only in its history. */
export const MAX_PROBLEMS = 100;
export const MAX_PROBLEM_CHARACTERS = 300_000;
/** Events that wait in one instance, and their bytes as JSON. */
export const MAX_DEFERRED = 100;
export const MAX_DEFERRED_BYTES = 256 * 1024;
/** Delayed `raise`s that one instance may have pending. */
export const MAX_DELAYED_RAISES = 100;
export const SHORTEST_INTERVAL_MS = 100;
/** What one state may start, in children and in characters of their data as JSON. */
export const MAX_CHILDREN = 1000;
export const MAX_CHILDREN_CHARACTERS = 2_000_000;
/** Generations of children below one instance, so that a machine which starts itself comes to an end. */
export const MAX_GENERATIONS = 10;
/** Levels of states. */
export const MAX_DEPTH = 20;
