import { done, failed, type HookFunction, type HookOutcome, retry } from '../../../index.js';
import {
  MissingKeyError,
  messageOf,
  Problem,
  type Services,
  StoreUnavailableError,
} from '../../../kit/index.js';
import { AgentError } from '../agent/client.js';
import { option } from '../drivers/options.js';
import type { NodeData } from '../node/data.js';
import type { WorkEvent } from '../node/event-names.js';
import { isAgentTask, isBmcTask } from '../node/operation.js';
import { currentTask } from '../node/proceed.js';
import { BmcError } from '../redfish/index.js';
import { doAgentTask, fetchLogs } from './agent-tasks.js';
import { doBmcTask } from './bmc-tasks.js';
import { buildMedia } from './build-media.js';
import { finished, TaskError, type Work } from './context.js';

const DEFAULT_ATTEMPTS = 5;

/** Does one step of a node's current task: at most one outside write, behind the fence. */
export function workHook(services: Services): HookFunction<NodeData, WorkEvent> {
  return async (hook) => {
    const attempts = option(hook.data, 'redfish_connection_attempts') ?? DEFAULT_ATTEMPTS;
    // A call that ran out of time, or ended the process, is repeated without a verdict from below.
    if (hook.attempt > attempts)
      return failed('Its last try took over four minutes, or the service kept stopping during it');
    try {
      return await doTask({ services, hook });
    } catch (error) {
      if (error instanceof StoreUnavailableError || error instanceof MissingKeyError) throw error;
      const message = messageOf(error);
      if (!isTransient(error)) return failed(message);
      if (hook.attempt < attempts)
        return retry(message, error instanceof BmcError ? error.retryAfterMs : undefined);
      return failed(hook.attempt > 1 ? `${message} (tried ${hook.attempt} times)` : message);
    }
  };
}

function isTransient(error: unknown): boolean {
  if (error instanceof Problem) return error.status === 429 || error.status === 503;
  return (
    (error instanceof BmcError || error instanceof AgentError || error instanceof TaskError) &&
    error.transient
  );
}

async function doTask(work: Work): Promise<HookOutcome<WorkEvent>> {
  const task = currentTask(work.hook.data);
  if (!task) return done();
  if (isBmcTask(task)) return doBmcTask(work, task);
  if (isAgentTask(task)) return doAgentTask(work, task);
  if (task.do === 'build_media') return buildMedia(work, task.medium);
  if (task.do === 'collect_logs') return fetchLogs(work, task);
  // A pause is over by the time its hook is called.
  return finished();
}
