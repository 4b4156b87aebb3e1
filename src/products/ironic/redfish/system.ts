import type { Connection } from './connection.js';
import { BmcError } from './errors.js';
import { identityOf } from './identity.js';
import { lastSegment, type Manager, manager, type System, system } from './resources.js';

const MAX_CANDIDATES_SHOWN = 10;

/** Reads the node's system afresh: one request when its path is known, three otherwise. */
export async function readSystem(bmc: Connection): Promise<System> {
  const wanted = bmc.info.redfish_system_id ?? bmc.info.redfish_address.system;
  const found =
    (await bmc.find(wanted ? (bmc.systemPath ?? pathFor(bmc, wanted)) : bmc.systemPath, system)) ??
    (await bmc.get(await discover(bmc, wanted), system));
  bmc.systemPath = found.path;
  bmc.checkServer?.(identityOf(found));
  return found;
}

export async function readManagers(bmc: Connection, { body }: System): Promise<Manager[]> {
  return bmc.findAll(body.Links?.ManagedBy ?? [], manager);
}

function pathFor(bmc: Connection, wanted: string): string | undefined {
  if (/^(\/|https?:)/i.test(wanted)) return /\/Systems\/[^/]/.test(wanted) ? wanted : undefined;
  return /^\w[\w.-]*$/.test(wanted) ? `${bmc.info.redfish_address.root}Systems/${wanted}` : undefined;
}

async function discover(bmc: Connection, wanted: string | undefined): Promise<string> {
  const all = await bmc.members((await bmc.root()).Systems);
  const id = wanted && lastSegment(wanted).toLowerCase();
  const [only, ...others] = all.filter((path) => id === undefined || lastSegment(path).toLowerCase() === id);
  if (only && others.length === 0) return only;
  if (all.length === 0) throw new BmcError('system', 'The BMC lists no systems');
  const fault = wanted ? `has no system "${wanted}"` : `has ${all.length} systems`;
  const shown =
    all.slice(0, MAX_CANDIDATES_SHOWN).join(', ') + (all.length > MAX_CANDIDATES_SHOWN ? ', …' : '');
  throw new BmcError('system', `The BMC ${fault}; set redfish_system_id to one of: ${shown}`);
}
