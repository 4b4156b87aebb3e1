import type { Hono } from 'hono';
import { z } from 'zod';
import { type ApiContext, type ApiEnv, readBody, requireBody, type Services } from '../../../../kit/index.js';
import { raidConfig } from '../../drivers/raid-config.js';
import { POWER_TARGETS } from '../../node/payloads.js';
import { withDebtKnown } from '../../servers/stored-debts.js';
import { answer } from '../answers.js';
import { requireVersion } from '../negotiation.js';
import { flag, orNull, text, wholeNumber } from '../values.js';
import { SINCE } from '../versions.js';
import { baseOf, viewerOf } from '../views.js';
import { command, type Node, nodeInPath } from './lookup.js';
import { readProvision } from './provision.js';
import { bootMode } from './schema.js';
import { nodeView } from './view.js';

const STATE_FIELDS = [
  'provision_state',
  'target_provision_state',
  'provision_updated_at',
  'power_state',
  'target_power_state',
  'last_error',
  'console_enabled',
  'raid_config',
  'target_raid_config',
  'boot_mode',
  'secure_boot',
];

const powerBody = z.strictObject({ target: z.enum(POWER_TARGETS), timeout: wholeNumber(1).nullish() });
const bootModeBody = z.strictObject({ target: bootMode });
const secureBootBody = z.strictObject({ target: flag });
const consoleBody = z.strictObject({ enabled: flag });
const maintenanceBody = z.strictObject({ reason: orNull(text.max(4096)) });

export function addStateRoutes(app: Hono<ApiEnv>, services: Services): void {
  /** A route that hands its body to one of the machine's commands, and says where to watch the outcome. */
  function begins(path: string, name: string, read: (c: ApiContext, node: Node) => unknown): void {
    app.put(`/v1/nodes/:node/states/${path}`, async (c) => {
      const node = await withDebtKnown(services, await nodeInPath(c, services));
      await command(c, services, node, name, await read(c, node));
      const states = `${baseOf(c, services)}/v1/nodes/${c.req.param('node')}/states`;
      return answer(c, 202, undefined, path === 'console' ? `${states}/console` : states);
    });
  }
  begins('provision', 'provision', (c, node) => readProvision(c, services, node));
  begins('power', 'power', readPower);
  begins('boot_mode', 'set_boot_mode', (c) => readBody(c, bootModeBody));
  begins('secure_boot', 'set_secure_boot', (c) => readBody(c, secureBootBody));
  begins('console', 'set_console', (c) => readBody(c, consoleBody));

  app.get('/v1/nodes/:node/states', async (c) => {
    const present = nodeView.presenter(viewerOf(c, services), STATE_FIELDS);
    const { links: _, ...states } = present(await nodeInPath(c, services));
    return answer(c, 200, states);
  });

  // Ironic's router also finds the node at the end, which is where its test suite puts it.
  app.on('GET', ['/v1/nodes/:node/states/console', '/v1/nodes/states/console/:node'], async (c) => {
    const { console_enabled } = (await nodeInPath(c, services)).data;
    return answer(c, 200, { console_enabled, console_info: console_enabled ? {} : null });
  });

  app.put('/v1/nodes/:node/states/raid', async (c) => {
    // `{}` clears the configuration.
    requireBody(c);
    await command(
      c,
      services,
      await nodeInPath(c, services),
      'set_target_raid_config',
      readBody(c, raidConfig),
    );
    return answer(c, 204);
  });

  app.on(['PUT', 'DELETE'], '/v1/nodes/:node/maintenance', async (c) => {
    const data =
      c.req.method === 'PUT'
        ? { maintenance: true, ...readBody(c, maintenanceBody) }
        : { maintenance: false };
    await command(c, services, await nodeInPath(c, services), 'set_maintenance', data);
    return answer(c, 202);
  });
}

function readPower(c: ApiContext): z.output<typeof powerBody> {
  const body = readBody(c, powerBody);
  if (body.target.startsWith('soft')) requireVersion(c, SINCE.softPower, `The target "${body.target}"`);
  if (body.timeout != null) requireVersion(c, SINCE.softPower, 'timeout');
  return body;
}
