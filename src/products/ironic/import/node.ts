import { type ApiContext, callerOf, isSealed, parseInput, type Services } from '../../../kit/index.js';
import { allocationsOf } from '../api/allocations/machine.js';
import { conflict, invalid } from '../api/answers.js';
import { explainDuplicate } from '../api/identity.js';
import { checkBmcAddress, checkChassis, checkDebt, createNode, vetNewNode } from '../api/nodes/create.js';
import type { Node } from '../api/nodes/lookup.js';
import { parentFor } from '../api/nodes/parents.js';
import type { RecordKind } from '../api/records/kind.js';
import { portgroupKind } from '../api/records/portgroups.js';
import { portKind } from '../api/records/ports.js';
import { connectorKind, targetKind } from '../api/records/volume.js';
import { sealWithin } from '../api/sealing.js';
import { type Json, stringify } from '../api/values.js';
import { NEWEST } from '../api/versions.js';
import { nodeData } from '../node/data.js';
import { isDeployedState } from '../node/erasing.js';
import { nodesIn } from '../node/instances.js';
import { eraseObstacle } from '../node/plans.js';
import { siteOf } from '../site.js';
import type { Outcome } from './outcome.js';
import { findExisting, ownUuid } from './recognition.js';
import { type Prepared, prepareRecord } from './records.js';
import { type Imported, importedNode, recordList } from './schema.js';

/** Where the mark can be set, and where a node that has it can end up. */
const PROTECTABLE = ['active', 'rescue', 'rescue failed', 'unrescue failed', 'service failed'];

/**
 * Brings in one node with its records. Everything is checked before anything is written.
 * A node that is there already only gains what it lacks, so a repeat finishes an import that was cut short.
 */
export async function importNode(
  c: ApiContext,
  services: Services,
  body: unknown,
  dryRun: boolean,
): Promise<Outcome> {
  const given = parseInput(importedNode, body, 'The node');
  const id = given.uuid ?? ownUuid(given);
  const existing = await findExisting(services, id, given);
  const nodeUuid = existing?.id ?? id;
  const node = existing
    ? prepareSettings(services, existing, given)
    : await prepareNode(c, services, id, given);
  const parts = [
    ...node,
    ...(await prepareRecords(services, nodeUuid, given)),
    ...(await prepareAllocation(services, nodeUuid, given, existing)),
  ];
  const missing = parts.filter(({ exists }) => !exists);
  if (!dryRun) for (const part of missing) await part.create(callerOf(c));
  return {
    outcome: existing ? (missing.length > 0 ? 'completed' : 'unchanged') : 'created',
    uuid: nodeUuid,
    notes: existing
      ? [...missing.map(({ title }) => `gains ${title}`), ...differences(services, existing, given)]
      : eraseNotes(services, given),
    driver_info_keys: Object.keys({ ...existing?.data.driver_info, ...given.driver_info }),
  };
}

async function prepareNode(
  c: ApiContext,
  services: Services,
  id: string,
  given: Imported,
): Promise<Prepared[]> {
  const {
    provision_state: state,
    ports,
    portgroups,
    volume_connectors,
    volume_targets,
    allocation,
    ...fields
  } = given;
  if (fields.driver === null && fields.driver_info.redfish_address === undefined)
    throw invalid('There is no such node yet, and a new one needs a BMC address or a driver.');
  if (fields.protected && !PROTECTABLE.includes(state))
    throw invalid(`A node that is "${state}" cannot be protected.`);
  const instance = allocation?.uuid ?? fields.instance_uuid;
  const node = {
    ...fields,
    uuid: id,
    driver: fields.driver ?? 'redfish',
    instance_uuid: instance,
    allocation_uuid: allocation?.uuid,
  };
  vetNewNode(c, services, node);
  await checkChassis(services, node.chassis_uuid);
  if (node.parent_node) await parentFor(c, services, id, node.parent_node);
  await checkDebt(services, node, state);
  const holder = instance && (await nodesIn(services).findUnique('instance_uuid', instance));
  if (holder) throw conflict(`The instance_uuid ${instance} belongs to another node, ${holder.id}.`);
  // Starting in a stored state runs none of its actions, so the server is left alone.
  const create = (): Promise<Node> => createNode(c, services, node, state === 'enroll' ? undefined : state);
  return [{ id, title: 'node', exists: false, create }];
}

