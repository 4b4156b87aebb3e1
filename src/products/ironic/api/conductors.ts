import type { Hono } from 'hono';
import { z } from 'zod';
import { type ApiEnv, quote, readQuery, type Services } from '../../../kit/index.js';
import { DRIVERS } from '../drivers/catalogue.js';
import { nodesIn } from '../node/instances.js';
import { answer, notFound } from './answers.js';
import { pagingParameters } from './listing.js';
import { links, listedFields, readSelection, timestamp, View, viewerOf } from './views.js';

/** Any worker can serve any node, so the whole service appears as one conductor. */
export const CONDUCTOR = 'statehouse';

const SUMMARY = ['hostname', 'conductor_group', 'alive'];

const conductorView = new View<{ startedAt: number }>('conductors', {
  hostname: () => CONDUCTOR,
  conductor_group: () => '',
  alive: () => true,
  drivers: () => [...DRIVERS.keys()],
  created_at: ({ startedAt }) => timestamp(startedAt),
  updated_at: () => timestamp(Date.now()),
  links: (_, viewer) => links(viewer, `conductors/${CONDUCTOR}`),
});

const listQuery = z.strictObject({ ...pagingParameters, marker: z.string().optional() });

/** How Ironic divides its work: conductors and shards. */
export function addConductorRoutes(app: Hono<ApiEnv>, services: Services): void {
  const conductor = { startedAt: Date.now() };

  app.get('/v1/conductors', (c) => {
    const { detail, fields, marker } = readQuery(c, listQuery);
    const shown = listedFields({ detail, fields }, SUMMARY);
    conductorView.checkSelection(c, fields);
    const present = conductorView.presenter(viewerOf(c, services), shown);
    return answer(c, 200, { conductors: marker === undefined ? [present(conductor)] : [] });
  });

  app.get('/v1/conductors/:hostname', (c) => {
    const hostname = c.req.param('hostname');
    if (hostname !== CONDUCTOR)
      throw notFound(`There is no conductor ${quote(hostname)}. The only one is ${CONDUCTOR}.`);
    return answer(
      c,
      200,
      conductorView.presenter(viewerOf(c, services), readSelection(c, conductorView))(conductor),
    );
  });

  app.get('/v1/shards', async (c) => {
    const counts = new Map<string, number>();
    for await (const { data } of nodesIn(services).scan()) {
      const shard = data.shard ?? 'None';
      counts.set(shard, (counts.get(shard) ?? 0) + 1);
    }
    return answer(c, 200, { shards: [...counts].map(([name, count]) => ({ name, count })) });
  });
}
