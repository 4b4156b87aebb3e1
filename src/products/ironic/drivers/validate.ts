import { mediumFaults } from '../boot/faults.js';
import type { NodeFields } from '../node/data.js';
import type { Medium } from '../node/operation.js';
import { redfishDriverInfo } from '../redfish/index.js';
import type { Site } from '../site.js';
import { eraseFault } from './agent-options.js';
import { type InterfaceKind, interfaceOf, usesRedfish } from './catalogue.js';
import { checksumOf, isWebUrl } from './image.js';
import {
  askedBootMode,
  bootsByHttp,
  eraseOptionsOf,
  hasFakeDeploy,
  isFake,
  optionFaults,
  textOf,
  wantsSecureBoot,
} from './options.js';

export type CheckedKind = Exclude<InterfaceKind, 'vendor'>;
export type Validation = Record<CheckedKind, { result: boolean; reason?: string }>;

type Check = (node: NodeFields, site: Site) => string[];

const nothing: Check = () => [];

const ifOnBmc =
  (kind: InterfaceKind): Check =>
  (node, site) =>
    usesRedfish(node, kind) ? bmcFaults(node, site) : [];

const CHECKS: Record<CheckedKind, Check> = {
  boot: bootFaults,
  deploy: (node, site) => [
    ...bootFaults(node, site),
    ...(node.deploy_interface === 'direct' ? imageFaults(node) : []),
  ],
  management: bmcFaults,
  network: nothing,
  power: bmcFaults,
  bios: ifOnBmc('bios'),
  firmware: ifOnBmc('firmware'),
  console: nothing,
  inspect: (node, site) => [
    ...bmcFaults(node, site),
    ...(node.inspect_interface === 'agent' ? agentFaults(node, 'deploy_iso', site) : []),
  ],
  raid: ifOnBmc('raid'),
  rescue: (node, site) => mediumFaults(node, 'rescue_iso', site),
  storage: nothing,
};

/** Whether each interface has what it needs. It asks nothing of the BMC. */
export function validateNode(node: NodeFields, site: Site): Validation {
  const entries = (Object.keys(CHECKS) as CheckedKind[]).map((kind) => {
    const reason = faultOf(node, [kind], site);
    return [kind, reason === undefined ? { result: true } : { result: false, reason }];
  });
  return Object.fromEntries(entries);
}

/** Everything that these interfaces lack, as one sentence. */
export function faultOf(node: NodeFields, kinds: readonly CheckedKind[], site: Site): string | undefined {
  const faults = kinds.flatMap((kind) => {
    const name = interfaceOf(node, kind);
    return name.startsWith('no-')
      ? [`Driver ${node.driver} does not support ${kind} (its ${kind}_interface is ${name})`]
      : CHECKS[kind](node, site);
  });
  return faults.length > 0 ? `${[...new Set(faults)].join('; ')}.` : undefined;
}

function bmcFaults(node: NodeFields, { addresses }: Site): string[] {
  const faults = optionFaults(node);
  if (isFake(node)) return faults;
  const { data, error } = redfishDriverInfo.safeParse(node.driver_info);
  for (const { path, message } of error?.issues ?? [])
    faults.push(`driver_info.${path.join('.')} ${message}`);
  const refusal = data && addresses.refusal(data.redfish_address.origin);
  return refusal ? [...faults, `driver_info.redfish_address is not allowed: ${refusal}`] : faults;
}

function bootFaults(node: NodeFields, site: Site): string[] {
  if (hasFakeDeploy(node)) return [];
  const faults = mediumFaults(node, usesAgent(node) ? 'deploy_iso' : 'boot_iso', site);
  const mode = askedBootMode(node);
  if (mode !== undefined && mode !== 'uefi' && mode !== 'bios')
    faults.push(`The boot mode must be uefi or bios, not ${JSON.stringify(mode)}`);
  if (mode === 'bios' && wantsSecureBoot(node)) faults.push('Secure boot needs the boot mode uefi');
  if (mode === 'bios' && bootsByHttp(node)) faults.push('redfish-https needs the boot mode uefi');
  return faults;
}

export function usesAgent({ deploy_interface }: NodeFields): boolean {
  return deploy_interface === 'direct' || deploy_interface === 'custom-agent';
}

/** Why the agent could not be booted, or given its options. */
export function agentFaults(node: NodeFields, medium: Medium, site: Site): string[] {
  const erasing = eraseFault(eraseOptionsOf(node, site.settings.erase));
  return [...mediumFaults(node, medium, site), ...optionFaults(node), ...(erasing ? [erasing] : [])];
}

function imageFaults({ instance_info: info }: NodeFields): string[] {
  const source = textOf(info.image_source);
  if (source === undefined) return ['instance_info.image_source is required'];
  const faults = isWebUrl(source) ? [] : ['instance_info.image_source must be an http(s) URL'];
  const checksum = checksumOf(info);
  if (typeof checksum === 'string') faults.push(checksum);
  const type = textOf(info.image_type)?.toLowerCase();
  if (type === 'partition' || (type === undefined && textOf(info.kernel) && textOf(info.ramdisk)))
    faults.push('Partition images are not supported: use a whole-disk image');
  return faults;
}
