import { hostname } from 'node:os';
import { join } from 'node:path';
import type { Connection } from '../../../client/index.js';
import { type Logger, messageOf } from '../../../kit/index.js';
import { PROTOCOL, WORKERS_PATH, welcomeSchema } from '../protocol.js';
import type { Size } from '../work.js';
import type { Site } from './container.js';
import { Folders } from './folders.js';
import { Link, PROBLEMS } from './link.js';
import { serveNode } from './session.js';

const TIDY_EVERY_MS = 10 * 60_000;
const GOODBYE_TIMEOUT_MS = 10_000;

export interface WorkerOptions extends Size, Omit<Site, 'folders'> {
  readonly connection: Connection;
  /** Default: the host's name, with a number added if a worker here has it already. */
  readonly name: string | undefined;
  readonly folder: string;
  readonly allowList: string | undefined;
  readonly log: Logger;
  /** Aborting stops the containers and leaves the cluster. */
  readonly signal: AbortSignal;
}

async function claimName({
  name: given,
  folder,
}: WorkerOptions): Promise<{ name: string; folders: Folders }> {
  const host =
    hostname()
      .replace(/[^\w.-]/g, '-')
      .replace(/^[_.-]+/, '')
      .slice(0, 55) || 'worker';
  for (let number = 1; ; number++) {
    const name = given ?? (number === 1 ? host : `${host}-${number}`);
    const folders = new Folders(join(folder, name));
    if (await folders.claim()) return { name, folders };
    if (given !== undefined)
      throw new Error(`A worker named ${name} is running here, according to ${folders.lock}.`);
  }
}

/** Serves until it is aborted or decommissioned. When the service has given it up for lost, it joins afresh. */
export async function runWorker(options: WorkerOptions): Promise<void> {
  const { connection, memoryMb, vcores, log, signal } = options;
  const { name, folders } = await claimName(options);
  const link = new Link(connection, log);
  const warnOfLeftovers = (error: unknown): void =>
    log.warn("The worker's folder could not be cleaned.", { error: messageOf(error) });
  const tidying = setInterval(() => folders.tidy().catch(warnOfLeftovers), TIDY_EVERY_MS);
  let node: string | undefined;
  try {
    for (;;) {
      await folders.removeApps().catch(warnOfLeftovers);
      await folders.tidy().catch(warnOfLeftovers);
      const body = { protocol: PROTOCOL, name, session: Date.now(), memoryMb, vcores };
      node = `${name}:${body.session}`;
      const welcome = await link.call('POST', '', welcomeSchema, { body, signal });
      log.info(
        `Registered as ${node}, with ${memoryMb} MB and ${vcores} ${vcores === 1 ? 'core' : 'cores'}.`,
      );
      const state = await serveNode(welcome, { ...options, link, folders });
      if (state === 'REBOOTED')
        throw new Error(`Another worker has registered as ${name}. Give each its own --name.`);
      log.warn(`The service has ended this node: it is ${state}.`);
      if (state === 'DECOMMISSIONED') return;
    }
  } catch (error) {
    // Without this the node's work would wait until it is missed.
    const goodbye = { headers: PROBLEMS, timeoutMs: GOODBYE_TIMEOUT_MS };
    if (node) await connection.exchange('DELETE', `${WORKERS_PATH}/${node}`, goodbye).catch(() => undefined);
    if (!signal.aborted) throw error;
  } finally {
    clearInterval(tidying);
    await folders.removeApps().catch(warnOfLeftovers);
    await folders.release().catch(warnOfLeftovers);
  }
}
