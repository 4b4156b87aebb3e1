import { Hono } from 'hono';
import { Problem } from '../../base/problem.js';
import { quote } from '../../base/text.js';
import { placed } from '../../definitions/places.js';
import { warningsFor } from '../../definitions/warnings.js';
import { toDot, toMermaid, toSvg } from '../../diagrams/index.js';
import { type ApiEnv, callerOf } from '../../kit/http/context.js';
import { readQuery, readText } from '../../kit/http/input.js';
import { masked } from '../../kit/http/json-answer.js';
import type { Services } from '../../kit/services.js';
import type { VersionView } from './fleet-schemas.js';
import { machineIn } from './lookup.js';
import { graphQuery, versionQuery } from './schemas.js';

const GRAPHS = {
  dot: { draw: toDot, type: 'text/vnd.graphviz; charset=utf-8' },
  mermaid: { draw: toMermaid, type: 'text/plain; charset=utf-8' },
  svg: { draw: toSvg, type: 'image/svg+xml' },
} as const;

export function machineRoutes(services: Services): Hono<ApiEnv> {
  const { machines } = services;
  const routes = new Hono<ApiEnv>().basePath('/api/machines');

  routes.get('/', async () => {
    const listed = (await machines.list()).filter(({ options }) => !options.unlisted);
    const items = listed.map(({ name, version, description, options }) => ({
      name,
      version,
      description,
      managedBy: options.managedBy,
    }));
    return masked({ items });
  });

  routes.get('/:machine', async (c) =>
    masked(machines.describe(await machineIn(c, machines, readQuery(c, versionQuery).version))),
  );

  routes.put('/:machine', async (c) => {
    const name = c.req.param('machine');
    const { machine, outcome, locate } = await machines.define(name, readText(c), callerOf(c).by);
    const warnings = placed(warningsFor(machine), locate);
    return masked(
      { ...machines.describe(machine), changed: outcome !== 'unchanged', warnings },
      outcome === 'created' ? 201 : 200,
    );
  });

  routes.delete('/:machine', async (c) => {
    const machine = await machineIn(c, machines);
    machines.refuseIfFixed(machine.name, 'deleted');
    const { items } = await services.instances(machine.name).list({ limit: 1 });
    if (items.length > 0)
      throw new Problem(
        409,
        'in-use',
        `The machine ${quote(machine.name)} has instances. Delete them first.`,
      );
    await machines.remove(machine.name, callerOf(c).by);
    return masked(machines.describe(machine));
  });

  routes.get('/:machine/versions', async (c) => {
    const versions = await machines.versions((await machineIn(c, machines)).name);
    const items = versions.map(
      ({ machine: { version, description }, source, at, by }): VersionView => ({
        version,
        source,
        description,
        definedAt: at === undefined ? undefined : new Date(at).toISOString(),
        by,
      }),
    );
    return masked({ items });
  });

  routes.get('/:machine/graph', async (c) => {
    const { format, version } = readQuery(c, graphQuery);
    const { draw, type } = GRAPHS[format];
    return c.body(await draw(await machineIn(c, machines, version)), 200, { 'Content-Type': type });
  });

  routes.get('/:machine/counts', async (c) => {
    const machine = await machineIn(c, machines);
    const counted = await services.instances(machine.name).countByState();
    const counts = Object.fromEntries([...[...machine.states.keys()].map((state) => [state, 0]), ...counted]);
    return masked({ counts, total: [...counted.values()].reduce((sum, count) => sum + count, 0) });
  });

  return routes;
}
