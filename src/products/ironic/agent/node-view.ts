import { maskSealed } from '../../../kit/index.js';
import type { EraseOptions } from '../drivers/agent-options.js';
import { eraseOptionsOf } from '../drivers/options.js';
import type { NodeData } from '../node/data.js';
import { opened } from '../work/context.js';

type Document = Readonly<Record<string, unknown>>;

/** The agent looks its node up again, with no token, just before it picks a disk. Without these it would pick another. */
const CHOOSES_THE_DISK = /^(root_device|skip_block_devices|capabilities|deploy_boot_mode)$/;
const WHOLE_DISK = { is_whole_disk_image: true };

const pick = (from: Document, keys: RegExp): Document =>
  Object.fromEntries(Object.entries(from).filter(([key]) => keys.test(key)));

/** What the holder of the token may see. */
export function trustedView(
  uuid: string,
  { properties, instance_info }: Record<'properties' | 'instance_info', Document>,
): object {
  return JSON.parse(
    maskSealed(JSON.stringify({ uuid, properties, instance_info, driver_internal_info: WHOLE_DISK })),
  );
}

/** What anyone who knows a MAC may see. */
export function publicView(uuid: string, { properties, instance_info }: NodeData): object {
  return trustedView(uuid, {
    properties: pick(properties, CHOOSES_THE_DISK),
    instance_info: pick(instance_info, CHOOSES_THE_DISK),
  });
}

/** The node as an agent's commands take it. It holds nothing about the BMC. */
export function commandView(
  uuid: string,
  node: NodeData,
  erase: EraseOptions,
  open: (sealed: string) => string,
): object {
  const { name, extra, target_raid_config, boot_mode } = node;
  return {
    ...trustedView(uuid, node),
    ...{ name, extra, target_raid_config, boot_mode },
    driver_info: opened(pick(node.driver_info, /^agent_burnin_/), open),
    driver_internal_info: { ...WHOLE_DISK, ...eraseOptionsOf(node, erase) },
  };
}
