import { agentAgain, planAgentSteps } from './agent-plans.js';
import type { NodeData, NodeStep } from './data.js';
import { erasesDisks } from './erasing.js';
import { recordFirmware, recordRaid } from './hardware.js';
import { runFakeStep } from './local-steps.js';
import { type AgentSession, isAgentTask, type Operation, type Task } from './operation.js';
import { skipCleaning } from './plans.js';
import type { Report } from './report.js';
import { keepingPower, reject } from './sequences.js';

// How starting and finishing a task change what we know of a node.

function newSession({ data }: NodeStep): AgentSession {
  const media = data.operation?.media;
  return { beats: 0, stepsRun: 0, ...(media && { token: media.token, tokenHash: media.tokenHash }) };
}

export function updateOperation(step: NodeStep, changes: Partial<Operation>): void {
  const { operation } = step.data;
  if (operation) step.update({ operation: { ...operation, ...changes } });
}

export function updateAgent(step: NodeStep, changes: Partial<AgentSession>): void {
  const { agent } = step.data;
  if (agent) step.update({ agent: { ...agent, ...changes } });
}

/**
 * Stored before the task's hook runs, and safe to repeat. A server may call back before the BMC
 * has even answered the power-on, so its session opens here.
 */
export function prepareFor(step: NodeStep, task: Task): void {
  if (task.do === 'insert_media') step.update({ medium: task.medium });
  if (task.do === 'power') updateOperation(step, { touched: true });
  if (task.do === 'bmc_step' || (task.do === 'agent_step' && step.data.agent?.url))
    updateOperation(step, { inStep: true, touched: true });
  const mayWriteDisks = (task.do === 'power' && !task.target.endsWith('off')) || task.do === 'agent_step';
  if (mayWriteDisks && step.data.operation?.kind === 'deploy') step.update({ holdsData: true });
  if (task.do === 'power' && task.target.endsWith('restart')) step.update({ agent: null });
  const expectsCall = task.do === 'await_agent' || (task.do === 'power' && task.callsBack);
  if (expectsCall && !step.data.agent) step.update({ agent: newSession(step) });
}

/** Call it after the task has been taken off its list. */
export function absorb(step: NodeStep, task: Task, report: Report): void {
  const { data } = step;
  if (report.power) step.update({ power_state: `power ${report.power}`, syncFailures: 0 });
  if (report.media) updateOperation(step, { media: report.media });
  if (report.bootMode) step.update({ boot_mode: report.bootMode });
  if (report.secureBoot !== undefined) step.update({ secure_boot: report.secureBoot });
  if (report.properties) step.update({ properties: { ...data.properties, ...report.properties } });
  if (report.health) step.update({ health: report.health });
  if (report.raidConfig) recordRaid(step, report.raidConfig);
  if (report.firmware) {
    const component = task.do === 'bmc_step' && task.goal.of === 'firmware' && task.goal.component;
    recordFirmware(step, report.firmware, component ? { component, from: report.flashedFrom } : undefined);
  }
  if (report.refusal) updateOperation(step, { tasks: [reject(report.refusal)] });
  if (report.isAgentLost) replaceAgent(step);

  switch (task.do) {
    case 'power':
      step.update({ power_state: task.target.endsWith('off') ? 'power off' : 'power on', syncFailures: 0 });
      // Whatever held the token is gone, and the next boot gets a new one.
      if (task.target !== 'on' && !task.callsBack) step.update({ agent: null });
      // The agent of the last boot may have been heard just before the restart.
      else if (task.target !== 'on') updateAgent(step, { url: undefined, certificate: undefined, beats: 0 });
      break;
    case 'attach_image':
      step.update({ dataImages: [...new Set([...(data.dataImages ?? []), task.device])] });
      break;
    case 'detach_image':
      step.update({ dataImages: data.dataImages?.filter((device) => device !== task.device) });
      break;
    case 'bmc_step':
      updateOperation(step, {
        inStep: false,
        progress: undefined,
        bmcStepsDone: (data.operation?.bmcStepsDone ?? 0) + 1,
      });
      break;
    case 'keep_agent':
      updateAgent(step, { isKept: true });
      break;
    case 'eject_media':
      step.update({ medium: null, bootDevice: bootsIso(data) ? null : data.bootDevice });
      updateOperation(step, { media: undefined });
      break;
    case 'set_boot':
      if (task.device)
        step.update({ bootDevice: { device: task.device, persistent: task.persistent ?? false } });
      if (task.mode) step.update({ boot_mode: task.mode });
      break;
    case 'set_secure_boot':
      step.update({ secure_boot: task.enabled });
      break;
    case 'set_indicator':
      step.update({ indicator: task.state });
      break;
    case 'get_steps':
      updateAgent(step, { managers: report.managers, stepsRun: report.stepsRun ?? data.agent?.stepsRun });
      if (!task.refresh) adoptSteps(step, report.offered ?? []);
      break;
    case 'agent_step':
      updateAgent(step, { stepsRun: (data.agent?.stepsRun ?? 0) + 1 });
      updateOperation(step, { inStep: false, ...(erasesDisks(task.step) && { erased: true }) });
      break;
    case 'fake_step':
      runFakeStep(step, task.step);
      break;
  }
}

function adoptSteps(step: NodeStep, offered: NonNullable<Report['offered']>): void {
  const { operation } = step.data;
  if (!operation) return;
  updateOperation(step, { tasks: keepingPower(step.data, planAgentSteps(step.data, operation, offered)) });
  const enabled = offered.filter(({ priority }) => priority);
  if (operation.kind !== 'clean' || operation.steps || enabled.some(erasesDisks)) return;
  const change = skipCleaning(
    step,
    `the agent has no ${enabled.length > 0 ? 'disk-erasing' : 'clean'} step enabled`,
  );
  // Steps that erase nothing still count as cleaning, where no erase is owed.
  if (change.tasks || enabled.length === 0) updateOperation(step, change);
}

/** The agent has gone, so another is booted just before the next task that needs one. */
function replaceAgent(step: NodeStep): void {
  const { operation, agent } = step.data;
  step.update({ agent: null });
  if (!operation || !agent?.url) return;
  const tasks = operation.tasks.filter(
    (task) => task.do !== 'stop_agent' || operation.tasks.some(isAgentWork),
  );
  const next = tasks.findIndex(isAgentTask);
  const refresh: Task[] = tasks[next]?.do === 'get_steps' ? [] : [{ do: 'get_steps', refresh: true }];
  const isPlanned = next < 0 || tasks.slice(0, next).some((task) => task.do === 'await_agent');
  const again = isPlanned ? [] : keepingPower(step.data, [...agentAgain(step.data, operation), ...refresh]);
  updateOperation(step, { tasks: tasks.toSpliced(Math.max(next, 0), 0, ...again) });
}

const isAgentWork = (task: Task): boolean => isAgentTask(task) && task.do !== 'stop_agent';

function bootsIso({ bootDevice }: NodeData): boolean {
  return bootDevice?.device === 'cdrom' || bootDevice?.device === 'uefihttp';
}

/** The operator power-cycled a server that we are waiting on: expect its agent anew, and repeat its step. */
export function expectAgentAgain(step: NodeStep, earlier: AgentSession): void {
  const tasks = step.data.operation?.tasks ?? [];
  step.update({ agent: { ...newSession(step), managers: earlier.managers, ended: earlier.ended } });
  updateOperation(step, {
    inStep: false,
    tasks: tasks.map((task) => (task.do === 'agent_step' ? { ...task, polledAt: undefined } : task)),
  });
}
