import { createHash, randomBytes } from 'node:crypto';
import { type BlockList, isIP } from 'node:net';
import type { Site } from '../site.js';

export const newToken = (): string => randomBytes(32).toString('base64url');
export const hashOf = (token: string): string => createHash('sha256').update(token).digest('base64url');

/** The agent sends no token with its inventory, so the address on its media holds a key that opens nothing else. */
export const inspectionKey = (token: string): string => hashOf(`inspection ${token}`);

export const inspectionPath = (node: string, token: string): string =>
  `/v1/continue_inspection?key=${node}.${inspectionKey(token)}`;

/** Why lookup may not give this caller a token. Undefined if it may. */
export function lookupRefusal({ localUse, settings }: Site, forwardedFor = ''): string | undefined {
  const { provisioningNetworks: networks, trustedProxies } = settings;
  if (!networks && localUse) return undefined;
  // Each proxy adds its caller at the end. What comes before the last one that we do not trust may be forged.
  const hops = forwardedFor.split(',').map(withoutPort);
  const caller = hops.findLast((address) => !isIn(trustedProxies, address)) ?? hops[0] ?? '';
  if (isIn(networks, caller)) return undefined;
  return `The token is given only to STATEHOUSE_PROVISIONING_NETWORKS, and this request came from ${isIP(caller) ? caller : 'an unknown address'}.`;
}

/** Azure's front end writes the caller's port too. */
function withoutPort(hop: string): string {
  return hop
    .trim()
    .replace(/^\[(.*)\](:\d+)?$/, '$1')
    .replace(/^([\d.]+):\d+$/, '$1');
}

function isIn(networks: BlockList | undefined, address: string): boolean {
  return isIP(address) !== 0 && networks?.check(address, isIP(address) === 6 ? 'ipv6' : 'ipv4') === true;
}
