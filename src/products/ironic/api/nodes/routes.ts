import type { Hono } from 'hono';
import { z } from 'zod';
import {
  type ApiContext,
  type ApiEnv,
  callerOf,
  conditionalCallerOf,
  parseInput,
  readQuery,
  type Services,
} from '../../../../kit/index.js';
import { deleteLogs } from '../../agent/logs.js';
import { validateNode } from '../../drivers/validate.js';
import { nodesIn } from '../../node/instances.js';
import { deleteNodeRecords } from '../../node-records.js';
import { deleteKeepingDebt } from '../../servers/debts.js';
import { withDebtKnown } from '../../servers/stored-debts.js';
import { siteOf } from '../../site.js';
import { allocationsOf, untilReleased } from '../allocations/machine.js';
import { answer, conflict, invalid } from '../answers.js';
import { explainDuplicate } from '../identity.js';
import { fieldOf, type Patch } from '../json-patch.js';
import { requireVersion, versionOf } from '../negotiation.js';
import { dropOrphans } from '../records/orphans.js';
import { readNew, readPatch, refuseAsInvalid } from '../requests.js';
import { sealPatch } from '../sealing.js';
import { flag } from '../values.js';
import { SINCE } from '../versions.js';
import { baseOf, readSelection, viewerOf } from '../views.js';
import { checkBmcAddress, checkChassis, checkName, createNode } from './create.js';
import { listNodes } from './list.js';
import { findNode, type Node, nodeInPath } from './lookup.js';
import { childrenOf, parentFor, requireChildless } from './parents.js';
import { patchFields } from './patch.js';
import { newNode, PATCHABLE, SEALED_FIELDS } from './schema.js';
import { nodeView } from './view.js';

const patchQuery = z.strictObject({ reset_interfaces: flag.optional() });
const validateQuery = z.strictObject({ node: z.string().optional(), node_uuid: z.string().optional() });

export function addNodeRoutes(app: Hono<ApiEnv>, services: Services): void {
  const shown = (c: ApiContext, node: Node, fields?: string[]): unknown =>
    nodeView.presenter(viewerOf(c, services), fields)(node);
  function validation(c: ApiContext, { data }: Node): Response {
    const { firmware, ...older } = validateNode(data, siteOf(services));
    return answer(c, 200, versionOf(c) < SINCE.firmware ? older : { ...older, firmware });
  }

  app.on(
    'GET',
    ['/v1/nodes', '/v1/nodes/detail', '/v1/chassis/:chassis/nodes', '/v1/chassis/:chassis/nodes/detail'],
    (c) => listNodes(c, services),
  );

  app.post('/v1/nodes', async (c) => {
    const given = parseInput(newNode, readNew(c, 'nodes'), 'The node');
    const node = await createNode(
      c,
      services,
      given,
      versionOf(c) < SINCE.enrollState ? 'available' : undefined,
    );
    return answer(c, 201, shown(c, node), `${baseOf(c, services)}/v1/nodes/${node.id}`);
  });

  app.get('/v1/nodes/validate', async (c) => {
    const query = readQuery(c, validateQuery);
    const ident = query.node_uuid ?? query.node;
    if (ident === undefined) throw invalid('Name the node to validate, as in ?node=my-node.');
    return validation(c, await findNode(c, services, ident));
  });
  app.get('/v1/nodes/:node/validate', async (c) => validation(c, await nodeInPath(c, services)));

  app.get('/v1/nodes/:node', async (c) =>
    answer(c, 200, shown(c, await nodeInPath(c, services), readSelection(c, nodeView))),
  );

  app.get('/v1/nodes/:node/children', async (c) => {
    const { id } = await nodeInPath(c, services);
    const links = { href: `${baseOf(c, services)}/v1/nodes?parent_node=${id}`, rel: 'children' };
    return answer(c, 200, { children: await childrenOf(services, id), links });
  });

  app.patch('/v1/nodes/:node', async (c) => answer(c, 200, shown(c, await patchNode(c, services))));

  app.delete('/v1/nodes/:node', async (c) => {
    const node = await withDebtKnown(services, await nodeInPath(c, services));
    const { id, data } = node;
    await requireChildless(services, id);
    await deleteKeepingDebt(services, node, () => nodesIn(services).delete(id, conditionalCallerOf(c)));
    await Promise.all([
      dropOrphans(services, callerOf(c), id),
      deleteNodeRecords(services, id),
      deleteLogs(services, id),
      untilReleased(services, data.allocation_uuid),
    ]);
    return answer(c, 204);
  });

  app.on(['PATCH', 'DELETE'], '/v1/nodes', () => {
    throw invalid('Name the node, as in /v1/nodes/my-node.');
  });
}

async function patchNode(c: ApiContext, services: Services): Promise<Node> {
  const { reset_interfaces: resetInterfaces } = readQuery(c, patchQuery);
  if (resetInterfaces !== undefined)
    requireVersion(c, SINCE.resetInterfaces, 'The parameter "reset_interfaces"');
  const given = sealPatch(services.secrets, readPatch(c, 'nodes', PATCHABLE), SEALED_FIELDS);
  if (resetInterfaces && !given.some((operation) => fieldOf(operation) === 'driver'))
    throw invalid('reset_interfaces goes only with a change of driver.');
  const node = await nodeInPath(c, services);
  const patch = await Promise.all(
    given.map(async (operation) =>
      operation.path === '/parent_node' && typeof operation.value === 'string'
        ? { ...operation, value: await parentFor(c, services, node.id, operation.value) }
        : operation,
    ),
  );
  await checkPatch(c, services, node, patch);

  const data = { patch, resetInterfaces: resetInterfaces ?? false, version: versionOf(c) };
  const { instance } = await nodesIn(services)
    .send(node.id, { name: 'patch', data }, conditionalCallerOf(c))
    .catch(explainDuplicate('node', node.id));
  if (instance.data.allocation_uuid === null) await untilReleased(services, node.data.allocation_uuid);
  return instance;
}

/** The checks that the entity cannot make, on a trial run of the patch. */
async function checkPatch(
  c: ApiContext,
  services: Services,
  { id, data }: Node,
  patch: Patch,
): Promise<void> {
  const after = patchFields(data, patch, refuseAsInvalid);
  if (after.name !== data.name) checkName(c, after.name);
  if (after.driver_info.redfish_address !== data.driver_info.redfish_address)
    checkBmcAddress(services, after.driver_info);
  if (after.chassis_uuid !== data.chassis_uuid) await checkChassis(services, after.chassis_uuid);
  if (after.owner !== data.owner && data.allocation_uuid !== null) {
    const allocation = await allocationsOf(services).find(data.allocation_uuid);
    if (allocation?.data.owner)
      throw conflict(`The owner of node ${id} cannot change, since its allocation has an owner.`);
  }
}
