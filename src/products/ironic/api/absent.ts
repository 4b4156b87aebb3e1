import type { Hono } from 'hono';
import type { ApiEnv, Problem } from '../../../kit/index.js';
import { absent } from './answers.js';

export const noRunbooks = (): Problem => absent('runbooks', 'Send clean_steps or service_steps.');

const ROUTES: Readonly<Record<string, () => Problem>> = {
  '/v1/events': () => absent('network events', 'It has no Neutron.'),
  '/v1/runbooks/*': noRunbooks,
  '/v1/inspection_rules/*': () => absent('inspection rules', "Read a node's inventory, and patch the node."),
};

/** The parts of Ironic's API that are not built. */
export function addAbsentRoutes(app: Hono<ApiEnv>): void {
  for (const [path, refusal] of Object.entries(ROUTES))
    app.on(path === '/v1/events' ? ['POST'] : ['GET', 'POST', 'PATCH', 'DELETE'], path, () => {
      throw refusal();
    });
}
