import { Hono } from 'hono';
import { Problem } from '../../base/problem.js';
import { type ApiEnv, callerOf } from '../../kit/http/context.js';
import { readBody, readQuery } from '../../kit/http/input.js';
import { masked } from '../../kit/http/json-answer.js';
import type { Services } from '../../kit/services.js';
import { forEachMatch, rehearse, sendIfMatching } from './broadcast.js';
import { writeOptions } from './conditions.js';
import { broadcastQuery, migrationBody } from './fleet-schemas.js';
import { decodeCursor, machineIn, queryFor } from './lookup.js';
import { MigrationRequest } from './migration.js';
import { MigrationPlan } from './migration-plan.js';
import { eventBody } from './schemas.js';

/** Routes that change many instances at once. */
export function fleetRoutes(services: Services): Hono<ApiEnv> {
  const { machines } = services;
  const routes = new Hono<ApiEnv>().basePath('/api/machines/:machine');

  routes.post('/migrations', async (c) => {
    const machine = await machineIn(c, machines);
    const body = readBody(c, migrationBody);
    const plan = await MigrationPlan.of(machines, machine, body);
    return masked(await new MigrationRequest(services.instances(machine.name), plan, callerOf(c)).run(body));
  });

  routes.post('/events', async (c) => {
    const machine = await machineIn(c, machines);
    const { all, dryRun, limit, cursor, ...filter } = readQuery(c, broadcastQuery);
    const match = await queryFor(machines, machine, filter);
    if (!all && !match.states?.length && match.enteredBefore === undefined && !match.labels) {
      const detail =
        'Give a filter (state, longerThan, label or parent), or all=true to reach every instance.';
      throw new Problem(400, 'invalid', detail);
    }
    const { event: name, data, to } = readBody(c, eventBody);
    const event = { name, data: data ?? undefined, to: to ?? undefined, external: true };
    const query = { ...match, limit, after: cursor === undefined ? undefined : decodeCursor(cursor) };
    const instances = services.instances(machine.name);
    const options = { ...writeOptions(c), ifVersion: undefined };
    return masked(
      await forEachMatch(instances, query, (instance) =>
        dryRun
          ? rehearse(machines, instance, event)
          : sendIfMatching(instances, instance, query, event, options),
      ),
    );
  });

  return routes;
}
