import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { functionsOf } from '../function-app.js';
import type { EngineContext } from './context.js';
import type { Entities } from './entities.js';
import { entityId, readState } from './entity-batch.js';
import {
  type EnginePage,
  getStatus,
  type InstanceFilter,
  listEntities,
  listInstances,
  type Paging,
  purgeInstance,
  purgeInstances,
} from './instance-queries.js';
import type { Orchestrations } from './orchestrations.js';

export interface ClientRequest {
  method: string;
  /** Below the base URL, with the query. */
  path: string;
  body?: string;
  continuationToken?: string;
}

export interface ClientResponse {
  status: number;
  /** JSON text. */
  body?: string | null;
  continuationToken?: string;
}

export type ClientEndpoint = (request: ClientRequest) => Promise<ClientResponse>;

const DEFAULT_PAGE_SIZE = 100;
const LARGEST_PAGE_SIZE = 1000;
/** So that a sweep of a large fleet leaves most of the time to requests. */
const PAUSE_BETWEEN_PAGES_MS = 50;

/** The routes of the Durable extension's client endpoint that the app uses. */
export function clientEndpoint(
  engine: EngineContext,
  entities: Entities,
  orchestrations: Orchestrations,
): ClientEndpoint {
  const { db, app } = engine;
  const entityNames = new Set(functionsOf(app, 'entityTrigger').map(({ name }) => name.toLowerCase()));
  const orchestratorNames = new Set(
    functionsOf(app, 'orchestrationTrigger').map(({ name }) => name.toLowerCase()),
  );

  async function signal(
    name: string,
    key: string,
    operation: string,
    input?: string,
  ): Promise<ClientResponse> {
    if (!entityNames.has(name.toLowerCase())) return json(404, `The app has no entity named "${name}".`);
    await entities.signal({ entity: entityId(name, key), operation, input: input || null });
    return { status: 202 };
  }

  async function start(name: string, id: string, input?: string): Promise<ClientResponse> {
    if (!orchestratorNames.has(name.toLowerCase()))
      return json(400, `The app has no orchestrator named "${name}".`);
    if (await orchestrations.start(name, id, input || null)) return json(202, { id });
    return json(409, `An instance with ID '${id}' already exists.`);
  }

  async function purge(query: URLSearchParams): Promise<ClientResponse> {
    if (!query.has('createdTimeFrom'))
      return json(400, "Purge request missing value for 'createdTimeFrom' parameter.");
    const instancesDeleted = await purgeInstances(db, filterOf(query, 'createdTime'));
    return instancesDeleted === 0 ? { status: 404 } : json(200, { instancesDeleted });
  }

  return async ({ method, path, body, continuationToken }) => {
    const [pathname = '', search] = path.split('?');
    const query = new URLSearchParams(search);
    const [collection, name = '', key = '', ...rest] = pathname.split('/').map(decodeURIComponent);
    const route = rest.length === 0 && `${method} ${collection}${name && '/name'}${key && '/key'}`;
    switch (route) {
      case 'POST entities/name/key':
        return signal(name, key, query.get('op') ?? '', body);
      case 'GET entities/name/key': {
        const state = readState(db, entityId(name, key));
        return { status: state === undefined ? 404 : 200, body: state };
      }
      case 'GET entities':
      case 'GET entities/name': {
        const filter = {
          ...filterOf(query, 'lastOperationTime'),
          name,
          fetchState: query.get('fetchState') === 'true',
        };
        return page(query, continuationToken, (paging) => listEntities(db, filter, paging));
      }
      case 'POST orchestrators/name':
      case 'POST orchestrators/name/key':
        return start(name, key || randomUUID().replaceAll('-', ''), body);
      case 'GET instances/name': {
        const status = getStatus(db, name);
        return status ? json(status.runtimeStatus === 'Running' ? 202 : 200, status) : { status: 404 };
      }
      case 'GET instances':
        return page(query, continuationToken, (paging) =>
          listInstances(db, filterOf(query, 'createdTime'), paging),
        );
      case 'POST instances/name/key':
        if (key !== 'terminate') return unsupported(method, pathname);
        return { status: (await orchestrations.terminate(name)) ? 202 : 404 };
      case 'DELETE instances/name':
        return (await purgeInstance(db, name)) ? json(200, { instancesDeleted: 1 }) : { status: 404 };
      // Microsoft's engine has no such route.
      case 'GET signals':
        return json(
          200,
          Object.fromEntries(
            db.all<[string, number]>('SELECT operation, count(*) FROM signals GROUP BY operation'),
          ),
        );
      case 'DELETE instances':
        return purge(query);
      default:
        return unsupported(method, pathname);
    }
  };
}

function unsupported(method: string, path: string): ClientResponse {
  return json(501, `The embedded host does not support the client call ${method} ${path}.`);
}

function json(status: number, value: unknown): ClientResponse {
  return { status, body: JSON.stringify(value) };
}

async function page(
  query: URLSearchParams,
  continuationToken: string | undefined,
  read: (paging: Paging) => EnginePage,
): Promise<ClientResponse> {
  if (continuationToken && !query.has('urgent')) await sleep(PAUSE_BETWEEN_PAGES_MS);
  const { items, token } = read(pagingOf(query, continuationToken));
  return { status: 200, body: `[${items.join()}]`, continuationToken: token };
}

function filterOf(query: URLSearchParams, time: 'createdTime' | 'lastOperationTime'): InstanceFilter {
  const to = Date.parse(query.get(`${time}To`) ?? '');
  return {
    statuses: query.getAll('runtimeStatus').flatMap((list) => list.split(',')),
    from: Date.parse(query.get(`${time}From`) ?? '') || 0,
    to: Number.isNaN(to) ? Number.MAX_SAFE_INTEGER : to,
  };
}

function pagingOf(query: URLSearchParams, token?: string): Paging {
  const top = Number.parseInt(query.get('top') ?? '', 10);
  return { top: top > 0 ? Math.min(top, LARGEST_PAGE_SIZE) : DEFAULT_PAGE_SIZE, token: token || undefined };
}
