import type { Logger } from '../base/log.js';
import type { FunctionApp } from './function-app.js';
import type { HttpHandler } from './http-trigger.js';

// What works here and would fail on Azure. A site that never moves loses nothing by it, so it is logged, not refused.

/** `functionTimeout` in host.json. */
export const FUNCTION_TIMEOUT_MS = 600_000;

/** Azure's host passes on no body whose length was not announced. */
export function warningOfChunks(handle: HttpHandler, log: Logger): HttpHandler {
  let hasWarned = false;
  return (call) => {
    if (!hasWarned && call.headers['transfer-encoding'] && call.body?.length) {
      hasWarned = true;
      log.warn('A client sends its bodies in chunks. Azure would answer 411: it needs a Content-Length', {
        client: call.headers['user-agent'],
      });
    }
    return handle(call);
  };
}

export function warningOfOverruns(app: FunctionApp, log: Logger): FunctionApp {
  return {
    ...app,
    invoke(name, trigger) {
      const warn = (): void =>
        log.error(`The function "${name}" has run for ten minutes. Azure would end the whole worker now.`);
      const timer = setTimeout(warn, FUNCTION_TIMEOUT_MS).unref();
      return app.invoke(name, trigger).finally(() => clearTimeout(timer));
    },
  };
}
