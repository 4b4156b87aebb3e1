import { z } from 'zod';
import { Problem } from '../base/problem.js';

const allowedSchema = z.array(z.string()).catch([]);

/** The machine refused. Nothing changed. */
export class RefusedError extends Error {
  override readonly name = 'RefusedError';
  /** The service's code for the refusal, such as `not-allowed`. */
  readonly code: string;
  readonly allowed: readonly string[];

  constructor({ message, code, options }: Problem) {
    super(message);
    this.code = code;
    this.allowed = allowedSchema.parse(options.fields?.allowedEvents);
  }
}

/** Runs `work`, and throws a `RefusedError` where the service would answer with a problem. */
export function orRefused<Result>(work: () => Result): Result {
  try {
    return work();
  } catch (error) {
    throw error instanceof Problem ? new RefusedError(error) : error;
  }
}
