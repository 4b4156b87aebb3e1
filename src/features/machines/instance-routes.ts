import { randomUUID } from 'node:crypto';
import { Hono } from 'hono';
import { extend } from '../../base/extend.js';
import { Problem } from '../../base/problem.js';
import type { Machine } from '../../core/index.js';
import type { ApiContext, ApiEnv } from '../../kit/http/context.js';
import { pendingAnswer } from '../../kit/http/errors.js';
import { readBody, readQuery } from '../../kit/http/input.js';
import { masked } from '../../kit/http/json-answer.js';
import type { Services } from '../../kit/services.js';
import { digest, formatAddress } from '../../runtime/address.js';
import { type Instance, PARENT_LABEL } from '../../runtime/instance.js';
import type { Instances } from '../../runtime/instances.js';
import { MachineNotLoadedError } from '../../runtime/runtime.js';
import { prefersAsync, writeOptions } from './conditions.js';
import { decodeCursor, encodeCursor, idIn, machineIn, queryFor, statesNamed } from './lookup.js';
import { createBody, eventBody, historyQuery, listQuery, showQuery } from './schemas.js';
import { historyView, instanceView } from './views.js';

export function instanceRoutes(services: Services): Hono<ApiEnv> {
  const { machines } = services;
  const routes = new Hono<ApiEnv>().basePath('/api/machines/:machine/instances');

  const open = async (c: ApiContext): Promise<{ machine: Machine; instances: Instances }> => {
    const machine = await machineIn(c, machines);
    return { machine, instances: services.instances(machine.name) };
  };
  const show = async (instance: Instance, status = 200, extra = {}, headers = {}): Promise<Response> =>
    masked(extend(await instanceView(machines, instance), extra), status, {
      ETag: `"${instance.version}"`,
      ...headers,
    });
  const views = (instances: readonly Instance[]): Promise<unknown[]> =>
    Promise.all(instances.map((instance) => instanceView(machines, instance)));

  routes.post('/', async (c) => {
    const { machine, instances } = await open(c);
    refuseIfManaged(machine, 'created');
    const body = readBody(c, createBody);
    const options = writeOptions(c);
    // A repeat has to reach the same entity to be recognised.
    const id =
      body.id ?? (options.idempotencyKey === undefined ? randomUUID() : digest(options.idempotencyKey));
    const { instance } = await instances.create(
      {
        id,
        state: body.state ?? undefined,
        data: body.data ?? undefined,
        machineVersion: body.machineVersion ?? undefined,
      },
      options,
    );
    return show(
      instance,
      201,
      {},
      { Location: `/api/machines/${machine.name}/instances/${encodeURIComponent(id)}` },
    );
  });

  routes.get('/', async (c) => {
    const { machine, instances } = await open(c);
    const { limit, cursor, ...filter } = readQuery(c, listQuery);
    const after = cursor === undefined ? undefined : decodeCursor(cursor);
    const { items, more } = await instances.list({
      ...(await queryFor(machines, machine, filter)),
      after,
      limit,
    });
    const last = more ? items.at(-1) : undefined;
    return masked({ items: await views(items), cursor: last ? encodeCursor(last) : null });
  });

  routes.get('/:id', async (c) => {
    const { machine, instances } = await open(c);
    const { wait, timeout } = readQuery(c, showQuery);
    if (wait === undefined) return show(await instances.get(idIn(c)));
    const states = await statesNamed(machines, machine, wait);
    return show(await instances.waitFor(idIn(c), ({ state }) => states.includes(state), timeout * 1000));
  });

  routes.delete('/:id', async (c) => {
    const { machine, instances } = await open(c);
    refuseIfManaged(machine, 'deleted');
    return show((await instances.delete(idIn(c), writeOptions(c))).instance);
  });

  const sendEvent = async (c: ApiContext, instances: Instances): Promise<Response> => {
    const id = idIn(c);
    const { event: name, data, to } = readBody(c, eventBody);
    const event = { name, data: data ?? undefined, to: to ?? undefined, external: true };
    if (prefersAsync(c)) {
      const requestId = await instances.enqueue(id, event, writeOptions(c));
      return pendingAnswer({ address: { machine: instances.machine, id }, requestId });
    }
    const { instance, reply } = await instances.send(id, event, writeOptions(c));
    return show(instance, 200, { reply });
  };

  // The instance names its own version, so the read of the newest is needed only to explain a miss.
  routes.post('/:id/events', (c) =>
    sendEvent(c, services.instances(c.req.param('machine'))).catch(async (error: unknown) => {
      if (error instanceof MachineNotLoadedError || (error instanceof Problem && error.status === 404))
        await machineIn(c, machines);
      throw error;
    }),
  );

  routes.get('/:id/requests/:request{[\\w-]{1,64}}', async (c) => {
    const { machine, instances } = await open(c);
    const requestId = c.req.param('request');
    const address = { machine: machine.name, id: idIn(c) };
    const outcome = await instances.outcome(address.id, requestId);
    return outcome
      ? masked({ ...address, requestId, status: 'accepted' })
      : pendingAnswer({ address, requestId });
  });

  routes.get('/:id/history', async (c) => {
    const { instances } = await open(c);
    const { limit, cursor } = readQuery(c, historyQuery);
    const rows = await instances.history(await instances.get(idIn(c)), {
      afterVersion: cursor,
      limit: limit + 1,
    });
    const items = rows.slice(0, limit).map(historyView);
    return masked({ items, cursor: rows.length > limit ? String(items.at(-1)?.version) : null });
  });

  routes.get('/:id/children', async (c) => {
    const { instances } = await open(c);
    const labels = { [PARENT_LABEL]: formatAddress(await instances.get(idIn(c))) };
    const { limit } = readQuery(c, historyQuery.pick({ limit: true }));
    const pages = await Promise.all(
      (await machines.list()).map(({ name }) => services.instances(name).list({ labels, limit })),
    );
    return masked({
      items: await views(pages.flatMap(({ items }) => items)),
      more: pages.some(({ more }) => more),
    });
  });

  return routes;
}

function refuseIfManaged({ name, options: { managedBy } }: Machine, verb: string): void {
  if (managedBy !== undefined)
    throw new Problem(409, 'managed', `Instances of ${name} are ${verb} through ${managedBy}.`);
}
