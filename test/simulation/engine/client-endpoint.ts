import { join } from 'node:path';
import type {
  ClientEndpoint,
  ClientRequest,
  ClientResponse,
} from '../../../src/host/engine/client-endpoint.js';
import { answerClientCalls } from '../../../src/host/engine/client-transport.js';
import { BUILD } from '../build.js';
import type { World } from '../world.js';
import type { Entities } from './entities.js';
import type { Orchestrations } from './orchestrations.js';

let current: ClientEndpoint;
answerClientCalls(join(BUILD, 'functions/index.js'), (request) => current(request));

const json = (status: number, value: unknown): ClientResponse => ({ status, body: JSON.stringify(value) });

/** Answers the calls that the SDK's client makes, from now on, with this engine. */
export function serveClientCalls(world: World, entities: Entities, orchestrations: Orchestrations): void {
  const { clock, random } = world;

  current = async (request) => {
    await clock.sleep(world.latency());
    if (world.strikes('an engine call fails before it takes effect')) return json(500, 'Storage failed.');
    const response = route(request);
    await clock.sleep(world.latency());
    return world.strikes('an engine call fails after it took effect')
      ? json(500, 'Storage failed.')
      : response;
  };

  function route({ method, path, body = '', continuationToken }: ClientRequest): ClientResponse {
    const [pathname = '', search] = path.split('?');
    const query = new URLSearchParams(search);
    const [collection, name = '', key] = pathname.split('/');
    switch (`${method} ${collection}`) {
      case 'POST entities':
        return signal(`@${name}@${key}`, query.get('op') ?? '', body);
      case 'GET entities':
        return list(
          Date.parse(query.get('lastOperationTimeFrom') ?? '') || 0,
          Number(continuationToken ?? 0),
        );
      case 'POST orchestrators':
        return start(name, key || random.uuid(), body);
      case 'GET instances':
        return name ? statusOf(name) : listEnded(query);
      case 'POST instances':
        return terminate(name);
      case 'DELETE instances':
        return purge(name);
      case 'GET signals':
        return { status: 404 };
      default:
        return world.abort('harness', `The engine has no ${method} ${pathname}`);
    }
  }

  function signal(entity: string, operation: string, input: string): ClientResponse {
    if (operation === 'wake') world.count('the sweep woke a stalled entity');
    if (operation === 'lost') world.count('the sweep found a failed orchestration');
    entities.signal({ entity, operation, input });
    return { status: 202 };
  }

  function start(name: string, id: string, input: string): ClientResponse {
    const { key, call } = JSON.parse(input);
    if (call) {
      const { incarnation, step } = JSON.parse(call);
      const stored = entities.all.get(key)?.state;
      const revision = Number.parseInt(incarnation, 36);
      const isStored =
        stored?.instance?.incarnation === incarnation
          ? stored!.instance!.hookStep >= step
          : stored !== undefined && stored.revision > revision;
      world.expect(isStored, 2, () => `A hook was started before its transition was stored: ${call}`);
    }
    return orchestrations.start(name, id, input) ? json(202, { id }) : json(409, `${id} already exists.`);
  }

  function statusOf(instanceId: string): ClientResponse {
    const run = orchestrations.all.get(instanceId);
    if (!run) return { status: 404 };
    const time = new Date(run.createdAt).toISOString();
    const status = { name: run.name, instanceId, runtimeStatus: run.status, input: null, output: null };
    return json(run.status === 'Running' ? 202 : 200, {
      ...status,
      createdTime: time,
      lastUpdatedTime: time,
    });
  }

  /** Pages are short, and may be empty with more to come. */
  function list(touchedSince: number, from: number): ClientResponse {
    const all = [...entities.all.values()];
    const to = from + random.between(2, 60);
    const items = all
      .slice(from, to)
      .filter(({ state, touchedAt }) => state && touchedAt >= touchedSince)
      .map(({ key, state, earlier }) => ({
        entityId: { name: 'instance', key },
        state: world.strikes('the engine lists a stale entity') ? earlier : state,
      }));
    return { ...json(200, items), continuationToken: to < all.length ? String(to) : undefined };
  }

  function listEnded(query: URLSearchParams): ClientResponse {
    // An entity that ends is gone at once here. test/microsoft/host.test.ts has those that stay.
    const statuses = query.get('runtimeStatus')?.split(',') ?? [];
    const before = Date.parse(query.get('createdTimeTo') ?? '') || Infinity;
    const old = [...orchestrations.all.values()].filter(
      (run) => statuses.includes(run.status) && run.createdAt <= before,
    );
    return json(
      200,
      old.map(({ id, name, input }) => ({
        instanceId: id,
        name,
        input: query.get('showInput') === 'true' ? JSON.parse(input!) : null,
      })),
    );
  }

  function terminate(id: string): ClientResponse {
    const run = orchestrations.all.get(id);
    if (run?.status !== 'Running') return { status: run ? 410 : 404 };
    run.status = 'Terminated';
    return { status: 202 };
  }

  function purge(id: string): ClientResponse {
    world.expect(id !== '', 1, () => "A purge by age would take a user's own orchestrations");
    if (!orchestrations.all.delete(id)) return { status: 404 };
    world.count('a purge ran beside live entities');
    return json(200, { instancesDeleted: 1 });
  }
}
