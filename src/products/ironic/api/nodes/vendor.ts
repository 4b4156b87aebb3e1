import type { Hono } from 'hono';
import { z } from 'zod';
import {
  type ApiContext,
  type ApiEnv,
  parseInput,
  quote,
  readBody,
  readJson,
  type Services,
} from '../../../../kit/index.js';
import { usesRedfish } from '../../drivers/catalogue.js';
import { askBmc } from '../../management.js';
import type { Bmc, EventSubscription } from '../../redfish/index.js';
import { portMismatch, readMacs } from '../../servers/ports.js';
import { answer, invalid, notFound, unsupported } from '../answers.js';
import { text } from '../values.js';
import { nodeInPath } from './lookup.js';

const subscriptionBody = z.strictObject({
  Destination: text
    .trim()
    .max(2048)
    .regex(/^[a-z][\w+]*:\/\/\S+$/i, 'must be a URL'),
  Context: text.max(255).default(''),
  Protocol: text.max(50).default('Redfish'),
  EventTypes: z.array(text.max(50)).max(20).optional(),
  HttpHeaders: z.array(z.record(z.string(), text)).max(20).optional(),
});

const naming = z.object({ id: z.union([text.min(1), z.number().transform(String)], 'is required') });

interface Method {
  readonly verb: string;
  readonly description: string;
  /** Reads the request, before the BMC is asked. */
  prepare(c: ApiContext): (bmc: Bmc) => Promise<unknown>;
}

const METHODS = new Map<string, Method>([
  [
    'create_subscription',
    {
      verb: 'POST',
      description: 'Has the BMC post its events to Destination.',
      prepare(c) {
        const wanted = readBody(c, subscriptionBody);
        return (bmc) => bmc.subscribe(wanted);
      },
    },
  ],
  [
    'get_all_subscriptions',
    {
      verb: 'GET',
      description: "Lists the BMC's event subscriptions.",
      prepare: () => async (bmc) => {
        const Members = await bmc.listSubscriptions();
        return { Members, 'Members@odata.count': Members.length };
      },
    },
  ],
  ['get_subscription', { verb: 'GET', description: 'Shows the subscription with this id.', prepare: finder }],
  [
    'delete_subscription',
    {
      verb: 'DELETE',
      description: 'Ends the subscription with this id.',
      prepare(c) {
        const find = finder(c);
        return async (bmc) => bmc.unsubscribe(await find(bmc));
      },
    },
  ],
]);

/** Clients put the id in the body, even of a GET, or in the query. */
function finder(c: ApiContext): (bmc: Bmc) => Promise<EventSubscription> {
  const { id } = parseInput(naming, { ...c.req.query(), ...Object(readJson(c)) }, 'The request');
  return async (bmc) => {
    const found = (await bmc.listSubscriptions()).find(({ Id }) => Id === id);
    if (!found) throw notFound(`The BMC has no subscription ${quote(id)}.`);
    return found;
  };
}

export function addVendorRoutes(app: Hono<ApiEnv>, services: Services): void {
  const path = '/v1/nodes/:node/vendor_passthru';
  app.get(`${path}/methods`, async (c) => {
    const methods = usesRedfish((await nodeInPath(c, services)).data, 'vendor') ? [...METHODS] : [];
    const described = methods.map(([name, { verb, description }]) => [
      name,
      { http_methods: [verb], description, async: false, attach: false, require_exclusive_lock: false },
    ]);
    return answer(c, 200, Object.fromEntries(described));
  });

  // Ironic's own client puts the method in the path.
  app.on(['GET', 'POST', 'PUT', 'DELETE'], [path, `${path}/:method`], async (c) => {
    const { id, data } = await nodeInPath(c, services);
    if (!usesRedfish(data, 'vendor')) throw unsupported(data.driver, 'vendor');
    const name = c.req.param('method') ?? c.req.query('method') ?? '';
    const method = METHODS.get(name);
    if (!method)
      throw invalid(`There is no method ${quote(name)}. The methods are ${[...METHODS.keys()].join(', ')}.`);
    if (method.verb !== c.req.method) throw invalid(`The method ${name} needs ${method.verb}.`);
    const call = method.prepare(c);
    const result = await askBmc(services, data, async (bmc) => {
      const mismatch = method.verb !== 'GET' && (await portMismatch(services, id, await readMacs(bmc)));
      if (mismatch) throw invalid(`${mismatch}.`);
      return call(bmc);
    });
    return answer(c, 200, result ?? null);
  });
}
