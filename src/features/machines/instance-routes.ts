import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import { extend } from '../../base/extend.js';
import { Problem } from '../../base/problem.js';
import { activeStates } from '../../core/index.js';
import { pendingAnswer } from '../../kit/http/errors.js';
import { type Route, route } from '../../kit/http/route.js';
import {
  IDEMPOTENCY_KEY,
  IF_MATCH,
  PREFER,
  prefersAsync,
  writeOptions,
} from '../../kit/http/write-headers.js';
import { mayReach } from '../../kit/roles.js';
import type { Services } from '../../kit/services.js';
import { digest, formatAddress } from '../../runtime/address.js';
import { unpackDetails } from '../../runtime/change-details.js';
import { type Instance, PARENT_LABEL } from '../../runtime/instance.js';
import { MachineNotLoadedError } from '../../runtime/runtime.js';
import { cursorAfter, positionAt } from './cursor.js';
import { Deletion } from './deletion.js';
import { queryFor, statesNamed } from './filter.js';
import { idIn, instancesIn, machineIn, refuseIfManaged, refuseUnnamedSender } from './lookup.js';
import { INSTANCE, INSTANCES } from './paths.js';
import {
  createBody,
  deferredViewSchema,
  deleteQuery,
  eventBody,
  externalEvent,
  historyQuery,
  historyViewSchema,
  type InstanceView,
  instanceViewSchema,
  listOf,
  listQuery,
  pageOf,
  requestStatusSchema,
  showQuery,
} from './schemas.js';
import { etagHeader, historyView, instanceAnswer, instanceView } from './views.js';

const tag = 'Instances';

