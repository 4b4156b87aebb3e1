import { X509Certificate } from 'node:crypto';
import { Hono } from 'hono';
import { z } from 'zod';
import {
  type AccessRule,
  type ApiContext,
  type ApiEnv,
  MASK,
  Problem,
  readBody,
  readQuery,
  type Services,
} from '../../../kit/index.js';
import { answer } from '../api/answers.js';
import { requireVersion, VERSION_HEADER } from '../api/negotiation.js';
import { isLoopback } from '../boot/faults.js';
import { type Heartbeat, tokenFault } from '../node/callbacks.js';
import { type NodeInstance, nodesIn } from '../node/instances.js';
import { callsAgent } from '../node/operation.js';
import type { ProvisioningSettings } from '../settings.js';
import { continueInspection } from './inspection.js';
import { answerLookup, asAgent, findExpectantNode, ifPending } from './lookup.js';
import { hashOf } from './token.js';

/** A booting server has no credentials. Its token is what it proves itself with. */
export const AGENT_ACCESS: readonly AccessRule[] = [
  { method: 'GET', path: /^\/v1\/lookup$/, needs: 'anyone' },
  { method: 'POST', path: /^\/v1\/heartbeat\/[^/]+$/, needs: 'anyone' },
  { method: 'POST', path: /^\/v1\/continue_inspection$/, needs: 'anyone' },
];

const SINCE_VERSION = 22;
const MAX_ADDRESSES = 256;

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
    return answerLookup(services, c, await findExpectantNode(services, readQuery(c, lookupQuery)));
  });

  routes.post('/v1/continue_inspection', (c) => continueInspection(services, c));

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

async function findNode(services: Services, ident: string): Promise<NodeInstance> {
  const nodes = nodesIn(services);
  const node = (await nodes.find(ident.toLowerCase())) ?? (await nodes.findUnique('name', ident));
  if (!node) throw new Problem(404, 'not-found', `Node ${JSON.stringify(ident)} could not be found.`);
  return node;
}

function urlFault(
  { outbound }: Services,
  { allowHttpAgents }: ProvisioningSettings,
  { data }: NodeInstance,
  url: string | undefined,
): string | undefined {
  if (url === undefined || !data.operation || !callsAgent(data.operation)) return undefined;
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
