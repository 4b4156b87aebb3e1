import type { Hono } from 'hono';
import { z } from 'zod';
import type { ApiContext, ApiEnv, Services } from '../../../../kit/index.js';
import { quote, readQuery } from '../../../../kit/index.js';
import { readInventory } from '../../inventory.js';
import type { BiosSetting } from '../../node/data.js';
import { answer, notFound } from '../answers.js';
import { requireVersion, versionOf } from '../negotiation.js';
import { flag, type Json } from '../values.js';
import { SINCE } from '../versions.js';
import { fieldsParameter, links, listedFields, timestampOrNull, View, viewerOf } from '../views.js';
import { nodeInPath } from './lookup.js';

type Setting = BiosSetting & { readonly node: string };

/** We keep no BIOS registry, so these are always null. */
const REGISTRY_FIELDS = [
  'attribute_type',
  'allowable_values',
  'lower_bound',
  'upper_bound',
  'min_length',
  'max_length',
  'read_only',
  'reset_required',
  'unique',
];

const PLAIN_FIELDS = ['created_at', 'updated_at', 'name', 'value'];

const settingView = new View<Setting>('bios', {
  name: ({ name }) => name,
  value: ({ value }) => value,
  created_at: (setting) => timestampOrNull(setting.created_at),
  updated_at: (setting) => timestampOrNull(setting.updated_at),
  ...Object.fromEntries(REGISTRY_FIELDS.map((field) => [field, () => null])),
  // The trip through UTF-8 mends a lone surrogate, which no URL can hold.
  links: ({ node, name }, viewer) =>
    links(viewer, `nodes/${node}/bios/${encodeURIComponent(Buffer.from(name).toString())}`),
});

const biosQuery = z.strictObject({ detail: flag.optional(), fields: fieldsParameter });

/** What is known of the server itself: its inventory and its BIOS settings. */
export function addHardwareRoutes(app: Hono<ApiEnv>, services: Services): void {
  async function settings(
    c: ApiContext,
    fields: readonly string[] | undefined,
    name?: string,
  ): Promise<Json[]> {
    const { data } = await nodeInPath(c, services);
    const present = settingView.presenter(viewerOf(c, services), fields);
    return data.bios_settings
      .filter((setting) => setting.name === (name ?? setting.name))
      .map((setting) => present({ ...setting, node: c.req.param('node') ?? '' }));
  }

  app.get('/v1/nodes/:node/bios', async (c) => {
    const { detail, fields } = readQuery(c, biosQuery);
    if (detail !== undefined || fields) requireVersion(c, SINCE.biosRegistry, 'Choosing BIOS fields', 400);
    const shown = listedFields({ detail, fields }, PLAIN_FIELDS);
    settingView.checkSelection(c, fields);
    return answer(c, 200, { bios: await settings(c, shown) });
  });

  app.get('/v1/nodes/:node/bios/:name', async (c) => {
    const name = c.req.param('name');
    const [setting] = await settings(c, versionOf(c) < SINCE.biosRegistry ? PLAIN_FIELDS : undefined, name);
    if (!setting) throw notFound(`The node has no BIOS setting ${quote(name)}.`);
    return answer(c, 200, { [name]: setting });
  });

  app.get('/v1/nodes/:node/inventory', async (c) => {
    const { id } = await nodeInPath(c, services);
    const inventory = await readInventory(services, id);
    if (!inventory) throw notFound(`Node ${id} has no inventory. Inspect it first.`);
    return answer(c, 200, inventory);
  });
}
