import { z } from 'zod';
import { type ApiContext, MASK, Problem, readBody, readQuery, type Services } from '../../../kit/index.js';
import { answer, invalid } from '../api/answers.js';
import { requireVersion, VERSION_HEADER } from '../api/negotiation.js';
import { uuid } from '../api/values.js';
import { SINCE } from '../api/versions.js';
import { awaitsInventory, NOT_EXPECTED } from '../node/callbacks.js';
import { type NodeInstance, nodesIn } from '../node/instances.js';
import { inventories } from '../node-records.js';
import { addPorts } from '../work/inspection.js';
import { joinNotes } from '../work/readings.js';
import { connectedMacs, interfaceData, macsOf, postedInventory, propertiesOf } from './inventory.js';
import { answerLookup, asAgent, findExpectantNode, ifPending, requireProvisioningNetwork } from './lookup.js';
import { hashOf, inspectionKey } from './token.js';

const MOST_PORTS = 64;
const MOST_MACS_LOOKED_UP = 256;
const LARGEST_INVENTORY = 800_000;

const query = z.object({ node_uuid: uuid.optional(), key: z.string().max(200).optional() });

type Posted = z.output<typeof postedInventory>;

/** Takes the inventory of a server that is being inspected. The agent itself names no version. */
export async function continueInspection(services: Services, c: ApiContext): Promise<Response> {
  const isVersioned = c.req.header(VERSION_HEADER) !== undefined;
  if (isVersioned) requireVersion(c, SINCE.continueInspection, 'This route', 404);
  const posted = readBody(c, postedInventory);
  const node = await findSender(services, c, posted);
  const token = node.data.agent?.token && services.secrets.open(node.data.agent.token);
  // The agent may quote its own kernel arguments.
  const text = [token, token && inspectionKey(token)].reduce<string>(
    (shown, secret) => (secret ? shown.replaceAll(secret, MASK) : shown),
    JSON.stringify({ ...posted, logs: undefined }),
  );
  const data = { operation: node.data.operation?.id, ...(await store(services, node, JSON.parse(text))) };
  await nodesIn(services).call(node.id, { name: 'inventory', data }, asAgent(c)).catch(ifPending(undefined));
  return isVersioned ? answerLookup(services, c, node, 202) : answer(c, 202, { uuid: node.id });
}

/** As with lookup: media that we have built proves itself, and any other has to call from a provisioning network. */
async function findSender(services: Services, c: ApiContext, { inventory }: Posted): Promise<NodeInstance> {
  const { key, node_uuid } = readQuery(c, query);
  const [keysNode, proof = ''] = key?.split('.') ?? [];
  const macs = inventory ? macsOf(inventory) : [];
  const named = uuid.safeParse(keysNode).data ?? node_uuid;
  const node = await findExpectantNode(services, {
    node_uuid: named,
    addresses: macs.slice(0, MOST_MACS_LOOKED_UP),
  });
  const { operation, server } = node.data;
  const notExpected = new Problem(404, 'not-found', NOT_EXPECTED);
  if (!awaitsInventory(node.data)) throw notExpected;
  if (operation?.media) {
    if (hashOf(proof) !== hashOf(inspectionKey(services.secrets.open(operation.media.token))))
      throw notExpected;
    return node;
  }
  requireProvisioningNetwork(services, c, node);
  if (node_uuid && server?.macs && !server.macs.some((mac) => macs.includes(mac))) throw notExpected;
  return node;
}

/** Safe to repeat. Gives what the node is to be told. */
async function store(
  services: Services,
  { id }: NodeInstance,
  { inventory, ...rest }: Posted,
): Promise<object> {
  if (rest.error) return { error: rest.error.slice(0, 2000) };
  if (!inventory) throw invalid('The body needs an inventory, or an error.');
  const found = { inventory, plugin_data: { ...rest, ...interfaceData(inventory) } };
  const bytes = Buffer.byteLength(JSON.stringify(found));
  if (bytes > LARGEST_INVENTORY)
    return {
      error: `its inventory has ${bytes} bytes, and ${LARGEST_INVENTORY} are kept. Use fewer collectors`,
    };
  await inventories.save(services, id, found);
  const remarks = await addPorts(services, id, connectedMacs(inventory).slice(0, MOST_PORTS));
  return { properties: propertiesOf(inventory), note: joinNotes(...remarks) };
}
