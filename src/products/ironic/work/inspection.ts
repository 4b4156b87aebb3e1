import { Problem, StillPending } from '../../../kit/index.js';
import { portsOf } from '../api/records/ports.js';
import { saveInventory } from '../inventory.js';
import type { Report } from '../node/report.js';
import type { Bmc } from '../redfish/index.js';
import type { Work } from './context.js';

/** Reads the hardware, stores its inventory and gives each NIC a port. Repeating it adds nothing twice. */
export async function inspectNode(work: Work, bmc: Bmc): Promise<Report> {
  const { services, hook } = work;
  const { properties, inventory, macs } = await bmc.inspect();
  await hook.assertCurrent();
  await saveInventory(services, hook.id, { inventory, plugin_data: {} });

  const remarks: string[] = [];
  for (const address of macs) {
    const owner = await ensurePort(work, address);
    if (owner !== hook.id) remarks.push(`${address} is already a port of node ${owner}`);
  }
  if (macs.length === 0) remarks.push('the BMC reports no MAC address, so no port was made: add one by hand');
  const missing = (['cpus', 'cpu_arch', 'memory_mb', 'local_gb'] as const).filter(
    (name) => properties[name] === undefined,
  );
  if (missing.length > 0) remarks.push(`the BMC does not report ${missing.join(', ')}`);
  return { properties, note: remarks.join('; ') || undefined };
}

/** Gives the node that has the address. */
async function ensurePort({ services, hook }: Work, address: string): Promise<string> {
  const ports = portsOf(services);
  const existing = await ports.findByMac(address);
  if (existing) return existing.node_uuid;
  await hook.assertCurrent();
  try {
    await ports.create({ node_uuid: hook.id, address }, { by: 'inspection' });
  } catch (error) {
    if (error instanceof StillPending) return hook.id;
    if (!(error instanceof Problem) || error.status !== 409) throw error;
    return (await ports.findByMac(address))?.node_uuid ?? hook.id;
  }
  return hook.id;
}
