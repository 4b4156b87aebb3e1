import { Cron } from 'croner';
import { messageOf } from '../base/errors.js';
import type { Logger } from '../base/log.js';
import { type AppFunction, type FunctionApp, functionsOf } from './loader.js';

/** Runs a timer trigger once, whatever its schedule. */
export async function invokeTimer(app: FunctionApp, name: string): Promise<void> {
  await app.invoke(name, { json: JSON.stringify({ IsPastDue: false, Schedule: { AdjustForDST: false } }) });
}

/** Runs each timer trigger on its six-field schedule in UTC. A run that is due during another is skipped. */
export function startTimerTriggers(app: FunctionApp, log: Logger): { stop(): void } {
  const jobs = functionsOf(app, 'timerTrigger').map((timer) => schedule(app, timer, log));
  return {
    stop(): void {
      for (const job of jobs) job.stop();
    },
  };
}

function schedule(app: FunctionApp, { name, trigger }: AppFunction, log: Logger): Cron {
  const run = (): Promise<void> =>
    invokeTimer(app, name).catch((error) =>
      log.error(`The timer trigger "${name}" failed.`, { error: messageOf(error) }),
    );
  const job = new Cron(trigger.schedule ?? '', { utcOffset: 0, protect: true }, run);
  if (trigger.runOnStartup) void job.trigger();
  return job;
}
