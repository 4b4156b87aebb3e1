import { extend } from '../../base/extend.js';
import { Problem } from '../../base/problem.js';
import type { RequestOptions } from '../../runtime/request-sender.js';
import { type ApiContext, callerOf } from './context.js';

export const IDEMPOTENCY_KEY = {
  'Idempotency-Key': 'For seven days, a repeat with the same key gets the first answer and has no effect.',
};
export const IF_MATCH = { 'If-Match': 'Refuse with 412 unless the instance has this ETag.' };
export const PREFER = { Prefer: '`respond-async` answers 202 as soon as the event is durably queued.' };

/** The caller, with what `Idempotency-Key` and `If-Match` ask for. */
export function writeOptions(c: ApiContext): RequestOptions {
  const idempotencyKey = c.req
    .header('idempotency-key')
    ?.trim()
    .replace(/^"(.*)"$/, '$1');
  return extend(callerOf(c), {
    idempotencyKey: idempotencyKey || undefined,
    ifMatch: tagsIn(c.req.header('if-match')?.trim()),
  });
}

/** The caller, with what `If-Match` asks for. */
export function conditionalCallerOf(c: ApiContext): RequestOptions {
  return extend(callerOf(c), { ifMatch: tagsIn(c.req.header('if-match')?.trim()) });
}

function tagsIn(ifMatch: string | undefined): string[] | undefined {
  if (!ifMatch || ifMatch === '*') return undefined;
  return ifMatch.split(',').map((tag) => {
    const value = /^\s*(?:W\/)?"?0*(\d{1,15}(?:\.\d+)?(?:-\w+)?)"?\s*$/.exec(tag)?.[1];
    if (value === undefined)
      throw new Problem(400, 'invalid', 'If-Match takes a version as the ETag gives it, such as "3".');
    return value;
  });
}

export function prefersAsync(c: ApiContext): boolean {
  return /(^|[,;])\s*respond-async\s*($|[,;])/i.test(c.req.header('prefer') ?? '');
}
