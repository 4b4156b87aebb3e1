import { randomUUID } from 'node:crypto';
import { format } from 'node:util';
import type { InvocationContext, LogHandler } from '@azure/functions';
import type { Logger } from '../base/log.js';
import { type Handler, logSdkMessage } from './worker-protocol.js';

export type DirectCall = (input: unknown, fields?: object) => Promise<unknown>;

/**
 * Calls a function with a copy of `template`, a context that the SDK made for it. This saves the SDK
 * from parsing the function's bindings at each invocation, of which one event needs two.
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
  return async (input, fields) => {
    const context = new Context({ invocationId: randomUUID(), functionName, options, logHandler });
    for (const name of inputNames) context.extraInputs.set(name, extraInputs.get(name));
    Object.assign(context, fields);
    try {
      return await handler(input, context);
    } finally {
      clearAddedFields(context, template);
    }
  };
}

/**
 * Clears what a call added to its context, such as an entity's state. The Durable SDK makes a generator
 * function for each call, whose hidden class keeps the context alive until a major garbage collection.
 * Keeping the state too would make those collections three times as frequent.
 */
function clearAddedFields(context: InvocationContext, template: InvocationContext): void {
  for (const key of Reflect.ownKeys(context)) if (!(key in template)) Reflect.set(context, key, undefined);
}
