import { Problem } from '../../base/problem.js';
import { type Route, route } from '../../kit/http/route.js';
import { IDEMPOTENCY_KEY, IF_MATCH, writeOptions } from '../../kit/http/write-headers.js';
import { statesNamed } from './filter.js';
import { idIn, instancesIn } from './lookup.js';
import { INSTANCE } from './paths.js';
import { instanceViewSchema, moveBody, requestStatusSchema } from './schemas.js';
import { instanceAnswer } from './views.js';

const tag = 'Instances';

/** A route that takes no body, and gives the instance as it is afterwards. */
const orderRoute = (order: 'retry' | 'dismiss', id: string, summary: string): Route =>
  route({
    id,
    method: 'POST',
    path: `${INSTANCE}/${order}`,
    tag,
    summary,
    headers: { ...IDEMPOTENCY_KEY, ...IF_MATCH },
    answers: { 200: instanceViewSchema, 202: requestStatusSchema },
    async handle({ c, services }) {
      const { instances } = await instancesIn(c, services);
      return instanceAnswer(services, (await instances[order](idIn(c), writeOptions(c))).instance);
    },
  });

/** What an operator does about one instance that has gone wrong. */
export const repairRoutes: readonly Route[] = [
  orderRoute('retry', 'retryInstance', "Try an instance's failed work again now"),
  orderRoute('dismiss', 'dismissProblem', 'Give up the work of the problem that an instance shows'),

  route({
    id: 'moveInstance',
    method: 'POST',
    path: `${INSTANCE}/move`,
    tag,
    summary: 'Move an instance to a state, whatever its table says',
    headers: { ...IDEMPOTENCY_KEY, ...IF_MATCH },
    body: moveBody,
    answers: { 200: instanceViewSchema, 202: requestStatusSchema },
    async handle({ c, services, body }) {
      const { machine, instances } = await instancesIn(c, services);
      const { managedBy, unlisted } = machine.options;
      if (managedBy !== undefined || unlisted)
        throw new Problem(
          409,
          'managed',
          `Instances of ${machine.name} move only by its own table, on which their work relies.`,
        );
      const { to: asked, ...order } = body();
      const [to = '', ...others] = await statesNamed(services.machines, machine, asked);
      if (others.length > 0) throw new Problem(400, 'invalid', 'Name one state to move to.');
      return instanceAnswer(
        services,
        (await instances.move(idIn(c), { to, ...order }, writeOptions(c))).instance,
      );
    },
  }),
];
