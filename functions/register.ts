import { app, type InvocationContext } from '@azure/functions';
import * as df from 'durable-functions';
import { type Application, type AppOptions, assemble } from '../src/app/application.js';
import { listFeatures } from '../src/app/features.js';
import { answer, refuseToServe } from '../src/app/http/http-trigger.js';
import { checkOptions } from '../src/app/options.js';
import { wantsTraces } from '../src/app/tracing.js';
import { messageOf } from '../src/base/errors.js';
import { HTTP_FUNCTION } from '../src/base/http-function.js';
import { runEntityOperation } from '../src/runtime/durable/entity.js';
import { runHookActivity } from '../src/runtime/durable/hook-activity.js';
import {
  alarmOrchestrator,
  hookOrchestrator,
  hookOrchestratorV1,
} from '../src/runtime/durable/orchestrators.js';
import {
  ALARM_ORCHESTRATOR,
  ENTITY_NAME,
  HOOK_ACTIVITY,
  HOOK_ORCHESTRATOR,
  HOOK_ORCHESTRATOR_V1,
} from '../src/runtime/operations.js';

export type { AppOptions } from '../src/app/application.js';

/** Adds Statehouse's functions to an Azure Functions app. Call it once, from the app's entry point. */
export function registerStatehouse(options: AppOptions = {}): void {
  checkOptions(options);
  const features = listFeatures(process.env, options.features);
  const extraInputs = [df.input.durableClient()];

  let application: Promise<Application> | undefined;
  const ready = async (context: InvocationContext): Promise<Application> => {
    application ??= assemble(process.env, { ...options, features }).catch((error: unknown) => {
      application = undefined;
      throw error;
    });
    const assembled = await application;
    assembled.services.engine.attach(context);
    return assembled;
  };

  // Existing clients of the products' APIs cannot send function keys, so the app does its own authentication.
  app.http(HTTP_FUNCTION, {
    route: '{*path}',
    methods: ['GET', 'HEAD', 'POST', 'PUT', 'PATCH', 'DELETE', 'OPTIONS'],
    authLevel: 'anonymous',
    extraInputs,
    handler: (request, context) =>
      ready(context).then(
        ({ http }) => answer(http, request),
        (error: unknown) => refuseToServe(messageOf(error)),
      ),
  });

  if (wantsTraces(process.env))
    app.hook.appTerminate(async () => (await application?.catch(() => undefined))?.services.tracer?.stop());

  df.app.entity(ENTITY_NAME, {
    extraInputs,
    handler: (context) => runEntityOperation(context, async () => (await ready(context)).services),
  });
  df.app.orchestration(HOOK_ORCHESTRATOR, hookOrchestrator);
  df.app.orchestration(HOOK_ORCHESTRATOR_V1, hookOrchestratorV1);
  df.app.orchestration(ALARM_ORCHESTRATOR, alarmOrchestrator);
  df.app.activity(HOOK_ACTIVITY, {
    extraInputs,
    handler: (input: unknown, context: InvocationContext) =>
      runHookActivity(input, async () => (await ready(context)).services),
  });

  for (const { name, cron, setting, run } of features.flatMap(({ schedules = [] }) => schedules)) {
    app.timer(name, {
      schedule: (setting && process.env[setting]?.trim()) || cron,
      extraInputs,
      async handler(_timer, context): Promise<void> {
        const { services } = await ready(context);
        if (!(await services.holds.current())) await run(services);
      },
    });
  }
}
