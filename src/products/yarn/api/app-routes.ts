import { Hono } from 'hono';
import { z } from 'zod';
import {
  type ApiContext,
  type ApiEnv,
  callerOf,
  conditionalCallerOf,
  type InstanceQuery,
  listText,
  masked,
  readBody,
  readJson,
  readQuery,
} from '../../../kit/index.js';
import { MAX_NODE_MEMORY_MB, MAX_NODE_VCORES } from '../limits.js';
import { finalStatusSchema } from '../work.js';
import { applicationBody, unusedFields } from './app-body.js';
import { APP_STATES, appView, attemptView, hasEnded, shownState } from './app-views.js';
import { type App, type Cluster, collect } from './cluster.js';
import { askToRepeat } from './errors.js';
import { oneOf, someOf, whole } from './fields.js';
import { submit } from './submit.js';

const time = whole(0, Number.MAX_SAFE_INTEGER).optional();
const words = z.string().toLowerCase().pipe(listText).optional();

const listQuery = z
  .object({
    state: someOf(APP_STATES).default([]),
    states: someOf(APP_STATES).default([]),
    finalStatus: oneOf(finalStatusSchema.options).optional(),
    user: z.string().optional(),
    queue: z.string().optional(),
    name: z.string().optional(),
    limit: whole(1, Number.MAX_SAFE_INTEGER).default(Infinity),
    startedTimeBegin: time,
    startedTimeEnd: time,
    finishedTimeBegin: time,
    finishedTimeEnd: time,
    applicationTypes: words,
    applicationTags: words,
  })
  .refine(
    (query) =>
      isBetween(query.startedTimeBegin ?? 0, 0, query.startedTimeEnd) &&
      isBetween(query.finishedTimeBegin ?? 0, 0, query.finishedTimeEnd),
    'a range of times must not end before it begins',
  );

const killBody = z.object({
  state: z.string().trim().toUpperCase().pipe(z.literal('KILLED', 'only KILLED can be asked for')),
  diagnostics: z.string().max(1000).nullish(),
});

const isBetween = (value: number, begin = 0, end = Infinity): boolean => value >= begin && value <= end;

function matches(app: App, query: z.output<typeof listQuery>): boolean {
  const { data } = app;
  const states: string[] = [...query.state, ...query.states];
  return (
    (states.length === 0 || states.includes(shownState(app))) &&
    (['finalStatus', 'user', 'queue', 'name'] as const).every(
      (name) => (query[name] ?? data[name]) === data[name],
    ) &&
    isBetween(app.createdAt, query.startedTimeBegin, query.startedTimeEnd) &&
    isBetween(data.finishedAt, query.finishedTimeBegin, query.finishedTimeEnd) &&
    (query.applicationTypes?.includes(data.type.toLowerCase()) ?? true) &&
    (query.applicationTags?.some((tag) => data.tags.includes(tag)) ?? true)
  );
}

/** As much of the filter as the index can answer. An application that is between two states shows as either. */
function candidatesFor({
  state,
  states,
  name,
  finalStatus,
  startedTimeBegin,
}: z.output<typeof listQuery>): Omit<InstanceQuery, 'limit'> {
  const asked = [...state, ...states];
  return {
    states: asked.length === 0 ? undefined : [...new Set([...asked, 'KILLING', 'FINAL_SAVING', 'FINISHING'])],
    labels: { ...(name !== undefined && { name }), ...(finalStatus && { finalStatus }) },
    after: startedTimeBegin === undefined ? undefined : { createdAt: startedTimeBegin, id: '' },
  };
}

export const originOf = (c: ApiContext): string => new URL(c.req.url).origin;
const locationOf = (c: ApiContext, id: string): Record<string, string> => ({
  Location: `${originOf(c)}/ws/v1/cluster/apps/${id}`,
});

export function appRoutes(cluster: Cluster): Hono<ApiEnv> {
  const routes = new Hono<ApiEnv>();

  routes.post('/new-application', async (c) => {
    const id = await cluster.newAppId(callerOf(c));
    const sizes = (await cluster.scheduler()).nodes.map(({ size }) => size);
    const largest = (index: 0 | 1): number => Math.max(0, ...sizes.map((size) => size[index]));
    const capability = { memory: largest(0) || MAX_NODE_MEMORY_MB, vCores: largest(1) || MAX_NODE_VCORES };
    return masked({ 'application-id': id, 'maximum-resource-capability': capability });
  });

  routes.post('/', async (c) => {
    const id = await submit(cluster, c, readBody(c, applicationBody));
    const unused = unusedFields(readJson(c));
    return masked(
      { 'application-id': id, unused: unused.length > 0 ? unused : undefined },
      202,
      locationOf(c, id),
    );
  });

  routes.get('/', async (c) => {
    const query = readQuery(c, listQuery);
    const app: object[] = [];
    for await (const candidate of cluster.apps.scan(candidatesFor(query))) {
      if (matches(candidate, query)) app.push(await appView(cluster, candidate, originOf(c)));
      if (app.length >= query.limit) break;
    }
    return masked({ apps: { app } });
  });

  routes.get('/:id', async (c) =>
    masked({ app: await appView(cluster, await cluster.appIn(c), originOf(c)) }),
  );

  routes.delete('/:id', async (c) => {
    await cluster.apps.call((await cluster.appIn(c)).id, { name: 'PURGE' }, conditionalCallerOf(c));
    return c.body(null, 204);
  });

  routes.get('/:id/appattempts', async (c) => {
    const attempts = await collect(cluster.attempts.scan({ labels: { app: (await cluster.appIn(c)).id } }));
    return masked({
      appAttempts: { appAttempt: attempts.map((attempt) => attemptView(attempt, originOf(c))) },
    });
  });

  routes.get('/:id/state', async (c) => masked({ state: shownState(await cluster.appIn(c)) }));

  routes.put('/:id/state', async (c) => {
    let app = await cluster.appIn(c);
    const reason = readBody(c, killBody).diagnostics ?? '';
    if (!hasEnded(app) && app.state !== 'KILLING') {
      const caller = conditionalCallerOf(c);
      const data = { diagnostics: `Killed by ${caller.by}. ${reason}`.trim() };
      app = (await cluster.apps.send(app.id, { name: 'KILL', data }, caller).catch(askToRepeat)).instance;
    }
    const body = { state: shownState(app) };
    return hasEnded(app) ? masked(body) : masked(body, 202, locationOf(c, app.id));
  });

  return routes;
}
