import { Hono } from 'hono';
import { z } from 'zod';
import { listText } from '../../base/env.js';
import type { Machine } from '../../core/index.js';
import type { Detail, MachineSummary, Matches, Session } from '../../kit/dashboard/shapes.js';
import type { ApiEnv } from '../../kit/http/context.js';
import { readQuery } from '../../kit/http/input.js';
import { masked } from '../../kit/http/json-answer.js';
import type { Services } from '../../kit/services.js';
import { idIn, machineIn } from '../machines/lookup.js';
import { instanceView } from '../machines/views.js';
import { Directory } from './directory.js';
import { familyOf } from './family.js';
import { offersFor } from './offers.js';
import { search, searchQuery } from './search.js';

const familyQuery = z.strictObject({ among: listText });

/** What the page needs beyond the machine API. These routes are the page's own, and may change with it. */
export function dataRoutes(services: Services): Hono<ApiEnv> {
  const { machines, store, settings } = services;
  const directory = new Directory(store);
  const routes = new Hono<ApiEnv>().basePath('/dashboard/api');
  const listed = async (): Promise<Machine[]> =>
    (await machines.list()).filter(({ options }) => !options.unlisted);

  routes.get('/session', (c) => {
    const { name = '', role = '' } = c.get('principal') ?? {};
    return masked({ name, role, local: settings.localUse } satisfies Session);
  });

  routes.get('/machines', async () => {
    const summaries = (await listed()).map(async (machine) =>
      summarise(machine, await services.instances(machine.name).countActive()),
    );
    return masked(await Promise.all(summaries));
  });

  routes.get('/machines/:machine/instances', async (c) => {
    const query = readQuery(c, searchQuery);
    const { name } = await machineIn(c, services);
    const { entries, complete } = await directory.listing(name);
    const { ids, total, offset } = search(entries.values(), query);
    // The directory misses changes that leave no history, such as a renewed deadline.
    const found = await Promise.all(ids.map((id) => services.instances(name).find(id)));
    const items = await Promise.all(
      found.flatMap((instance) => (instance ? instanceView(machines, instance) : [])),
    );
    return masked({ items, total, offset, complete } satisfies Matches);
  });

  routes.get('/machines/:machine/instances/:id', async (c) => {
    const { name } = await machineIn(c, services);
    const instance = await services.instances(name).get(idIn(c));
    const machine = await machines.find(name, instance.machineVersion);
    const offers = machine && c.get('principal')?.role === 'operator' ? offersFor(machine, instance) : [];
    return masked({ instance: await instanceView(machines, instance), offers } satisfies Detail);
  });

  routes.get('/machines/:machine/instances/:id/family', async (c) => {
    const { among } = readQuery(c, familyQuery);
    const { name } = await machineIn(c, services);
    const names = (await listed()).map((machine) => machine.name).filter((each) => among.includes(each));
    return masked(familyOf(await services.instances(name).get(idIn(c)), await directory.listings(names)));
  });

  return routes;
}

function summarise(
  { name, version, description, options, states }: Machine,
  { counts, total }: { counts: Map<string, number>; total: number },
): MachineSummary {
  // Instances on older versions may be in states that the newest one lacks.
  const names = [...new Set([...states.keys(), ...counts.keys()])];
  return {
    name,
    version,
    description,
    managedBy: options.managedBy,
    total,
    states: names.map((state) => {
      const { stable = false, terminal = false, timers = [], parent } = states.get(state) ?? {};
      return {
        name: state,
        count: counts.get(state) ?? 0,
        rests: stable || terminal,
        waits: timers.length > 0,
        parent: parent?.parent && parent.name,
      };
    }),
  };
}
