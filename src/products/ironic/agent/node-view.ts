import { maskSealed } from '../../../kit/index.js';
import type { NodeData } from '../node/data.js';

/** What anyone who looks the node up may see. */
export function publicView(uuid: string, { properties, instance_info }: NodeData): object {
  const view = { uuid, properties, instance_info, driver_internal_info: { is_whole_disk_image: true } };
  return JSON.parse(maskSealed(JSON.stringify(view)));
}

/** The node as an agent's commands take it. It holds no secret, and nothing about the BMC. */
export function commandView(uuid: string, node: NodeData): object {
  const { name, extra, target_raid_config, boot_mode } = node;
  return { ...publicView(uuid, node), name, extra, target_raid_config, boot_mode, driver_info: {} };
}
