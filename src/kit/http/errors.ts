import { STATUS_CODES } from 'node:http';
import type { Logger } from '../../base/log.js';
import { Problem, tryLater } from '../../base/problem.js';
import { maskSealed } from '../../base/secrets.js';
import { DefinitionError } from '../../core/index.js';
import { StillPending } from '../../runtime/request-sender.js';
import { MachineNotLoadedError } from '../../runtime/runtime.js';
import { BadCursorError, StoreUnavailableError } from '../../store/store.js';
import type { ApiContext } from './context.js';

/**
 * How an API that is not ours writes its errors. The problem's own headers are added afterwards.
 * A caller that names `application/problem+json` in its Accept header gets a problem document instead.
 */
export interface ErrorFormat {
  readonly path: RegExp;
  render(problem: Problem, c: ApiContext): Response;
}

function toProblem(error: unknown, log: Logger, requestId: string): Problem {
  if (error instanceof Problem) return error;
  if (error instanceof DefinitionError)
    return new Problem(400, 'invalid-machine', error.message, { fields: { faults: error.faults } });
  if (error instanceof BadCursorError) return new Problem(400, 'invalid', error.message);
  if (error instanceof StoreUnavailableError) return tryLater(503, 'unavailable', error.message);
  if (error instanceof MachineNotLoadedError) return tryLater(503, 'machine-not-loaded', `${error.message}.`);
  log.error('A request failed', { requestId, error: error instanceof Error ? error.stack : String(error) });
  return new Problem(
    500,
    'internal',
    `The service failed. Its log has the cause, under the request id ${requestId}.`,
  );
}

/** RFC 9457. */
export function problemDocument({ status, code, message, options }: Problem): Response {
  const document = {
    ...options.fields,
    type: `urn:statehouse:${code}`,
    title: STATUS_CODES[status],
    status,
    detail: message,
    code,
  };
  return new Response(maskSealed(JSON.stringify(document)), {
    status,
    headers: { 'Content-Type': 'application/problem+json', ...options.headers },
  });
}

/** 202, with where to ask for the outcome. */
export function pendingAnswer({ address, requestId }: Pick<StillPending, 'address' | 'requestId'>): Response {
  const location = `/api/machines/${address.machine}/instances/${encodeURIComponent(address.id)}/requests/${requestId}`;
  return Response.json(
    { ...address, requestId, status: 'queued' },
    { status: 202, headers: { Location: location } },
  );
}

export function renderError(
  error: unknown,
  c: ApiContext,
  formats: readonly ErrorFormat[],
  log: Logger,
): Response {
  if (error instanceof StillPending) return pendingAnswer(error);
  const problem = toProblem(error, log, c.get('requestId'));
  if (c.req.header('accept')?.includes('application/problem+json')) return problemDocument(problem);
  const response = formats.find(({ path }) => path.test(c.req.path))?.render(problem, c);
  if (!response) return problemDocument(problem);
  for (const [name, value] of Object.entries(problem.options.headers ?? {}))
    response.headers.set(name, value);
  return response;
}
