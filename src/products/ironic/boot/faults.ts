import { isSealed } from '../../../kit/index.js';
import { kernelArguments } from '../drivers/agent-options.js';
import { isWebUrl } from '../drivers/image.js';
import { bootsByHttp, hasFakeDeploy, isFake, keyOf, textOf, wantedBootMode } from '../drivers/options.js';
import type { NodeFields } from '../node/data.js';
import type { Medium } from '../node/operation.js';
import { type BootMode, redfishDriverInfo } from '../redfish/index.js';
import type { Site } from '../site.js';
import {
  bootSourceOf,
  hasNetworkData,
  LOADERS,
  ownArgumentsOf,
  type Parts,
  type Setting,
  variableOf,
} from './source.js';

// Why a boot cannot work, as far as the settings show.

export function mediumFaults(node: NodeFields, medium: Medium, site: Site): string[] {
  const callsBack = medium !== 'boot_iso' || node.deploy_interface === 'installer';
  if (isFake(node))
    return callsBack && medium !== 'rescue_iso' && !hasFakeDeploy(node) ? lookupFaults(site) : [];
  const source = bootSourceOf(node, medium, site.settings.boot);
  if (!source) return [missing(node, medium)];
  const reach = callsBack ? reachFaults(node, site) : [];
  if (source.parts) return [...partFaults(node, medium, source.parts, site), ...reach];
  return [
    ...isoFaults(node, source.iso),
    ...unappliedFaults(node, medium, source.iso, site),
    ...(callsBack ? lookupFaults(site) : []),
    ...reach,
  ];
}

function missing(node: NodeFields, medium: Medium): string {
  if (medium === 'boot_iso')
    return `${keyOf(medium)} is required${node.instance_info.kernel ? ': only the agent is built from a kernel and a ramdisk' : ''}`;
  const agent = medium.replace('_iso', '');
  return `${keyOf(medium)} is required, or else ${agent}_kernel, ${agent}_ramdisk and bootloader`;
}

function isoFaults(node: NodeFields, { name, value }: Setting): string[] {
  if (isWebUrl(value)) return [];
  if (bootsByHttp(node)) return [`${name} must be an http(s) URL that the server's firmware can fetch`];
  return /^(nfs|cifs|smb):\/\/\S+$/i.test(value)
    ? []
    : [`${name} must be an http, https, nfs or cifs URL that the BMC can fetch`];
}

/** Nothing is added to an ISO that someone else made. Settings for the agent are in use if its media is built. */
function unappliedFaults(node: NodeFields, medium: Medium, iso: Setting, { settings }: Site): string[] {
  const buildsAgent =
    medium === 'boot_iso' && bootSourceOf(node, 'deploy_iso', settings.boot)?.parts !== undefined;
  const unapplied = [
    medium === 'boot_iso' &&
      textOf(node.instance_info.kernel_append_params) &&
      'instance_info.kernel_append_params',
    !buildsAgent && ownArgumentsOf(node)?.name,
    !buildsAgent && hasNetworkData(node) && 'network_data',
  ];
  const remedy =
    medium === 'boot_iso' ? 'remove it' : 'remove it, or give a kernel and a ramdisk in place of the ISO';
  return unapplied.flatMap((name) =>
    name ? `${name} cannot be added to the prebuilt ${iso.name}: ${remedy}` : [],
  );
}

function partFaults(node: NodeFields, medium: Medium, parts: Parts, { settings, addresses }: Site): string[] {
  const faults = Object.values(parts).flatMap((part) => {
    if (!part || isSealed(part.value)) return [];
    if (!isWebUrl(part.value)) return `${part.name} must be an http(s) URL`;
    const refusal = addresses.refusal(part.value);
    return refusal ? `${part.name} is not allowed: ${refusal}` : [];
  });
  const agent = medium.replace('_iso', '');
  if (!parts.kernel || !parts.ramdisk)
    faults.push(`driver_info needs both ${agent}_kernel and ${agent}_ramdisk`);
  // The server's own mode is known for sure only once its BMC has been asked.
  const mode = wantedBootMode(node) ?? (loaderFault(parts, 'bios') ? 'uefi' : 'bios');
  const own = ownArgumentsOf(node);
  const issue = own && !isSealed(own.value) && kernelArguments.safeParse(own.value).error?.issues[0];
  return [
    ...faults,
    loaderFault(parts, mode),
    issue && `${own.name} ${issue.message}`,
    bootsByHttp(node) &&
      hasNetworkData(node) &&
      'network_data cannot be used with redfish-https, which leaves the agent no volume to read it from',
    !settings.publicUrl && 'STATEHOUSE_PUBLIC_URL must say where servers and their BMCs reach this service',
  ].filter((fault) => typeof fault === 'string');
}

export function loaderFault(parts: Parts, mode: BootMode): string | undefined {
  const lacking = LOADERS[mode].filter((part) => !parts[part]);
  if (lacking.length === 0) return undefined;
  const names = lacking.map((part) => `driver_info.${part} (or ${variableOf(part)})`).join(' and ');
  return `Booting a kernel by ${mode.toUpperCase()} needs ${names}`;
}

/** A prebuilt ISO has no token, and has to ask for one. */
function lookupFaults({ localUse, settings }: Site): string[] {
  if (localUse || settings.provisioningNetworks) return [];
  return [
    'A prebuilt ISO has to ask for its token, and so could anyone who knows a MAC: name the networks that servers boot on in STATEHOUSE_PROVISIONING_NETWORKS, or boot the agent from a kernel and a ramdisk',
  ];
}

export function isLoopback(url: string): boolean {
  return /^(127(\.\d+){3}|\[::1\]|localhost)$/.test(new URL(url).hostname);
}

/** A server whose BMC is on loopback is an emulated one, on this machine. */
function reachFaults(node: NodeFields, { localUse, settings: { publicUrl } }: Site): string[] {
  const bmc = redfishDriverInfo.shape.redfish_address.safeParse(node.driver_info.redfish_address).data;
  if (!bmc || isLoopback(bmc.origin) || !(publicUrl ? isLoopback(publicUrl) : localUse)) return [];
  return [
    publicUrl
      ? 'The server could never call back, since STATEHOUSE_PUBLIC_URL is a loopback address'
      : 'The server could never call back, since the service listens only on loopback: start it with --host and credentials',
  ];
}
