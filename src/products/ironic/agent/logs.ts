import type { Hono } from 'hono';
import { z } from 'zod';
import type { AccessRule, ApiEnv, Services } from '../../../kit/index.js';
import { notFound } from '../api/answers.js';
import { nodeInPath } from '../api/nodes/lookup.js';
import { deleteFile, registerFile } from '../kept-files.js';
import { type AgentClient, AgentError } from './client.js';

/** They are the server's own logs, and may hold whatever it was told. */
export const LOGS_ACCESS: AccessRule = { path: /^(\/v1)?\/nodes\/[^/]+\/agent_logs$/, needs: 'operator' };

const fileOf = (node: string): string => `agent-logs/${node}.tar.gz`;
const collected = z.object({ system_logs: z.string() });

/** They take the place of the node's earlier ones. */
export async function collectLogs(services: Services, node: string, client: AgentClient): Promise<void> {
  const logs = collected.safeParse(await client.run('log.collect_system_logs', {})).data?.system_logs;
  if (!logs) throw new AgentError('The agent gave none');
  await registerFile(services, fileOf(node), { kind: 'logs', node });
  await services.files.write(fileOf(node), [Buffer.from(logs, 'base64')]);
}

export function deleteLogs(services: Services, node: string): Promise<void> {
  return deleteFile(services, fileOf(node));
}

export function addLogRoutes(app: Hono<ApiEnv>, services: Services): void {
  app.get('/v1/nodes/:node/agent_logs', async (c) => {
    const { id } = await nodeInPath(c, services);
    const size = await services.files.size(fileOf(id));
    if (size === undefined)
      throw notFound(`Node ${id} has no agent logs. They are collected when its agent's work fails.`);
    const headers = {
      'Content-Type': 'application/gzip',
      'Content-Length': String(size),
      'Content-Disposition': `attachment; filename="${id}.tar.gz"`,
      'Cache-Control': 'no-store',
    };
    return new Response(services.files.read(fileOf(id), 0, size), { headers });
  });
}
