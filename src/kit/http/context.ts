import type { Context } from 'hono';
import { Problem } from '../../base/problem.js';
import { MASK } from '../../base/secrets.js';
import { quote } from '../../base/text.js';
import type { RequestOptions } from '../../runtime/request-sender.js';
import { mayReach, type Principal } from '../roles.js';

export interface ApiEnv {
  /** The body comes as bytes beside the request, not as its stream: read it with `readJson` or `readText`. */
  Bindings: {
    body: Uint8Array;
    /** For the app, which fills in `body` once the caller has been let in. */
    receive?(): Promise<ArrayBuffer>;
    /** Aborts when the caller has gone. Azure's host does not tell. */
    hungUp?(): AbortSignal | undefined;
  };
  Variables: {
    /** Undefined on a route that anyone may call, when no valid credentials came with the request. */
    principal: Principal | undefined;
    requestId: string;
    /** The request's span, while traces are exported. */
    traceparent: string | undefined;
  };
}

export type ApiContext = Context<ApiEnv>;

/** Who is asking, for a write to an instance. */
export function callerOf(c: ApiContext): RequestOptions {
  return {
    by: c.get('principal')?.name ?? 'anonymous',
    trace: c.get('requestId'),
    traceparent: c.get('traceparent'),
  };
}

/** Throws a 403 `Problem` if the caller is limited to other machines. */
export function requireReach(c: ApiContext, machine: string): void {
  const principal = c.get('principal');
  if (mayReach(principal, machine)) return;
  const detail = `This needs the machine ${quote(machine)}, and ${principal?.name} is limited to ${principal?.machines?.join(', ')}.`;
  throw new Problem(403, 'forbidden', detail);
}

/** The path for a log. A folder that looks like a 256-bit key may be all that guards what is under it. */
export function loggedPath(c: ApiContext): string {
  return c.req.path.replace(/\/[\w-]{43}(?=\/)/g, `/${MASK}`);
}
