import { Problem, type Services, StillPending } from '../../../kit/index.js';
import { portsOf } from '../api/records/ports.js';
import type { Report } from '../node/report.js';
import { inventories } from '../node-records.js';
import type { Bmc } from '../redfish/index.js';
import type { Work } from './context.js';
import { joinNotes, readSettings } from './readings.js';

/** Reads the hardware, stores its inventory and gives each NIC a port. Repeating it adds nothing twice. */
export async function inspectNode(work: Work, bmc: Bmc): Promise<Report> {
  const { services, hook } = work;
  const { properties, inventory, macs } = await bmc.inspect();
  await hook.assertCurrent();
  await inventories.save(services, hook.id, { inventory, plugin_data: {} });

  const remarks = await addPorts(services, hook.id, macs, hook.assertCurrent);
  if (macs.length === 0) remarks.push('the BMC reports no MAC address, so no port was made: add one by hand');
  const missing = (['cpus', 'cpu_arch', 'memory_mb', 'local_gb'] as const).filter(
    (name) => properties[name] === undefined,
  );
  if (missing.length > 0) remarks.push(`the BMC does not report ${missing.join(', ')}`);
  const { firmware, note } = await readSettings(work, bmc);
  return { properties, firmware, note: joinNotes(...remarks, note) };
}

/** Gives a remark for each address that another node has. */
export async function addPorts(
  services: Services,
  node: string,
  macs: readonly string[],
  beforeWrite?: () => Promise<void>,
): Promise<string[]> {
  const remarks: string[] = [];
  for (const address of macs) {
    const known = await portsOf(services).findByMac(address);
    if (!known) await beforeWrite?.();
    const owner = known?.node_uuid ?? (await createPort(services, node, address));
    if (owner !== node) remarks.push(`${address} is already a port of node ${owner}`);
  }
  return remarks;
}

/** Gives the node that has the address. */
async function createPort(services: Services, node: string, address: string): Promise<string> {
  const ports = portsOf(services);
  try {
    await ports.create({ node_uuid: node, address }, { by: 'inspection' });
  } catch (error) {
    if (error instanceof StillPending) return node;
    if (!(error instanceof Problem) || error.status !== 409) throw error;
    return (await ports.findByMac(address))?.node_uuid ?? node;
  }
  return node;
}
