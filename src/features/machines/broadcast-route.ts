import { Problem } from '../../base/problem.js';
import { type Route, route } from '../../kit/http/route.js';
import { dryRunEvent, forEachMatch, sendIfMatching } from './broadcast.js';
import { broadcastQuery, broadcastViewSchema } from './broadcast-schemas.js';
import { decodeCursor } from './cursor.js';
import { queryFor } from './filter.js';
import { machineIn } from './lookup.js';
import { eventBody, externalEvent } from './schemas.js';
import { IDEMPOTENCY_KEY, writeOptions } from './write-headers.js';

export const broadcastRoute: Route = route({
  id: 'sendToMatches',
  method: 'POST',
  path: '/api/machines/:machine/events',
  tag: 'Instances',
  summary: 'Send an event to every match',
  query: broadcastQuery,
  headers: IDEMPOTENCY_KEY,
  body: eventBody,
  answers: { 200: broadcastViewSchema },
  async handle({ c, services, query, body }) {
    const { machines } = services;
    const machine = await machineIn(c, services);
    const { all, dryRun, limit, cursor, ...filter } = query();
    const match = await queryFor(machines, machine, filter);
    if (!all && !match.states?.length && match.enteredBefore === undefined && !match.labels) {
      const detail =
        'Give a filter (state, longerThan, label, parent or problem), or all=true to reach every instance.';
      throw new Problem(400, 'invalid', detail);
    }
    const event = externalEvent(body());
    const page = { ...match, limit, after: cursor === undefined ? undefined : decodeCursor(cursor) };
    const instances = services.instances(machine.name);
    const options = { ...writeOptions(c), ifMatch: undefined };
    const results = await forEachMatch(instances, page, (instance) =>
      dryRun
        ? dryRunEvent(machines, instance, event)
        : sendIfMatching(instances, instance, page, event, options),
    );
    return { status: 200, body: results };
  },
});
