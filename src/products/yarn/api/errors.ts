import { type ErrorFormat, masked, Problem, StillPending, tryLater } from '../../../kit/index.js';

const EXCEPTIONS: Readonly<Record<number, string>> = {
  400: 'BadRequestException',
  403: 'ForbiddenException',
  404: 'NotFoundException',
  409: 'ConflictException',
};

/** Hadoop's error format. */
export const remoteExceptions: ErrorFormat = {
  path: /^\/ws(\/|$)/,
  render(problem) {
    const exception = EXCEPTIONS[problem.status] ?? 'WebAppException';
    const javaClassName = `org.apache.hadoop.yarn.webapp.${exception}`;
    return masked(
      { RemoteException: { exception, message: problem.message, javaClassName } },
      problem.status,
    );
  },
};

/** For a request that is safe to repeat, and whose caller needs the answer. */
export function askToRepeat(error: unknown): never {
  if (error instanceof StillPending)
    throw tryLater(503, 'busy', 'The service is busy. Send the request again.');
  throw error;
}

export const hasCode = (error: unknown, ...codes: string[]): error is Problem =>
  error instanceof Problem && codes.includes(error.code);
