import { extend } from '../../base/extend.js';
import { Problem } from '../../base/problem.js';
import { type ApiContext, callerOf } from '../../kit/http/context.js';
import type { RequestOptions } from '../../runtime/request-sender.js';

export const IDEMPOTENCY_KEY = {
  'Idempotency-Key': 'For seven days, a repeat with the same key gets the first answer and has no effect.',
};
export const IF_MATCH = { 'If-Match': 'Refuse with 412 unless the instance is at this version.' };
export const PREFER = { Prefer: '`respond-async` answers 202 as soon as the event is durably queued.' };

/** The caller, with what `Idempotency-Key` and `If-Match` ask for. */
export function writeOptions(c: ApiContext): RequestOptions {
  const idempotencyKey = c.req
    .header('idempotency-key')
    ?.trim()
    .replace(/^"(.*)"$/, '$1');
  return extend(callerOf(c), {
    idempotencyKey: idempotencyKey || undefined,
    ifVersion: versionsIn(c.req.header('if-match')?.trim()),
  });
}

function versionsIn(ifMatch: string | undefined): number[] | undefined {
  if (!ifMatch || ifMatch === '*') return undefined;
  return ifMatch.split(',').map((tag) => {
    const version = /^\s*(?:W\/)?"?(\d{1,15})"?\s*$/.exec(tag)?.[1];
    if (version === undefined)
      throw new Problem(400, 'invalid', 'If-Match takes a version as the ETag gives it, such as "3".');
    return Number(version);
  });
}

export function prefersAsync(c: ApiContext): boolean {
  return /(^|[,;])\s*respond-async\s*($|[,;])/i.test(c.req.header('prefer') ?? '');
}
