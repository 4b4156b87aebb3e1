import { z } from 'zod';
import { Problem } from '../../base/problem.js';
import { resumeHooks } from '../../core/pause.js';
import { callerOf } from '../../kit/http/context.js';
import { type Route, route } from '../../kit/http/route.js';
import { PAUSED_LABEL } from '../../runtime/instance.js';
import { beginPause, endPause } from '../../runtime/pauses.js';
import { type BulkAction, forMatches } from './bulk.js';
import { bulkViewSchema, pageQuery } from './bulk-schemas.js';
import { instancesIn, machineIn } from './lookup.js';
import { pauseViewSchema } from './machine-schemas.js';
import { MACHINE } from './paths.js';
import { reasonSchema } from './schemas.js';
import { pauseView } from './views.js';

const tag = 'Machines';

export const pauseRoutes: readonly Route[] = [
  route({
    id: 'pauseHooks',
    method: 'POST',
    path: `${MACHINE}/pause`,
    tag,
    summary: "Put off every call of a machine's hooks. Events and timers go on",
    body: z.strictObject({ reason: reasonSchema.optional() }),
    answers: { 200: pauseViewSchema },
    async handle({ c, services, body }) {
      const { name, options } = await machineIn(c, services);
      if (options.unlisted)
        throw new Problem(409, 'managed', `${name} is internal, and its hooks cannot be paused.`);
      const pause = await beginPause(services.store, name, {
        ...body(),
        since: Date.now(),
        by: callerOf(c).by,
      });
      return { status: 200, body: pauseView(pause) };
    },
  }),

  route({
    id: 'resumeHooks',
    method: 'POST',
    path: `${MACHINE}/resume`,
    tag,
    summary: 'End the pause, and make the calls that were put off, a page at a time',
    query: pageQuery,
    answers: { 200: bulkViewSchema },
    async handle({ c, services, query }) {
      const { instances } = await instancesIn(c, services);
      const page = query();
      // A later page must not end a new pause.
      if (page.cursor === undefined) await endPause(services.store, instances.machine);
      const action: BulkAction = {
        apply: ({ id }, options) => instances.resume(id, options),
        trial: (instance) => resumeHooks(instance, Date.now()),
      };
      const bulk = { services, instances, action, options: callerOf(c), ...page };
      return { status: 200, body: await forMatches(bulk, { labels: { [PAUSED_LABEL]: 'true' } }) };
    },
  }),
];
