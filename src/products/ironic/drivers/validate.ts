import type { Outbound } from '../../../kit/index.js';
import type { NodeFields } from '../node/data.js';
import type { Medium } from '../node/operation.js';
import { redfishDriverInfo } from '../redfish/index.js';
import type { InterfaceKind } from './catalogue.js';
import { checksumOf, isWebUrl } from './image.js';
import {
  askedBootMode,
  hasFakeDeploy,
  isFake,
  keyOf,
  optionFaults,
  textOf,
  urlOf,
  wantsSecureBoot,
} from './options.js';

export type CheckedKind = Exclude<InterfaceKind, 'vendor'>;
export type Validation = Record<CheckedKind, { result: boolean; reason?: string }>;
export type AddressRule = Pick<Outbound, 'refusal'>;

type Check = (node: NodeFields, addresses?: AddressRule) => string[];

const nothing: Check = () => [];

const CHECKS: Record<CheckedKind, Check> = {
  boot: bootFaults,
  deploy: (node) => [...bootFaults(node), ...(node.deploy_interface === 'direct' ? imageFaults(node) : [])],
  management: bmcFaults,
  network: nothing,
  power: bmcFaults,
  bios: nothing,
  console: nothing,
  inspect: bmcFaults,
  raid: nothing,
  rescue: (node) => mediumFaults(node, 'rescue_iso'),
  storage: nothing,
};

/** Whether each interface has what it needs. It asks nothing of the BMC. */
export function validateNode(node: NodeFields, addresses?: AddressRule): Validation {
  const entries = (Object.keys(CHECKS) as CheckedKind[]).map((kind) => {
    const reason = faultOf(node, [kind], addresses);
    return [kind, reason === undefined ? { result: true } : { result: false, reason }];
  });
  return Object.fromEntries(entries);
}

/** Everything that these interfaces lack, as one sentence. */
export function faultOf(
  node: NodeFields,
  kinds: readonly CheckedKind[],
  addresses?: AddressRule,
): string | undefined {
  const faults = kinds.flatMap((kind) => {
    const name = node[`${kind}_interface`];
    return name.startsWith('no-')
      ? [`Driver ${node.driver} does not support ${kind} (its ${kind}_interface is ${name})`]
      : CHECKS[kind](node, addresses);
  });
  return faults.length > 0 ? `${[...new Set(faults)].join('; ')}.` : undefined;
}

function bmcFaults(node: NodeFields, addresses?: AddressRule): string[] {
  const faults = optionFaults(node);
  if (isFake(node)) return faults;
  const { data, error } = redfishDriverInfo.safeParse(node.driver_info);
  for (const { path, message } of error?.issues ?? [])
    faults.push(`driver_info.${path.join('.')} ${message}`);
  const refusal = data && addresses?.refusal(data.redfish_address.origin);
  return refusal ? [...faults, `driver_info.redfish_address is not allowed: ${refusal}`] : faults;
}

function bootFaults(node: NodeFields): string[] {
  if (hasFakeDeploy(node)) return [];
  const faults = mediumFaults(node, usesAgent(node) ? 'deploy_iso' : 'boot_iso');
  const mode = askedBootMode(node);
  if (mode !== undefined && mode !== 'uefi' && mode !== 'bios')
    faults.push(`The boot mode must be uefi or bios, not ${JSON.stringify(mode)}`);
  if (mode === 'bios' && wantsSecureBoot(node)) faults.push('Secure boot needs the boot mode uefi');
  return faults;
}

export function usesAgent({ deploy_interface }: NodeFields): boolean {
  return deploy_interface === 'direct' || deploy_interface === 'custom-agent';
}

export function mediumFaults(node: NodeFields, medium: Medium): string[] {
  if (isFake(node)) return [];
  const url = urlOf(node, medium);
  if (url === undefined) {
    const hasKernel = node.driver_info.deploy_kernel ?? node.instance_info.kernel;
    return [
      `${keyOf(medium)} is required${hasKernel ? ': no ISO is built from a kernel and a ramdisk' : ''}`,
    ];
  }
  const fetchable = isWebUrl(url) || /^(nfs|cifs|smb):\/\/\S+$/i.test(url);
  return fetchable ? [] : [`${keyOf(medium)} must be an http, https, nfs or cifs URL that the BMC can fetch`];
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
