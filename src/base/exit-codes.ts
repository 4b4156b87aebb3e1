/** What the `statehouse` command exits with. Errors carry theirs as `exitCode`. */
export const EXIT = {
  failed: 1,
  /** A file, an argument or a request is not valid. */
  invalid: 2,
  notFound: 3,
  /** Valid, but not allowed as things stand. */
  refused: 4,
  unauthorized: 5,
  unavailable: 6,
  /** A wait ran out. */
  timedOut: 7,
  /** Some of the items failed. */
  partial: 8,
} as const;
