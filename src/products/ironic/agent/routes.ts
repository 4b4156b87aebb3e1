import { X509Certificate } from 'node:crypto';
import { Hono } from 'hono';
import { z } from 'zod';
import {
  type AccessRule,
  type ApiContext,
  type ApiEnv,
  MASK,
  Problem,
  type RequestOptions,
  readBody,
  readQuery,
  type Services,
  StillPending,
} from '../../../kit/index.js';
import { answer } from '../api/answers.js';
import { requireVersion, VERSION_HEADER } from '../api/negotiation.js';
import { portsOf } from '../api/records/ports.js';
import { isLoopback } from '../boot/faults.js';
import { hasFakeDeploy } from '../drivers/options.js';
import { type Heartbeat, NOT_EXPECTED, tokenFault } from '../node/callbacks.js';
import { type NodeInstance, nodesIn } from '../node/instances.js';
import { isAgentTask } from '../node/operation.js';
import type { WaitState } from '../node/states.js';
import { patience } from '../node/timeouts.js';
import type { ProvisioningSettings } from '../settings.js';
import { siteOf } from '../site.js';
import { publicView, trustedView } from './node-view.js';
import { hashOf, lookupRefusal, newToken } from './token.js';

/** A booting server has no credentials. Its token is what it proves itself with. */
export const AGENT_ACCESS: readonly AccessRule[] = [
  { method: 'GET', path: /^\/v1\/lookup$/, needs: 'anyone' },
  { method: 'POST', path: /^\/v1\/heartbeat\/[^/]+$/, needs: 'anyone' },
];

const SINCE_VERSION = 22;
const MAX_ADDRESSES = 256;
const LONGEST_HEARTBEAT_SECONDS = 300;
const WAIT_STATE_OF: Readonly<Record<string, WaitState>> = {
  clean: 'clean wait',
  inspect: 'inspect wait',
  rescue: 'rescue wait',
  service: 'service wait',
};

const lookupQuery = z
  .object({
    node_uuid: z.string().toLowerCase().pipe(z.guid('must be a UUID')).optional(),
    addresses: z
      .string()
      .transform((text) => text.split(/[\s,]+/).filter(Boolean))
      .pipe(z.array(z.string()).max(MAX_ADDRESSES))
      .optional(),
  })
  .refine(({ node_uuid, addresses }) => node_uuid ?? addresses?.length, 'give node_uuid or addresses');

/** Scripts send an empty value for one that they lack. */
const optional = <Schema extends z.ZodType>(schema: Schema): z.ZodType<z.output<Schema> | undefined> =>
  z.preprocess(
    (value) => (typeof value === 'string' ? value.trim() || undefined : (value ?? undefined)),
    schema.optional(),
  );

const heartbeatBody = z.object({
  agent_token: z.string('is required: lookup gives it').trim(),
  callback_url: optional(z.string().max(2048)),
  agent_version: optional(z.string().max(255)),
  agent_verify_ca: optional(z.string().max(16_384).refine(isCertificate, 'must be a PEM certificate')),
  agent_status: optional(
    z
      .string()
      .toLowerCase()
      .pipe(z.enum(['start', 'end', 'error'])),
  ),
  agent_status_message: optional(z.string()),
});

export function agentRoutes(services: Services, settings: ProvisioningSettings): Hono<ApiEnv> {
  const routes = new Hono<ApiEnv>();

  routes.get('/v1/lookup', async (c) => {
    checkVersion(c);
    const node = await findExpectantNode(services, readQuery(c, lookupQuery));
    // A probe with HEAD must not use up the token.
    const agent_token = c.req.method === 'HEAD' ? MASK : await issueToken(services, c, node);
    const config = {
      heartbeat_timeout: heartbeatSeconds(settings, node),
      agent_token,
      agent_token_required: true,
      agent_md5_checksum_enable: true,
    };
    const view = agent_token === MASK ? publicView : trustedView;
    const response = answer(c, 200, { node: view(node.id, node.data), config });
    response.headers.set('Cache-Control', 'no-store');
    return response;
  });

  routes.post('/v1/heartbeat/:node', async (c) => {
    checkVersion(c);
    const body = readBody(c, heartbeatBody);
    const node = await findNode(services, c.req.param('node'));
    const data: Heartbeat = {
      tokenHash: hashOf(body.agent_token),
      url: body.callback_url,
      certificate: body.agent_verify_ca,
      version: body.agent_version,
      status: body.agent_status,
      message: body.agent_status_message?.replaceAll(body.agent_token, MASK).slice(0, 2000),
    };
    // The node checks the token too. Checking here keeps strangers' requests out of its queue.
    const fault = tokenFault(node.data, data.tokenHash) ?? urlFault(services, settings, node, data.url);
    if (fault) throw new Problem(400, 'invalid', fault);
    await nodesIn(services)
      .call(node.id, { name: 'heartbeat', data }, asAgent(c))
      .catch(ifPending(undefined));
    return answer(c, 202);
  });

  return routes;
}

/** An installer's script need not name a version. */
function checkVersion(c: ApiContext): void {
  if (c.req.header(VERSION_HEADER)) requireVersion(c, SINCE_VERSION, 'This route', 404);
}

const asAgent = (c: ApiContext): RequestOptions => ({ by: 'agent', trace: c.get('requestId') });

function ifPending<Value>(value: Value): (error: unknown) => Value {
  return (error) => {
    if (error instanceof StillPending) return value;
    throw error;
  };
}

async function findNode(services: Services, ident: string): Promise<NodeInstance> {
  const nodes = nodesIn(services);
  const node = (await nodes.find(ident.toLowerCase())) ?? (await nodes.findUnique('name', ident));
  if (!node) throw new Problem(404, 'not-found', `Node ${JSON.stringify(ident)} could not be found.`);
  return node;
}

/** An unknown server and one that nobody is waiting for get the same answer. */
async function findExpectantNode(
  services: Services,
  { node_uuid, addresses = [] }: z.output<typeof lookupQuery>,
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
  const refusal =
    !hasFakeDeploy(node.data) && lookupRefusal(siteOf(services), c.req.header('x-forwarded-for'));
  if (refusal) {
    services.log.warn(refusal, { node: node.id });
    throw new Problem(403, 'forbidden', refusal);
  }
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

function urlFault(
  { outbound }: Services,
  { allowHttpAgents }: ProvisioningSettings,
  { data }: NodeInstance,
  url: string | undefined,
): string | undefined {
  if (url === undefined || !data.operation?.tasks.some(isAgentTask)) return undefined;
  if (!/^https?:\/\/[^?#@]+$/i.test(url) || !URL.canParse(url))
    return 'The callback_url must be a plain http(s) URL.';
  if (new URL(url).protocol === 'http:' && !allowHttpAgents && !isLoopback(url))
    return 'The callback_url must use HTTPS, unless STATEHOUSE_ALLOW_HTTP_AGENTS is true.';
  const refusal = outbound.refusal(url);
  return refusal && `The callback_url is not allowed: ${refusal}.`;
}

function isCertificate(text: string): boolean {
  try {
    return new X509Certificate(text).raw.length > 0;
  } catch {
    return false;
  }
}
