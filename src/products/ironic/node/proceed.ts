import { isFake } from '../drivers/options.js';
import type { NodeData, NodeStep } from './data.js';
import { describe } from './describe.js';
import { absorb, expectAgentAgain, prepareFor, updateOperation } from './effects.js';
import type { TableEvent } from './event-names.js';
import { isBraked } from './maintenance.js';
import { isAgentTask, isBmcTask, isWait, type Operation, type Task } from './operation.js';
import type { Report } from './report.js';
import { type Phase, phaseOf } from './states.js';

export const WORK = 'work';
export const ASK_AGAIN = 'ask_again';

/** What the hook works on: the first request's task, or else the operation's. */
export function currentTask({ requests, operation }: NodeData): Task | undefined {
  return (requests[0] ?? operation)?.tasks[0];
}

/**
 * Does whatever comes next: finishes the tasks that need no I/O, then starts the hook, raises the
 * event that the next task calls for, or waits. It runs on entry to every state and after every report.
 */
export function proceed(step: NodeStep): void {
  while (step.hook === null && (step.data.requests.length > 0 ? serveRequest(step) : serveOperation(step)));
}

/** Starts work on the BMC over, as when its address has been corrected. */
export function restartWork(step: NodeStep): void {
  const task = currentTask(step.data);
  if (step.hook !== WORK || !task || !(isBmcTask(task) || task.do === 'build_media')) return;
  // These cannot start over without writing twice. Their next call takes the new settings anyway.
  if (
    task.do === 'inject_nmi' ||
    task.do === 'bmc_step' ||
    (task.do === 'power' && task.target.endsWith('restart'))
  )
    return;
  step.cancelHook();
  proceed(step);
}

/** Call it when maintenance has begun or ended. A task that is cut short reads first when it starts again. */
export function applyBrake(step: NodeStep): void {
  if (step.hook === WORK && isBraked(step.data)) step.cancelHook();
  proceed(step);
}

/** Takes the current task off its list, and records it. */
export function finishTask(step: NodeStep, report: Report = {}): void {
  const { requests, operation, agent } = step.data;
  const [request, ...later] = requests;
  const [task, ...tasks] = (request ?? operation)?.tasks ?? [];
  if (!task) return;
  if (!request) updateOperation(step, { tasks });
  else
    step.update({
      requests: tasks.length > 0 ? [{ ...request, tasks: request.tasks.slice(1) }, ...later] : later,
    });

  absorb(step, task, report);
  if (request && operation && agent && !step.data.agent) expectAgentAgain(step, agent);
  // The installer's own report is in the history already.
  if (task.do !== 'await_installer' && !report.refusal)
    step.note(`Done: ${describe(task)}${report.note ? ` (${report.note})` : ''}`);
}

// Each of the functions below returns true if there may be more to do at once.

function serveRequest(step: NodeStep): boolean {
  if (isFake(step.data)) finishTask(step);
  else step.runHook(WORK);
  return true;
}

function serveOperation(step: NodeStep): boolean {
  const { operation } = step.data;
  const phase = phaseOf(step.state);
  if (!operation || phase === 'hold' || operation.slot === 'queued') return false;
  if (operation.slot === 'deferred') {
    step.runHook(ASK_AGAIN, undefined, { after: '1m' });
    return false;
  }
  if (operation.cancelledBy !== undefined && !isUninterruptible(operation)) return raiseCancel(step);

  if (isBraked(step.data)) return false;

  const [task] = operation.tasks;
  if (task) prepareFor(step, task);
  const wanted = phaseFor(task, step.data);
  if (wanted !== phase) return raise(step, wanted === 'busy' ? 'resume' : wanted);
  if (!task) return raise(step, lastEvent(operation));
  return serveTask(step, task);
}

function serveTask(step: NodeStep, task: Task): boolean {
  const { agent } = step.data;
  if (task.do === 'fail') return raise(step, 'fail', { error: task.error, harmless: task.harmless });
  if (isWaiting(task, step.data)) return false;

  const isImmediate = isWait(task) || task.do === 'keep_agent' || task.do === 'fake_step';
  if (isImmediate || (isBmcTask(task) && isFake(step.data))) finishTask(step);
  else if (isAgentTask(task) && !agent?.url) return false;
  else step.runHook(WORK, undefined, { after: task.do === 'pause' ? task.seconds * 1000 : 0 });
  return true;
}

function isWaiting(task: Task, { agent }: NodeData): boolean {
  if (task.do === 'await_agent') return !agent?.beats;
  if (task.do === 'await_installer') return !agent?.ended;
  if (task.do === 'await_inventory') return !agent?.hasInventory;
  // A heartbeat prompts the next look at a running step.
  return task.do === 'agent_step' && task.polledAt !== undefined && task.polledAt >= (agent?.beats ?? 0);
}

function phaseFor(task: Task | undefined, { agent }: NodeData): Exclude<Phase, 'rest'> {
  if (!task) return 'busy';
  if (task.do === 'hold') return 'hold';
  if (isWait(task)) return 'wait';
  if (isAgentTask(task) && !agent?.url) return 'wait';
  return task.do === 'agent_step' && task.polledAt !== undefined ? 'wait' : 'busy';
}

function lastEvent({ kind, endsManageable }: Operation): TableEvent {
  if (kind === 'undeploy') return 'clean';
  return endsManageable ? 'manage' : 'done';
}

/** True while the agent or the BMC has, or is being given, a step that is not abortable. */
export function isUninterruptible({ tasks: [task], inStep }: Operation): boolean {
  return inStep === true && (task?.do === 'agent_step' || task?.do === 'bmc_step') && !task.step.abortable;
}

export function refuseMidStep(step: NodeStep): void {
  const { operation } = step.data;
  const task = operation && isUninterruptible(operation) && operation.tasks[0];
  if (task)
    step.refuse(
      `The step ${describe(task)} must not be interrupted. Wait for it, or cancel to stop after it.`,
      409,
    );
}

/** Wait and hold states have a row for `abort`. Busy states have only `fail`. */
export function raiseCancel(step: NodeStep): false {
  return raise(step, phaseOf(step.state) === 'busy' ? 'fail' : 'abort');
}

function raise(step: NodeStep, event: TableEvent, data?: unknown): false {
  step.raise(event, data);
  return false;
}