function eraseNotes(services: Services, given: Imported): string[] {
  if (!isDeployedState(given.provision_state)) return [];
  const { driver_info, network_data, automated_clean, boot_interface } = given;
  const node = nodeData.parse({
    driver: given.driver ?? 'redfish',
    driver_info,
    network_data,
    automated_clean,
    boot_interface,
  });
  const obstacle = eraseObstacle(node, siteOf(services));
  return obstacle ? [`owes an erase, and cannot be undeployed yet: ${obstacle}`] : [];
}

/** The keys of `driver_info` that the node lacks, such as a password that Ironic masked. */
function prepareSettings(services: Services, { id, data }: Node, given: Imported): Prepared[] {
  const added = Object.entries(given.driver_info).filter(([key]) => !Object.hasOwn(data.driver_info, key));
  if (added.length === 0) return [];
  checkBmcAddress(services, Object.fromEntries(added));
  const patch = added.map(([key, value]) => ({
    op: 'add',
    path: `/driver_info/${key.replaceAll('~', '~0').replaceAll('/', '~1')}`,
    value: sealWithin(services.secrets, value, [key]),
  }));
  const event = { name: 'patch', data: { patch, resetInterfaces: false, version: NEWEST } };
  const title = added.map(([key]) => key).join(', ');
  return [{ id, title, exists: false, create: (caller) => nodesIn(services).call(id, event, caller) }];
}

/** What the import leaves as it is, though the source says otherwise. Never the value, which may be a secret. */
function differences({ secrets }: Services, { data }: Node, given: Imported): string[] {
  const plain = (value: unknown): string => (isSealed(value) ? secrets.open(value) : stringify(value));
  const keys = Object.entries(given.driver_info)
    .filter(([key, value]) => typeof value !== 'object' && Object.hasOwn(data.driver_info, key))
    .filter(([key, value]) => plain(data.driver_info[key]) !== stringify(value))
    .map(([key]) => key);
  if (given.name !== null && given.name !== data.name) keys.unshift(`name (${data.name ?? 'none'})`);
  return keys.length === 0 ? [] : [`keeps its own ${keys.join(', ')}`];
}

async function prepareRecords(services: Services, nodeUuid: string, given: Imported): Promise<Prepared[]> {
  const prepare = <Data extends Json>(kind: RecordKind<Data>, records: Json[]): Promise<Prepared[]> =>
    Promise.all(
      records.map((record, index) =>
        prepareRecord(services, kind, { ...record, node_uuid: nodeUuid }, index),
      ),
    );
  const groups = await prepare(
    portgroupKind,
    given.portgroups.map(({ ports: _, ...group }) => group),
  );
  const members = given.portgroups.flatMap((group, index) =>
    parseInput(recordList, group.ports, "A port group's ports").map((port) => ({
      ...port,
      portgroup_uuid: groups[index]?.id,
    })),
  );
  const stray = given.ports.find(
    ({ portgroup_uuid: group }) => group != null && !groups.some(({ id }) => id === group),
  );
  if (stray) throw invalid("A port names a port group that is not among its node's portgroups.");
  return [
    ...groups,
    ...(await prepare(portKind, [...members, ...given.ports])),
    ...(await prepare(connectorKind, given.volume_connectors)),
    ...(await prepare(targetKind, given.volume_targets)),
  ];
}

async function prepareAllocation(
  services: Services,
  nodeUuid: string,
  { allocation }: Imported,
  existing: Node | undefined,
): Promise<Prepared[]> {
  if (!allocation || (existing && existing.data.allocation_uuid !== allocation.uuid)) return [];
  const { uuid: id, ...fields } = allocation;
  const allocations = allocationsOf(services);
  const namesake = fields.name === null ? undefined : await allocations.findUnique('name', fields.name);
  if (namesake && namesake.id !== id) throw conflict(`Another allocation has the name ${fields.name}.`);
  const record = { id, state: 'active', data: { ...fields, node_uuid: nodeUuid } };
  return [
    {
      id,
      title: `allocation ${fields.name ?? id}`,
      exists: (await allocations.find(id)) !== undefined,
      create: (caller) => allocations.create(record, caller).catch(explainDuplicate('allocation', id)),
    },
  ];
}
