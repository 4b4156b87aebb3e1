import type { Context } from 'hono';
import type { RequestOptions } from '../../runtime/request-sender.js';
import type { Principal } from '../roles.js';

export interface ApiEnv {
  /** The body comes as bytes beside the request, not as its stream: read it with `readJson` or `readText`. */
  Bindings: {
    body: Uint8Array;
    /** Aborts when the caller has gone. Azure's host does not tell. */
    hungUp?(): AbortSignal | undefined;
  };
  Variables: {
    /** Undefined on a route that anyone may call, when no valid credentials came with the request. */
    principal: Principal | undefined;
    requestId: string;
  };
}

export type ApiContext = Context<ApiEnv>;

/** Who is asking, for a write to an instance. */
export function callerOf(c: ApiContext): RequestOptions {
  return { by: c.get('principal')?.name ?? 'anonymous', trace: c.get('requestId') };
}
