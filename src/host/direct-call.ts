import { randomUUID } from 'node:crypto';
import { format } from 'node:util';
import type { InvocationContext, LogHandler } from '@azure/functions';
import type { Logger } from '../base/log.js';
import { type Handler, logSdkMessage } from './worker-protocol.js';

export type DirectCall = (input: unknown) => Promise<unknown>;

/**
 * Calls a function with contexts like `template`, which the SDK made for it. The SDK would read the
 * function's bindings anew for each invocation, and an event takes three.
 */
export function directCall(
  handler: Handler,
  template: InvocationContext,
  inputNames: readonly string[],
  log: Logger,
): DirectCall {
  // The app may have a copy of the SDK of its own.
  const Context = template.constructor as typeof InvocationContext;
  const { functionName, options, extraInputs } = template;
  const logHandler: LogHandler = (level, ...parts) => logSdkMessage(log, level, format(...parts));
  return async (input) => {
    const context = new Context({ invocationId: randomUUID(), functionName, options, logHandler });
    for (const name of inputNames) context.extraInputs.set(name, extraInputs.get(name));
    try {
      return await handler(input, context);
    } finally {
      releaseAdditions(context, template);
    }
  };
}

/**
 * The Durable SDK makes a generator function for each call, whose hidden class keeps the context alive
 * until a major collection. An entity's state hangs on it, and would make those three times as frequent.
 */
function releaseAdditions(context: InvocationContext, template: InvocationContext): void {
  for (const key of Reflect.ownKeys(context)) if (!(key in template)) Reflect.set(context, key, undefined);
}
