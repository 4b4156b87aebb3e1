import { callerOf } from '../../kit/http/context.js';
import { type Route, route } from '../../kit/http/route.js';
import { runChore } from './chores.js';
import { type Chore, choreBody, choreReportSchema } from './schemas.js';

export const maintenanceRoutes: readonly Route[] = [
  choreRoute('reindex', 'Write the index again, a page at a time'),
  choreRoute('reseal', 'Seal the secrets with the first key, a page at a time'),
];

function choreRoute(chore: Chore, summary: string): Route {
  return route({
    id: chore,
    method: 'POST',
    path: `/api/maintenance/${chore}`,
    tag: 'Service',
    summary,
    body: choreBody,
    answers: { 200: choreReportSchema },
    async handle({ c, services, body }) {
      return { status: 200, body: await runChore(services, chore, body().cursor ?? undefined, callerOf(c)) };
    },
  });
}
