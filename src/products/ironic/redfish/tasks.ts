import type { Connection } from './connection.js';
import { BmcError } from './errors.js';
import type { Reply } from './reply.js';
import { task } from './resources.js';
import type { Progress } from './step.js';

/** An Interrupted task is expected to start again. */
const FAILED = /^(Exception|Killed|Cancelled)$/;

/** The progress of a step whose write the BMC has just accepted. */
export function accepted(state: Progress, reply: Reply, now: number): Progress {
  const monitor = reply.headers.location ?? reply.json?.TaskMonitor ?? reply.json?.['@odata.id'];
  const isTask = reply.status === 202 && typeof monitor === 'string';
  return { ...state, since: now, sentAt: now, task: isTask ? monitor : undefined };
}

/**
 * Looks once at the task behind a 202, and throws if it failed. When it is not `running`, the resource
 * has the last word: a 404 may be a task that is not listed yet, or one that was already purged.
 */
export async function followTask(
  bmc: Connection,
  state: Progress,
  what: string,
): Promise<{ running: boolean; state: Progress }> {
  if (!state.task) return { running: false, state };
  const reply = await bmc.login.send({ method: 'GET', path: state.task });
  if ([403, 404, 410].includes(reply.status)) return { running: false, state };
  if ([429, 502, 503, 504].includes(reply.status)) throw reply.toError('to show its task');

  const { TaskState, TaskStatus, PercentComplete } = task.parse(reply.json ?? {});
  const ended = TaskState ? TaskState === 'Completed' : reply.status !== 202;
  if (!reply.ok || FAILED.test(TaskState ?? '') || (ended && TaskStatus === 'Critical')) {
    const bmcMessage = reply.message || undefined;
    const reason = bmcMessage ?? TaskState ?? reply.summary;
    throw new BmcError('refused', `The BMC's task ${what} failed: ${reason}`, { bmcMessage });
  }
  if (ended) return { running: false, state: { ...state, task: undefined } };
  // The deadline measures a stall, so a task that advances renews it.
  const advanced = (PercentComplete ?? 0) > (state.percent ?? 0);
  return {
    running: true,
    state: advanced ? { ...state, percent: PercentComplete, since: bmc.now() } : state,
  };
}
