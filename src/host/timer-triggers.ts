import { Cron } from 'croner';
import { messageOf } from '../base/errors.js';
import type { Logger } from '../base/log.js';
import { type AppFunction, type FunctionApp, functionsOf } from './function-app.js';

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
      log.error(`The timer trigger "${name}" failed.`, { error: error?.stack ?? messageOf(error) }),
    );
  const job = parseSchedule(name, trigger.schedule ?? '').schedule(run);
  if (trigger.runOnStartup) void job.trigger();
  return job;
}

function parseSchedule(name: string, cron: string): Cron {
  try {
    if (cron.trim().split(/\s+/).length !== 6) throw new Error('it needs six fields, seconds first');
    const job = new Cron(cron, { utcOffset: 0, protect: true });
    if (!job.nextRun()) throw new Error('that time never comes');
    return job;
  } catch (error) {
    throw new Error(`The schedule "${name}" cannot run at "${cron}": ${messageOf(error)}.`);
  }
}
