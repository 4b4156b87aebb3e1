import { hashOf } from './hash.js';

/** Times are in milliseconds. */
export interface BackoffPolicy {
  readonly first: number;
  readonly longest: number;
  /** Default 2. */
  readonly factor?: number;
}

/**
 * The pause after the given attempt, counted from 1. With a `seed`, up to a quarter is taken off as jitter.
 * The jitter is a hash of the seed, so that instances spread out and a step stays repeatable.
 */
export function backoff(
  attempt: number,
  { first, longest, factor = 2 }: BackoffPolicy,
  seed?: string,
): number {
  const pause = Math.min(first * factor ** (attempt - 1), longest);
  return Math.ceil(seed === undefined ? pause : pause * (1 - jitter(attempt, seed)));
}

function jitter(attempt: number, seed: string): number {
  return ((hashOf(seed, attempt) >>> 8) % 1000) / 4000;
}
