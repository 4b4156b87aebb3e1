import { keyOf } from '../drivers/options.js';
import type { NamedStep, OperationKind, Task } from './operation.js';

export const OPERATION_NAMES: Readonly<Record<OperationKind, string>> = {
  verify: 'Verification',
  inspect: 'Inspection',
  adopt: 'Adoption',
  deploy: 'Deployment',
  undeploy: 'Undeployment',
  clean: 'Cleaning',
  rescue: 'Rescue',
  unrescue: 'Leaving rescue',
  service: 'Servicing',
};

export const nameOf = (step: NamedStep): string => `${step.interface}.${step.step}`;

const FIXED = {
  read_state: 'read the power state',
  inspect: 'read the hardware inventory',
  check_bmc: 'check the server and its BMC',
  eject_media: 'eject the ISO',
  inject_nmi: 'send an NMI',
  check_steps: 'check that the BMC can do the steps',
  probe_agent: 'see whether the agent is still running',
  keep_agent: 'keep the agent running',
  await_inventory: "wait for the agent's inventory",
  get_steps: 'ask the agent for its steps',
  install_bootloader: 'install the boot loader',
  finalize_rescue: 'set the rescue password',
  stop_agent: 'shut the agent down',
  await_agent: 'wait for the agent to call back',
  await_installer: 'wait for the installer to finish',
  build_media: 'build the boot media',
  collect_logs: "collect the agent's logs",
  hold: 'hold',
  fail: 'check the request',
};

/** A task in plain words, for the history and for errors. */
export function describe(task: Task): string {
  switch (task.do) {
    case 'power':
      if (task.target.endsWith('restart')) return task.target;
      return task.target === 'soft off' ? 'soft power off' : `power ${task.target}`;
    case 'insert_media':
      return task.built ? 'attach the boot media' : `attach ${keyOf(task.medium)}`;
    case 'set_boot':
      if (!task.device) return `set the boot mode to ${task.mode}`;
      return `set ${task.persistent ? 'every boot' : 'the next boot'} to ${task.device}`;
    case 'set_secure_boot':
      return `turn secure boot ${task.enabled ? 'on' : 'off'}`;
    case 'set_indicator':
      return `set the indicator to ${task.state}`;
    case 'attach_image':
      return `attach an image as ${task.device}`;
    case 'detach_image':
      return `detach the ${task.device} image`;
    case 'bmc_step':
      return `${nameOf(task.step)}${task.goal.of === 'firmware' ? ` of ${task.goal.component}` : ''}`;
    case 'agent_step':
    case 'fake_step':
      return nameOf(task.step);
    case 'pause':
      return `wait ${task.seconds} s`;
    default:
      return FIXED[task.do];
  }
}
