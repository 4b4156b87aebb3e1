import { Problem } from '../../base/problem.js';
import { type Machine, retryProblems, step } from '../../core/index.js';
import { type ApiContext, callerOf } from '../../kit/http/context.js';
import { type JsonAnswer, type Route, route } from '../../kit/http/route.js';
import { IDEMPOTENCY_KEY, writeOptions } from '../../kit/http/write-headers.js';
import type { Services } from '../../kit/services.js';
import { PROBLEM_LABEL } from '../../runtime/instance.js';
import type { Instances } from '../../runtime/instances.js';
import type { InstanceQuery } from '../../store/store.js';
import { type BulkAction, forMatches, forSelection } from './bulk.js';
import {
  type BulkQuery,
  type BulkView,
  bulkQuery,
  bulkViewSchema,
  countSchema,
  type Selection,
  selectionBody,
} from './bulk-schemas.js';
import { Deletion } from './deletion.js';
import { queryFor } from './filter.js';
import { instancesIn, refuseUnnamedSender } from './lookup.js';
import { MACHINE } from './paths.js';
import { deleteQuery, eventBody, externalEvent, filterQuery } from './schemas.js';
import { startTimeBudget } from './time-budget.js';

const SHARED = {
  method: 'POST',
  tag: 'Instances',
  headers: IDEMPOTENCY_KEY,
  answers: { 200: bulkViewSchema },
} as const;

export const bulkRoutes: readonly Route[] = [
  route({
    id: 'countMatches',
    method: 'GET',
    path: `${MACHINE}/count`,
    tag: SHARED.tag,
    summary: 'Count the instances that match a filter',
    query: filterQuery,
    answers: { 200: countSchema },
    async handle({ c, services, query }) {
      const { machine, instances } = await instancesIn(c, services);
      return {
        status: 200,
        body: await count(instances, await queryFor(services.machines, machine, query())),
      };
    },
  }),

  route({
    ...SHARED,
    id: 'sendToMatches',
    path: `${MACHINE}/events`,
    summary: 'Send an event to many instances',
    query: bulkQuery,
    body: eventBody.extend(selectionBody.shape),
    async handle({ c, services, query, body }) {
      const { machine, instances } = await instancesIn(c, services);
      await refuseUnnamedSender(c, services);
      const [given, { instances: selection, ...sent }] = [query(), body()];
      const event = externalEvent(sent);
      return run(c, services, machine, given, selection, {
        apply: ({ id }, options) => instances.send(id, event, options),
        trial: (instance, own) => step(own, instance, { ...event, by: callerOf(c).by }, Date.now()),
      });
    },
  }),

  route({
    ...SHARED,
    id: 'retryMatches',
    path: `${MACHINE}/retry`,
    summary: "Try many instances' failed work again now",
    query: bulkQuery,
    body: selectionBody,
    async handle({ c, services, query, body }) {
      const { machine, instances } = await instancesIn(c, services);
      const [given, { instances: selection }] = [query(), body()];
      return run(c, services, machine, selection ? given : { ...given, problem: true }, selection, {
        apply: ({ id }, options) => instances.retry(id, options),
        trial: (instance, own) => retryProblems(own, instance, callerOf(c).by, Date.now()),
      });
    },
  }),

  route({
    ...SHARED,
    id: 'deleteMatches',
    path: `${MACHINE}/delete`,
    summary: 'Delete many instances',
    query: bulkQuery.extend(deleteQuery.shape),
    body: selectionBody,
    async handle({ c, services, query, body }) {
      const { machine } = await instancesIn(c, services);
      const { children, ...given } = query();
      const deletion = new Deletion(services, machine, children, c.get('principal'));
      return run(c, services, machine, given, body().instances, deletion);
    },
  }),
];

async function run(
  c: ApiContext,
  services: Services,
  machine: Machine,
  { all, dryRun, limit, cursor, ...filter }: BulkQuery,
  selection: Selection | undefined,
  action: BulkAction,
): Promise<JsonAnswer<200, BulkView>> {
  const match = await queryFor(services.machines, machine, filter);
  const hasFilter = all || Boolean(match.states?.length || match.labels) || match.enteredBefore !== undefined;
  if (hasFilter === (selection !== undefined))
    throw new Problem(
      400,
      'invalid',
      hasFilter
        ? 'Give a filter or a list of instances, not both.'
        : 'Give a filter (state, longerThan, label, parent or problem), a list of instances, or all=true to reach every instance.',
    );
  const options = { ...writeOptions(c), ifMatch: undefined };
  const bulk = {
    services,
    instances: services.instances(machine.name),
    action,
    options,
    dryRun,
    limit,
    cursor,
  };
  return { status: 200, body: await (selection ? forSelection(bulk, selection) : forMatches(bulk, match)) };
}

async function count(
  instances: Instances,
  match: Omit<InstanceQuery, 'limit'>,
): Promise<{ count: number; complete: boolean }> {
  const { states = [], enteredBefore, labels: { [PROBLEM_LABEL]: problem, ...labels } = {} } = match;
  if (states.length <= 1 && enteredBefore === undefined && Object.keys(labels).length === 0) {
    const { counts, total } = await (problem ? instances.countProblems() : instances.countActive());
    return { count: states[0] === undefined ? total : (counts.get(states[0]) ?? 0), complete: true };
  }
  const isTimeUp = startTimeBudget();
  let found = 0;
  for await (const _ of instances.scan(match)) {
    if (isTimeUp()) return { count: found, complete: false };
    // An embedded store answers without yielding, and other requests must not wait for the scan.
    if (++found % 500 === 0) await new Promise(setImmediate);
  }
  return { count: found, complete: true };
}
