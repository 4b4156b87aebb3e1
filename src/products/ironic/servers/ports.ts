import type { Services } from '../../../kit/index.js';
import { portsOf } from '../api/records/ports.js';
import { type Bmc, BmcError } from '../redfish/index.js';

// A node's ports tell its server from another before anything else is known of it.

/** An account may be allowed to power a server, and not to list its NICs. */
export function readMacs(bmc: Bmc): Promise<string[]> {
  return bmc.readMacs().catch((error: unknown) => {
    if (!(error instanceof BmcError) || error.transient || error.kind === 'system') throw error;
    return [];
  });
}

/** Why a server with these MACs is not the node's. Undefined if it is, or if either side lists none. */
export async function portMismatch(
  services: Services,
  node: string,
  macs: readonly string[],
): Promise<string | undefined> {
  if (macs.length === 0) return undefined;
  const ports = (await portsOf(services).listByNode(node)).map(({ address }) => address);
  if (ports.length === 0 || ports.some((address) => macs.includes(address))) return undefined;
  return `None of the node's ports (${ports.slice(0, 4).join(', ')}) is among the MACs of the BMC's server (${macs.slice(0, 4).join(', ')}). Check redfish_address. If it is right, add a port with one of those MACs`;
}
