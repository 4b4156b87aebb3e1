import { wantedBootMode, wantsSecureBoot } from '../drivers/options.js';
import type { NodeFields } from './data.js';
import type { BmcTask, Medium, Task } from './operation.js';

// Runs of tasks that several operations share.

export const POWER_OFF: BmcTask = { do: 'power', target: 'off' };
export const POWER_ON: BmcTask = { do: 'power', target: 'on' };
export const SHUT_DOWN: readonly BmcTask[] = [POWER_OFF, { do: 'eject_media' }];

export function secureBoot(node: NodeFields, enabled: boolean): BmcTask[] {
  return wantsSecureBoot(node) ? [{ do: 'set_secure_boot', enabled }] : [];
}

/** The check comes first, so that a server is not powered off for a boot that cannot work. */
export function attach(node: NodeFields, medium: Medium): BmcTask[] {
  return [{ do: 'check_bmc', mode: wantedBootMode(node) }, POWER_OFF, { do: 'insert_media', medium }];
}

/** Boots the attached ISO once, and expects to hear from it. */
export function bootOnce(node: NodeFields): BmcTask[] {
  return [
    { do: 'set_boot', device: 'cdrom', mode: wantedBootMode(node) },
    { do: 'power', target: 'on', callsBack: true },
  ];
}

export function bootAgent(node: NodeFields, medium: Medium = 'deploy_iso'): Task[] {
  return [...attach(node, medium), ...bootOnce(node), { do: 'await_agent' }];
}

export function rebootAgent(node: NodeFields): Task[] {
  return [POWER_OFF, ...bootOnce(node), { do: 'await_agent' }];
}

/** Starts the deployed system, whatever is running now. */
export function bootInstance(node: NodeFields): BmcTask[] {
  const fromIso = node.deploy_interface === 'ramdisk';
  return [
    ...(fromIso ? attach(node, 'boot_iso') : SHUT_DOWN),
    { do: 'set_boot', device: fromIso ? 'cdrom' : 'disk', persistent: true, mode: wantedBootMode(node) },
    ...secureBoot(node, true),
    POWER_ON,
  ];
}

/** Fails the operation over something in the request, and blames nothing on the server. */
export function reject(error: string): Task {
  return { do: 'fail', error, harmless: true };
}
