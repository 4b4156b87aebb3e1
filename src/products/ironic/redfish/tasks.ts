import type { Connection } from './connection.js';
import { BmcError } from './errors.js';
import type { Reply } from './reply.js';
import { task, taskService } from './resources.js';
import type { Progress } from './step.js';

/** An Interrupted task is expected to start again. */
const FAILED = /^(Exception|Killed|Cancelled)$/;

/** Where to follow a write that the BMC has accepted, if it is not done yet. */
export function taskOf({ status, headers, json }: Reply): string | undefined {
  const monitor = headers.location ?? json?.TaskMonitor ?? json?.['@odata.id'];
  const isTask = status === 202 || typeof json?.TaskState === 'string';
  return isTask && typeof monitor === 'string' ? monitor : undefined;
}

/** The progress of a step whose write the BMC has just accepted. */
export function accepted(state: Progress, reply: Reply, now: number): Progress {
  return { ...state, since: now, sentAt: now, task: taskOf(reply) };
}

export type TaskView =
  | { readonly is: 'missing' | 'completed' }
  | { readonly is: 'open'; readonly state?: string; readonly percent?: number; readonly message: string };

/** Throws if the task failed. A missing one is not listed yet, or was purged already. */
export async function lookAtTask(bmc: Connection, path: string, what: string): Promise<TaskView> {
  const reply = await bmc.login.send({ method: 'GET', path });
  if ([403, 404, 410].includes(reply.status)) return { is: 'missing' };
  const { TaskState, TaskStatus, PercentComplete } = task.parse(reply.json ?? {});
  if ([429, 502, 503, 504].includes(reply.status)) throw reply.toError('to show its task');

  const ended = TaskState ? TaskState === 'Completed' : reply.status !== 202;
  if (!reply.ok || FAILED.test(TaskState ?? '') || (ended && TaskStatus === 'Critical')) {
    const bmcMessage = reply.message || undefined;
    const reason = bmcMessage ?? TaskState ?? reply.summary;
    throw new BmcError('refused', `The BMC's task ${what} failed: ${reason}`, { bmcMessage });
  }
  return ended
    ? { is: 'completed' }
    : { is: 'open', state: TaskState, percent: PercentComplete, message: reply.message };
}

/** Undefined if the BMC keeps no list, or does not show it to this account. */
export async function listTasks(bmc: Connection): Promise<string[] | undefined> {
  try {
    const tasks = (await bmc.find((await bmc.root()).Tasks, taskService))?.body.Tasks;
    return tasks === undefined ? undefined : await bmc.members(tasks);
  } catch (error) {
    if (error instanceof BmcError && error.status === 403) return undefined;
    throw error;
  }
}

/** Looks once at the task behind a 202. When it is not `running`, the resource has the last word. */
export async function followTask(
  bmc: Connection,
  state: Progress,
  what: string,
): Promise<{ running: boolean; state: Progress }> {
  if (!state.task) return { running: false, state };
  const view = await lookAtTask(bmc, state.task, what);
  if (view.is !== 'open')
    return { running: false, state: view.is === 'missing' ? state : { ...state, task: undefined } };
  // The deadline measures a stall, so a task that advances renews it.
  const advanced = (view.percent ?? 0) > (state.percent ?? 0);
  return {
    running: true,
    state: advanced ? { ...state, percent: view.percent, since: bmc.now() } : state,
  };
}
