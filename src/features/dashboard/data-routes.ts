import { Hono } from 'hono';
import { z } from 'zod';
import { listText } from '../../base/env.js';
import type { Detail, Matches, Session } from '../../kit/dashboard/shapes.js';
import type { ApiContext, ApiEnv } from '../../kit/http/context.js';
import { readQuery } from '../../kit/http/input.js';
import { masked } from '../../kit/http/json-answer.js';
import { grantText } from '../../kit/roles.js';
import type { Services } from '../../kit/services.js';
import { allPauses } from '../../runtime/pauses.js';
import { idIn, listedMachines, machineIn, maySend } from '../machines/lookup.js';
import { instanceView } from '../machines/views.js';
import { Directory } from './directory.js';
import { familyOf } from './family.js';
import { offersFor } from './offers.js';
import { search, searchQuery } from './search.js';
import { summaryOf } from './summary.js';

const familyQuery = z.strictObject({ among: listText });

/** What the page needs beyond the machine API. These routes are the page's own, and may change with it. */
export function dataRoutes(services: Services): Hono<ApiEnv> {
  const { machines, store, settings } = services;
  const directory = new Directory(store);
  const routes = new Hono<ApiEnv>().basePath('/dashboard/api');

  async function found(
    c: ApiContext,
    limit?: number,
  ): Promise<ReturnType<typeof search> & { name: string; complete: boolean }> {
    const query = readQuery(c, searchQuery);
    const { name } = await machineIn(c, services);
    const { entries, complete } = await (query.problem
      ? directory.withProblems(name)
      : directory.listing(name));
    return { name, complete, ...search(entries.values(), { ...query, limit: limit ?? query.limit }) };
  }

  routes.get('/session', (c) => {
    const { name = '', grants = [] } = c.get('principal') ?? {};
    return masked({
      name,
      role: grants.map(grantText).join(', '),
      local: settings.localUse,
    } satisfies Session);
  });

  routes.get('/machines', async (c) => {
    const pauses = await allPauses(store);
    const summaries = (await listedMachines(c, services)).map((machine) =>
      summaryOf(services, machine, pauses.get(machine.name), c.get('principal')?.grants ?? []),
    );
    return masked(await Promise.all(summaries));
  });

  routes.get('/machines/:machine/ids', async (c) => masked((await found(c, Infinity)).ids));

  routes.get('/machines/:machine/instances', async (c) => {
    const { name, ids, total, offset, complete } = await found(c);
    // The directory misses changes that leave no history, such as a renewed deadline.
    const fresh = await Promise.all(ids.map((id) => services.instances(name).find(id)));
    const items = await Promise.all(
      fresh.flatMap((instance) => (instance ? instanceView(machines, instance) : [])),
    );
    return masked({ items, total, offset, complete } satisfies Matches);
  });

  routes.get('/machines/:machine/instances/:id', async (c) => {
    const { name } = await machineIn(c, services);
    const instance = await services.instances(name).get(idIn(c));
    const machine = await machines.find(name, instance.machineVersion);
    const offers =
      machine && maySend(c.get('principal')?.grants ?? [], machine) ? offersFor(machine, instance) : [];
    return masked({ instance: await instanceView(machines, instance), offers } satisfies Detail);
  });

  routes.get('/machines/:machine/instances/:id/family', async (c) => {
    const { among } = readQuery(c, familyQuery);
    const { name } = await machineIn(c, services);
    const names = (await listedMachines(c, services))
      .map((machine) => machine.name)
      .filter((each) => among.includes(each));
    return masked(familyOf(await services.instances(name).get(idIn(c)), await directory.listings(names)));
  });

  return routes;
}
