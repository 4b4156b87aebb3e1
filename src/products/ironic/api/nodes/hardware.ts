import type { Hono } from 'hono';
import { z } from 'zod';
import { type ApiContext, type ApiEnv, quote, readQuery, type Services } from '../../../../kit/index.js';
import { interfaceOf, usesRedfish } from '../../drivers/catalogue.js';
import type { BiosSetting, FirmwareComponent } from '../../node/data.js';
import { biosRecords, inventories } from '../../node-records.js';
import { answer, notFound } from '../answers.js';
import { requireVersion, versionOf } from '../negotiation.js';
import { flag, isObject, type Json, stringify } from '../values.js';
import { SINCE } from '../versions.js';
import { fieldsParameter, links, listedFields, timestampOrNull, View, viewerOf } from '../views.js';
import { nodeInPath } from './lookup.js';

type Setting = BiosSetting & Json & { readonly node: string };

/** Null where the BMC serves no registry. */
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
  ...Object.fromEntries(REGISTRY_FIELDS.map((field) => [field, (setting: Setting) => setting[field]])),
  // The trip through UTF-8 mends a lone surrogate, which no URL can hold.
  links: ({ node, name }, viewer) =>
    links(viewer, `nodes/${node}/bios/${encodeURIComponent(Buffer.from(name).toString())}`),
});

const firmwareView = new View<FirmwareComponent>('firmware', {
  component: (each) => each.component,
  initial_version: (each) => each.initial_version,
  current_version: (each) => each.current_version,
  last_version_flashed: (each) => each.last_version_flashed,
  created_at: (each) => timestampOrNull(each.created_at),
  updated_at: (each) => timestampOrNull(each.updated_at),
});

const listQuery = z.strictObject({ detail: flag.optional(), fields: fieldsParameter });

/** What is known of the server itself: its inventory, its BIOS settings and its firmware. */
export function addHardwareRoutes(app: Hono<ApiEnv>, services: Services): void {
  async function settings(
    c: ApiContext,
    fields: readonly string[] | undefined,
    name?: string,
  ): Promise<Json[]> {
    const { id, data } = await nodeInPath(c, services);
    const all = usesRedfish(data, 'bios')
      ? ((await biosRecords.read(services, id))?.settings ?? [])
      : data.bios_settings;
    const present = settingView.presenter(viewerOf(c, services), fields);
    return all
      .filter((setting) => setting.name === (name ?? setting.name))
      .map((setting) => present({ ...setting, node: c.req.param('node') ?? '' }));
  }

  app.get('/v1/nodes/:node/bios', async (c) => {
    const { detail, fields } = readQuery(c, listQuery);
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

  app.get('/v1/nodes/:node/firmware', async (c) => {
    const query = readQuery(c, listQuery);
    firmwareView.checkSelection(c, query.fields);
    const present = firmwareView.presenter(viewerOf(c, services), listedFields(query, undefined));
    const { data } = await nodeInPath(c, services);
    const components = interfaceOf(data, 'firmware') === 'no-firmware' ? [] : (data.firmware ?? []);
    return answer(c, 200, { firmware: components.map(present) });
  });

  app.get('/v1/nodes/:node/inventory', async (c) => {
    const { id } = await nodeInPath(c, services);
    const found = await inventories.read(services, id);
    if (!found) throw notFound(`Node ${id} has no inventory. Inspect it first.`);
    const { inventory } = found;
    // A BMC gives a number. The agent gives text, which is all that gophercloud decodes.
    if (isObject(inventory.cpu) && versionOf(c) >= SINCE.agentInventory)
      inventory.cpu.frequency &&= stringify(inventory.cpu.frequency);
    return answer(c, 200, found);
  });
}
