import type { Hono } from 'hono';
import { z } from 'zod';
import { type ApiContext, type ApiEnv, quote, readQuery, type Services } from '../../../kit/index.js';
import { DRIVERS, type Driver, INTERFACE_KINDS } from '../drivers/catalogue.js';
import { LOGICAL_DISK_PROPERTIES } from '../drivers/raid-config.js';
import { answer, notFound, unsupported } from './answers.js';
import { CONDUCTOR } from './conductors.js';
import { requireKnown } from './negotiation.js';
import { flag } from './values.js';
import { FILTERS_SINCE } from './versions.js';
import { fieldsParameter, type Getter, links, listedFields, readSelection, View, viewerOf } from './views.js';

type NamedDriver = Driver & { readonly name: string };

const SUMMARY = ['name', 'hosts', 'properties', 'type'];

const driverView = new View<NamedDriver>('drivers', {
  name: ({ name }) => name,
  hosts: () => [CONDUCTOR],
  type: () => 'dynamic',
  links: ({ name }, viewer) => links(viewer, `drivers/${name}`),
  properties: ({ name }, viewer) => links(viewer, `drivers/${name}/properties`),
  ...Object.fromEntries(
    INTERFACE_KINDS.flatMap((kind): [string, Getter<NamedDriver>][] => [
      [`default_${kind}_interface`, ({ interfaces }) => interfaces[kind][0]],
      [`enabled_${kind}_interfaces`, ({ interfaces }) => interfaces[kind]],
    ]),
  ),
});

const listQuery = z.strictObject({
  type: z.enum(['classic', 'dynamic']).optional(),
  detail: flag.optional(),
  fields: fieldsParameter,
});

export function addDriverRoutes(app: Hono<ApiEnv>, services: Services): void {
  app.get('/v1/drivers', (c) => {
    requireKnown(c, FILTERS_SINCE.drivers, Object.keys(c.req.query()));
    const { type, detail, fields } = readQuery(c, listQuery);
    const shown = listedFields({ detail, fields }, SUMMARY);
    driverView.checkSelection(c, fields);
    const drivers = type === 'classic' ? [] : [...DRIVERS].map(([name, driver]) => ({ ...driver, name }));
    const present = driverView.presenter(viewerOf(c, services), shown);
    return answer(c, 200, { drivers: drivers.map(present) });
  });

  const path = '/v1/drivers/:driver';
  app.get(path, (c) => {
    requireKnown(c, FILTERS_SINCE.drivers, Object.keys(c.req.query()));
    return answer(
      c,
      200,
      driverView.presenter(viewerOf(c, services), readSelection(c, driverView))(driverInPath(c)),
    );
  });
  app.get(`${path}/properties`, (c) => answer(c, 200, driverInPath(c).properties));
  app.get(`${path}/raid/logical_disk_properties`, (c) => {
    driverInPath(c);
    return answer(c, 200, LOGICAL_DISK_PROPERTIES);
  });
  app.get(`${path}/vendor_passthru/methods`, (c) => {
    driverInPath(c);
    return answer(c, 200, {});
  });
  app.on(['GET', 'POST', 'PUT', 'DELETE'], `${path}/vendor_passthru`, (c) => {
    throw unsupported(driverInPath(c).name, 'vendor');
  });
}

function driverInPath(c: ApiContext): NamedDriver {
  const name = c.req.param('driver') ?? '';
  const driver = DRIVERS.get(name);
  if (!driver)
    throw notFound(`There is no driver ${quote(name)}. The drivers are ${[...DRIVERS.keys()].join(', ')}.`);
  return { ...driver, name };
}
