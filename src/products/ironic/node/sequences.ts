import { type BootDefaults, bootSourceOf } from '../boot/source.js';
import { bootsByHttp, isFake, wantedBootMode, wantsSecureBoot } from '../drivers/options.js';
import type { BootDevice } from '../redfish/index.js';
import type { NodeFields } from './data.js';
import type { BmcTask, Medium, Task } from './operation.js';

// Runs of tasks that several operations share.

export const POWER_OFF: BmcTask = { do: 'power', target: 'off' };
export const POWER_ON: BmcTask = { do: 'power', target: 'on' };
export const SHUT_DOWN: readonly BmcTask[] = [POWER_OFF, { do: 'eject_media' }];

export function secureBoot(node: NodeFields, enabled: boolean): BmcTask[] {
  return wantsSecureBoot(node) ? [{ do: 'set_secure_boot', enabled }] : [];
}

export const isoDevice = (node: NodeFields): BootDevice => (bootsByHttp(node) ? 'uefihttp' : 'cdrom');

/** The check comes first, so that a server is not powered off for a boot that cannot work. */
export function attach(node: NodeFields, medium: Medium, callsBack?: true): [BmcTask, BmcTask, BmcTask] {
  return [
    { do: 'check_bmc', mode: wantedBootMode(node), callsBack },
    POWER_OFF,
    { do: 'insert_media', medium },
  ];
}

/** Boots the attached ISO once, and expects to hear from it. */
export function bootOnce(node: NodeFields): BmcTask[] {
  return [
    { do: 'set_boot', device: isoDevice(node), mode: wantedBootMode(node) },
    { do: 'power', target: 'on', callsBack: true },
  ];
}

export function bootAgent(node: NodeFields, defaults: BootDefaults, medium: Medium = 'deploy_iso'): Task[] {
  const [check, ...prebuilt] = attach(node, medium, true);
  const isBuilt = !isFake(node) && bootSourceOf(node, medium, defaults)?.parts !== undefined;
  const built: Task[] = [
    { do: 'build_media', medium },
    POWER_OFF,
    { do: 'insert_media', medium, built: true },
  ];
  return [check, ...(isBuilt ? built : prebuilt), ...bootOnce(node), { do: 'await_agent' }];
}

export function rebootAgent(node: NodeFields): Task[] {
  return [POWER_OFF, ...bootOnce(node), { do: 'await_agent' }];
}

/** Starts the deployed system, whatever is running now. */
export function bootInstance(node: NodeFields): BmcTask[] {
  const fromIso = node.deploy_interface === 'ramdisk';
  return [
    ...(fromIso ? attach(node, 'boot_iso') : SHUT_DOWN),
    {
      do: 'set_boot',
      device: fromIso ? isoDevice(node) : 'disk',
      persistent: true,
      mode: wantedBootMode(node),
    },
    ...secureBoot(node, true),
    POWER_ON,
  ];
}

/**
 * The same tasks for a server that must never be off. A restart takes the place of each power-on that followed a
 * power-off, and of a last power-off, so that whatever was running is stopped all the same.
 */
export function keepingPower<Each extends Task>(
  node: NodeFields,
  tasks: readonly Each[],
): readonly (Each | BmcTask)[] {
  if (!node.disable_power_off) return tasks;
  const kept: (Each | BmcTask)[] = [];
  let owed: 'restart' | 'soft restart' | undefined;
  for (const task of tasks as readonly Task[]) {
    if (task.do === 'power' && task.target.endsWith('off'))
      owed = task.target === 'off' ? 'restart' : 'soft restart';
    else if (task.do === 'power' && owed) {
      kept.push({ ...task, target: owed });
      owed = undefined;
    } else kept.push(task as Each);
  }
  return owed ? [...kept, { do: 'power', target: owed }] : kept;
}

/** Fails the operation over something in the request, and blames nothing on the server. */
export function reject(error: string): Task {
  return { do: 'fail', error, harmless: true };
}
