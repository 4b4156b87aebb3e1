import { z } from 'zod';
import { digest } from '../../../kit/index.js';
import { isFake, textOf } from '../drivers/options.js';
import type { NodeData } from '../node/data.js';
import { BmcError, type BmcPlace, isOtherServer, placeOf, type ServerIdentity } from '../redfish/index.js';

// Which server a node stands for.

export const serverIdentity = z.object({
  uuid: z.string().optional(),
  serial: z.string().optional(),
  macs: z.array(z.string()).readonly().optional(),
});

export const bmcPlaceOf = (node: NodeData): BmcPlace | undefined =>
  isFake(node) ? undefined : placeOf(node.driver_info);

export const placeKey = ({ endpoint, system }: BmcPlace): string => digest(`${endpoint} ${system}`);

/** Undefined if the server has only placeholders. */
export function serverKey(server: ServerIdentity | null | undefined): string | undefined {
  const name = server?.uuid ?? server?.serial;
  return name && digest(name);
}

export function describeServer({ uuid, serial, macs }: ServerIdentity): string {
  const parts = [uuid && `UUID ${uuid}`, serial && `serial ${serial}`, macs?.[0] && `MAC ${macs[0]}`];
  return parts.filter(Boolean).join(', ') || 'no UUID, serial or MAC';
}

/** Throws unless this is the server that the node has recorded, or one that the operator has named in its place. */
export function assertOwnServer({ server, driver_info }: NodeData, found: ServerIdentity): void {
  if (!server || !isOtherServer(server, found)) return;
  const names = [found.uuid, found.serial, ...(found.macs ?? [])].filter((name) => name !== undefined);
  const accepted = textOf(driver_info.accept_server)?.toLowerCase();
  // A name that the old server had too would accept every later change.
  const isNew = (name: string): boolean =>
    ![server.uuid, server.serial, ...(server.macs ?? [])].includes(name);
  if (names.filter(isNew).some((name) => name.toLowerCase() === accepted)) return;
  throw new BmcError(
    'system',
    `The BMC shows another server (${describeServer(found)}) than this node's (${describeServer(server)}). Check redfish_address. If the change is meant, as after a new board, set driver_info.accept_server to ${names.find(isNew)}`,
  );
}
