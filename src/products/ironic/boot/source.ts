import { keyOf, textOf } from '../drivers/options.js';
import type { NodeFields } from '../node/data.js';
import type { Medium } from '../node/operation.js';
import type { BootMode } from '../redfish/index.js';
import type { Part } from './stored-media.js';

// What a node boots: an ISO that someone made, or the parts from which we make one.

/** The keys of `driver_info` that name a file. Each has a service-wide default. */
export const BOOT_FILES = [
  'deploy_iso',
  'deploy_kernel',
  'deploy_ramdisk',
  'rescue_iso',
  'rescue_kernel',
  'rescue_ramdisk',
  'bootloader',
  'isolinux_bin',
  'ldlinux_c32',
] as const;
export type BootFile = (typeof BOOT_FILES)[number];
export type BootDefaults = Readonly<Partial<Record<BootFile | 'kernel_append_params', string>>>;

/** A value, perhaps sealed, and where it was set. */
export interface Setting {
  readonly name: string;
  readonly value: string;
}

export type Parts = Readonly<Partial<Record<Part, Setting>>>;
export type BootSource =
  { readonly iso: Setting; readonly parts?: undefined } | { readonly iso?: undefined; readonly parts: Parts };

export const LOADERS: Readonly<Record<BootMode, readonly Part[]>> = {
  uefi: ['bootloader'],
  bios: ['isolinux_bin', 'ldlinux_c32'],
};

export const variableOf = (key: string): string => `STATEHOUSE_${key.toUpperCase()}`;

function setting(name: string, given: unknown): Setting | undefined {
  const value = textOf(given);
  return value === undefined ? undefined : { name, value };
}

/** The node's own files come before the service's, and at each level an ISO comes before a kernel. */
export function bootSourceOf(
  node: NodeFields,
  medium: Medium,
  defaults: BootDefaults,
): BootSource | undefined {
  if (medium === 'boot_iso') {
    const iso = setting(keyOf(medium), node.instance_info.boot_iso);
    return iso && { iso };
  }
  const own = (key: BootFile): Setting | undefined => setting(`driver_info.${key}`, node.driver_info[key]);
  const shared = (key: BootFile): Setting | undefined => setting(variableOf(key), defaults[key]);
  const loaders = Object.values(LOADERS).flat() as BootFile[];
  const agent = medium === 'deploy_iso' ? 'deploy' : 'rescue';
  for (const level of [own, shared]) {
    // A kernel and its ramdisk belong together, so they never come from two levels.
    const [iso, kernel, ramdisk] = [level(medium), level(`${agent}_kernel`), level(`${agent}_ramdisk`)];
    if (iso) return { iso };
    if (kernel ?? ramdisk)
      return {
        parts: {
          kernel,
          ramdisk,
          ...Object.fromEntries(loaders.map((key) => [key, own(key) ?? shared(key)])),
        },
      };
  }
  return undefined;
}

/** The node's own `kernel_append_params`. */
export function ownArgumentsOf({ instance_info, driver_info }: NodeFields): Setting | undefined {
  return (
    setting('instance_info.kernel_append_params', instance_info.kernel_append_params) ??
    setting('driver_info.kernel_append_params', driver_info.kernel_append_params)
  );
}

export function hasNetworkData({ network_data }: NodeFields): boolean {
  return Object.keys(network_data).length > 0;
}
