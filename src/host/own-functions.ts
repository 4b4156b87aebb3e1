import { createHash, timingSafeEqual } from 'node:crypto';
import { messageOf } from '../base/errors.js';
import { HOSTS_OWN_PATHS } from '../base/http-function.js';
import { MAX_BODY_BYTES } from '../base/limits.js';
import { withinTime } from '../base/time-limit.js';
import { type AppFunction, type FunctionApp, functionsOf } from './function-app.js';
import {
  type HttpAnswer,
  type HttpCall,
  type HttpHandler,
  httpTriggerName,
  invokeHttp,
  problem,
} from './http-trigger.js';
import { matcherFor, type RouteMatcher } from './route-template.js';

/** Azure gives up on a request after this long. */
const LONGEST_REQUEST_MS = 230_000;

interface OwnFunction {
  readonly name: string;
  readonly methods: readonly string[] | undefined;
  readonly match: RouteMatcher;
  /** Undefined if anyone may call it. */
  readonly key: string | undefined;
}

/** Puts the app's own HTTP functions in front of Statehouse's. As on Azure, they are tried in the order of their names. */
export function withOwnFunctions(app: FunctionApp, statehouse: HttpHandler): HttpHandler {
  const catchAll = httpTriggerName(app);
  const functions = functionsOf(app, 'httpTrigger')
    .filter(({ name }) => name !== catchAll)
    .sort((a, b) => a.name.localeCompare(b.name, 'en'))
    .map((each) => prepare(each, catchAll));
  if (functions.length === 0) return statehouse;
  return (call) => {
    const { pathname } = new URL(call.url);
    for (const own of functions) {
      const params = (own.methods?.includes(call.method) ?? true) && own.match(pathname);
      if (params) return serve(app, own, call, params);
    }
    return statehouse(call);
  };
}

function prepare({ name, trigger }: AppFunction, catchAll: string): OwnFunction {
  const { route = name, methods, authLevel = 'function' } = trigger;
  const level = authLevel.toLowerCase();
  const key = level === 'anonymous' ? undefined : process.env.STATEHOUSE_FUNCTION_KEY?.trim();
  try {
    if (name.localeCompare(catchAll, 'en') > 0)
      throw new Error(
        `Azure would never call it, since its name comes after "${catchAll}", which takes every path`,
      );
    if (HOSTS_OWN_PATHS.test(route)) throw new Error('Azure keeps /admin and /runtime for its host');
    if (level !== 'anonymous' && level !== 'function')
      throw new Error(`the embedded host does not support the authLevel "${level}"`);
    if (level === 'function' && !key)
      throw new Error('its authLevel needs a key. Set STATEHOUSE_FUNCTION_KEY to a long random secret');
    return { name, methods: methods?.map((method) => method.toUpperCase()), match: matcherFor(route), key };
  } catch (error) {
    throw new Error(`The function "${name}" cannot be served: ${messageOf(error)}.`);
  }
}

async function serve(
  app: FunctionApp,
  { name, key }: OwnFunction,
  call: HttpCall,
  params: Record<string, string>,
): Promise<HttpAnswer> {
  const given = call.headers['x-functions-key'] ?? new URL(call.url).searchParams.get('code') ?? '';
  if (key !== undefined && !timingSafeEqual(hashOf(given), hashOf(key)))
    return problem(401, 'Send the function key, as the header x-functions-key or the parameter code.');
  if ((call.body?.length ?? 0) > MAX_BODY_BYTES)
    return problem(413, `The body is over the limit of ${MAX_BODY_BYTES} bytes.`);
  return withinTime(LONGEST_REQUEST_MS, `The function "${name}"`, invokeHttp(app, name, call, params));
}

function hashOf(text: string): Buffer {
  return createHash('sha256').update(text).digest();
}