export const instanceRoutes: readonly Route[] = [
  route({
    id: 'createInstance',
    method: 'POST',
    path: INSTANCES,
    tag,
    summary: 'Start an instance',
    headers: IDEMPOTENCY_KEY,
    body: createBody,
    answers: { 201: instanceViewSchema, 202: requestStatusSchema },
    async handle({ c, services, body }) {
      const { machine, instances } = await instancesIn(c, services);
      refuseIfManaged(machine, 'created');
      const given = body();
      // Either would go round the rules that the machine has now.
      if ((given.state ?? given.machineVersion) != null && c.get('principal')?.role !== 'operator')
        throw new Problem(
          403,
          'forbidden',
          'Choosing a state or a version to start in needs the role operator.',
        );
      const options = writeOptions(c);
      // Each instance remembers its own idempotency keys, so a repeat must get the same id.
      const id =
        given.id ?? (options.idempotencyKey === undefined ? randomUUID() : digest(options.idempotencyKey));
      const { instance } = await instances.create(
        {
          id,
          state: given.state ?? undefined,
          data: given.data ?? undefined,
          machineVersion: given.machineVersion ?? undefined,
          external: true,
        },
        options,
      );
      const location = `/api/machines/${machine.name}/instances/${encodeURIComponent(id)}`;
      return {
        status: 201,
        body: await instanceView(services.machines, instance),
        headers: { ETag: etagHeader(instance), Location: location },
      };
    },
  }),

  route({
    id: 'listInstances',
    method: 'GET',
    path: INSTANCES,
    tag,
    summary: 'List instances, oldest first',
    query: listQuery,
    answers: { 200: pageOf(instanceViewSchema) },
    async handle({ c, services, query }) {
      const { machine, instances } = await instancesIn(c, services);
      const { limit, cursor, ...filter } = query();
      const after = cursor === undefined ? undefined : positionAt(cursor);
      const match = await queryFor(services.machines, machine, filter);
      const { items, more } = await instances.list({ ...match, after, limit });
      const last = more ? items.at(-1) : undefined;
      return {
        status: 200,
        body: { items: await viewsOf(services, items), cursor: last ? cursorAfter(last) : null },
      };
    },
  }),

  route({
    id: 'getInstance',
    method: 'GET',
    path: INSTANCE,
    tag,
    summary: 'Get an instance, perhaps once it is in a state',
    query: showQuery,
    answers: { 200: instanceViewSchema },
    async handle({ c, services, query }) {
      const { machine, instances } = await instancesIn(c, services);
      const { wait, timeout } = query();
      if (wait === undefined) return instanceAnswer(services, await instances.get(idIn(c)));
      const states = await statesNamed(services.machines, machine, wait);
      const instance = await instances.waitFor(
        idIn(c),
        async (found) => {
          const own = found.active && (await services.machines.find(machine.name, found.machineVersion));
          return activeStates(own, found).some((state) => states.includes(state));
        },
        timeout * 1000,
        c.env.hungUp?.(),
      );
      return instanceAnswer(services, instance);
    },
  }),

  route({
    id: 'deleteInstance',
    method: 'DELETE',
    path: INSTANCE,
    tag,
    summary: 'Delete an instance',
    headers: { ...IDEMPOTENCY_KEY, ...IF_MATCH },
    query: deleteQuery,
    answers: {
      200: instanceViewSchema.extend({ descendants: z.number().optional() }),
      202: requestStatusSchema,
    },
    async handle({ c, services, query }) {
      const deletion = new Deletion(
        services,
        await machineIn(c, services),
        query().children,
        c.get('principal'),
      );
      const { instance, descendants } = await deletion.apply({ id: idIn(c) }, writeOptions(c));
      const answer = await instanceAnswer(services, instance);
      return { ...answer, body: { ...answer.body, descendants } };
    },
  }),

  route({
    id: 'sendEvent',
    method: 'POST',
    path: `${INSTANCE}/events`,
    tag,
    summary: 'Send an event',
    headers: { ...IDEMPOTENCY_KEY, ...IF_MATCH, ...PREFER },
    body: eventBody,
    answers: {
      200: instanceViewSchema.extend({ reply: z.unknown().optional() }),
      202: z.union([requestStatusSchema, deferredViewSchema]),
    },
    async handle({ c, services, body }) {
      // The instance names its machine's version, so this route saves the read that finds the newest one.
      const instances = services.instances(c.req.param('machine') ?? '');
      await refuseUnnamedSender(c, services);
      try {
        const id = idIn(c);
        const event = externalEvent(body());
        if (prefersAsync(c)) {
          const requestId = await instances.enqueue(id, event, writeOptions(c));
          return pendingAnswer({ address: { machine: instances.machine, id }, requestId });
        }
        const { instance, reply, isDeferred } = await instances.send(id, event, writeOptions(c));
        const view = await instanceView(services.machines, instance);
        const headers = { ETag: etagHeader(instance) };
        if (isDeferred) return { status: 202, body: { ...view, status: 'deferred' }, headers };
        return { status: 200, body: extend(view, { reply }), headers };
      } catch (error) {
        // If the machine itself does not exist, say so rather than blame the instance.
        if (error instanceof MachineNotLoadedError || (error instanceof Problem && error.status === 404))
          await machineIn(c, services);
        throw error;
      }
    },
  }),

  route({
    id: 'getRequest',
    method: 'GET',
    path: `${INSTANCE}/requests/:request{[\\w-]{1,120}}`,
    tag,
    summary: 'Learn what became of a queued request',
    answers: { 200: requestStatusSchema, 202: requestStatusSchema },
    async handle({ c, services }) {
      const { machine, instances } = await instancesIn(c, services);
      const requestId = c.req.param('request') ?? '';
      const address = { machine: machine.name, id: idIn(c) };
      const outcome = await instances.outcome(address.id, requestId);
      if (!outcome) return pendingAnswer({ address, requestId });
      return {
        status: 200,
        body: { ...address, requestId, status: outcome.isDeferred ? 'deferred' : 'accepted' },
      };
    },
  }),

  route({
    id: 'getHistory',
    method: 'GET',
    path: `${INSTANCE}/history`,
    tag,
    summary: "Read an instance's history, oldest first",
    query: historyQuery,
    answers: { 200: pageOf(historyViewSchema) },
    async handle({ c, services, query }) {
      const { instances } = await instancesIn(c, services);
      const { limit, cursor } = query();
      const instance = await instances.get(idIn(c));
      // One row more than was asked for tells whether another page follows.
      const rows = await instances.history(instance, { afterVersion: cursor, limit: limit + 1 });
      const items = rows
        .slice(0, limit)
        .map((row) => ({ ...historyView(row), details: unpackDetails(row, instance) }));
      return {
        status: 200,
        body: { items, cursor: rows.length > limit ? String(items.at(-1)?.version) : null },
      };
    },
  }),

  route({
    id: 'listChildren',
    method: 'GET',
    path: `${INSTANCE}/children`,
    tag,
    summary: 'List the instances that one has spawned',
    query: historyQuery.pick({ limit: true }),
    answers: { 200: listOf(instanceViewSchema).extend({ more: z.boolean() }) },
    async handle({ c, services, query }) {
      const { instances } = await instancesIn(c, services);
      const labels = { [PARENT_LABEL]: formatAddress(await instances.get(idIn(c))) };
      const { limit } = query();
      const reached = (await services.machines.list()).filter(({ name }) =>
        mayReach(c.get('principal'), name),
      );
      const pages = await Promise.all(
        reached.map(({ name }) => services.instances(name).list({ labels, limit })),
      );
      const children = pages.flatMap(({ items }) => items);
      return {
        status: 200,
        body: { items: await viewsOf(services, children), more: pages.some(({ more }) => more) },
      };
    },
  }),
];

function viewsOf({ machines }: Services, instances: readonly Instance[]): Promise<InstanceView[]> {
  return Promise.all(instances.map((instance) => instanceView(machines, instance)));
}
