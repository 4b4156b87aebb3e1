import { z } from 'zod';
import { EXIT } from '../base/exit-codes.js';
import { parseUnrounded } from '../base/json.js';

/** The service answered with an error. */
export class ApiError extends Error {
  override readonly name = 'ApiError';

  constructor(
    readonly status: number,
    /** The kind of problem, such as `not-allowed` or `not-found`. */
    readonly code: string,
    message: string,
    /** The whole problem document, with fields such as `allowedEvents` or `faults`. */
    readonly problem: Readonly<Record<string, unknown>> = {},
  ) {
    super(message);
  }

  get exitCode(): number {
    if (this.status === 404) return EXIT.notFound;
    if ([401, 403].includes(this.status)) return EXIT.unauthorized;
    if ([409, 412].includes(this.status)) return EXIT.refused;
    if (isTemporary(this)) return EXIT.unavailable;
    return this.status >= 400 && this.status < 500 ? EXIT.invalid : EXIT.failed;
  }
}

/** No answer came. A write may or may not have been made. */
export class ConnectionError extends Error {
  override readonly name = 'ConnectionError';
  readonly exitCode = EXIT.unavailable;
}

/** Nothing was sent, since a setting or an argument is not valid. */
export class ArgumentError extends Error {
  override readonly name = 'ArgumentError';
  readonly exitCode = EXIT.invalid;
}

export class WaitTimeoutError extends Error {
  override readonly name = 'WaitTimeoutError';
  readonly exitCode = EXIT.timedOut;
}

/** Whether the same request may work in a moment. */
export function isTemporary(error: unknown): boolean {
  return (
    error instanceof ConnectionError ||
    (error instanceof ApiError && [429, 502, 503, 504].includes(error.status))
  );
}

const problemSchema = z.looseObject({ detail: z.string(), code: z.string().default('error') });
const ironicErrorSchema = z.object({ error_message: z.string() });
const ironicFaultSchema = z.object({ faultstring: z.string() });

/** Reads a problem document or an error in Ironic's format. Anything else is not from Statehouse. */
export function errorFromAnswer(status: number, body: unknown, origin: string): ApiError {
  const { data: problem } = problemSchema.safeParse(body);
  if (problem) return new ApiError(status, problem.code, problem.detail, problem);
  const wrapped = ironicErrorSchema.safeParse(body).data?.error_message;
  const fault = wrapped && (ironicFaultSchema.safeParse(parseJson(wrapped)).data?.faultstring ?? wrapped);
  return new ApiError(status, 'error', fault || `${origin} answered ${status}, and not as Statehouse does.`);
}

/** Undefined if the text is not JSON. A number that would be rounded is Infinity, which no request may carry. */
export function parseJson(text: string): unknown {
  try {
    return parseUnrounded(text);
  } catch {
    return undefined;
  }
}
