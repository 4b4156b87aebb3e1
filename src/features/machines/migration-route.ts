import { callerOf } from '../../kit/http/context.js';
import { requireBody } from '../../kit/http/input.js';
import { type Route, route } from '../../kit/http/route.js';
import { machineIn } from './lookup.js';
import { MigrationRequest } from './migration.js';
import { MigrationPlan } from './migration-plan.js';
import { migrationBody, migrationViewSchema } from './migration-schemas.js';

export const migrationRoute: Route = route({
  id: 'migrate',
  method: 'POST',
  path: '/api/machines/:machine/migrations',
  tag: 'Machines',
  summary: 'Move instances to another version',
  body: migrationBody,
  answers: { 200: migrationViewSchema },
  async handle({ c, services, body }) {
    const machine = await machineIn(c, services);
    requireBody(c);
    const options = body();
    const plan = await MigrationPlan.of(services, machine, options);
    const request = new MigrationRequest(services.instances(machine.name), plan, callerOf(c));
    return { status: 200, body: await request.run(options) };
  },
});
