import {
  type ApiContext,
  MASK,
  Problem,
  type RequestOptions,
  type Services,
  StillPending,
} from '../../../kit/index.js';
import { answer } from '../api/answers.js';
import { portsOf } from '../api/records/ports.js';
import { hasFakeDeploy } from '../drivers/options.js';
import { NOT_EXPECTED } from '../node/callbacks.js';
import { type NodeInstance, nodesIn } from '../node/instances.js';
import type { WaitState } from '../node/states.js';
import { patience } from '../node/timeouts.js';
import type { ProvisioningSettings } from '../settings.js';
import { siteOf } from '../site.js';
import { publicView, trustedView } from './node-view.js';
import { hashOf, lookupRefusal, newToken } from './token.js';

// How a server that has just booted finds its node, and gets its token.

const LONGEST_HEARTBEAT_SECONDS = 300;
const WAIT_STATE_OF: Readonly<Record<string, WaitState>> = {
  clean: 'clean wait',
  inspect: 'inspect wait',
  rescue: 'rescue wait',
  service: 'service wait',
};

export const asAgent = (c: ApiContext): RequestOptions => ({ by: 'agent', trace: c.get('requestId') });

export function ifPending<Value>(value: Value): (error: unknown) => Value {
  return (error) => {
    if (error instanceof StillPending) return value;
    throw error;
  };
}

/** An unknown server and one that nobody is waiting for get the same answer. */
export async function findExpectantNode(
  services: Services,
  { node_uuid, addresses = [] }: { readonly node_uuid?: string; readonly addresses?: readonly string[] },
): Promise<NodeInstance> {
  const ports = node_uuid ? [{ node_uuid }] : await Promise.all(addresses.map(portsOf(services).findByMac));
  const [id, ...others] = new Set(ports.flatMap((port) => port?.node_uuid ?? []));
  const node = id !== undefined && others.length === 0 ? await nodesIn(services).find(id) : undefined;
  if (!node?.data.agent) throw new Problem(404, 'not-found', NOT_EXPECTED);
  return node;
}

async function issueToken(services: Services, c: ApiContext, node: NodeInstance): Promise<string> {
  if (node.data.agent?.tokenHash !== undefined) return MASK;
  // A rehearsal's token opens nothing.
  if (!hasFakeDeploy(node.data)) requireProvisioningNetwork(services, c, node);
  const token = newToken();
  const event = { name: 'lookup', data: { token, tokenHash: hashOf(token) } };
  // A queued lookup will still claim the token, and the agent would get no second chance at it.
  const isFirst = await nodesIn(services).call(node.id, event, asAgent(c)).catch(ifPending(true));
  return isFirst ? token : MASK;
}

/** The agent beats every 0.3 to 0.6 of this, which has to fit a node whose timeout is short. */
function heartbeatSeconds(settings: ProvisioningSettings, { data }: NodeInstance): number {
  const allowedMs = patience(settings, data, WAIT_STATE_OF[data.operation?.kind ?? ''] ?? 'wait call-back');
  return Math.min(LONGEST_HEARTBEAT_SECONDS, Math.ceil((allowedMs ?? Infinity) / 1000));
}

export function requireProvisioningNetwork(services: Services, c: ApiContext, node: NodeInstance): void {
  const refusal = lookupRefusal(siteOf(services), c.req.header('x-forwarded-for'));
  if (!refusal) return;
  services.log.warn(refusal, { node: node.id });
  throw new Problem(403, 'forbidden', refusal);
}

export async function answerLookup(
  services: Services,
  c: ApiContext,
  node: NodeInstance,
  status = 200,
): Promise<Response> {
  // A probe with HEAD must not use up the token.
  const agent_token = c.req.method === 'HEAD' ? MASK : await issueToken(services, c, node);
  const config = {
    heartbeat_timeout: heartbeatSeconds(siteOf(services).settings, node),
    agent_token,
    agent_token_required: true,
    agent_md5_checksum_enable: true,
  };
  const view = agent_token === MASK ? publicView : trustedView;
  const response = answer(c, status, { node: view(node.id, node.data), config });
  response.headers.set('Cache-Control', 'no-store');
  return response;
}
