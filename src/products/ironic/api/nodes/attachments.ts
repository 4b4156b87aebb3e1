import type { Hono } from 'hono';
import { z } from 'zod';
import type { ApiContext, ApiEnv, Services } from '../../../../kit/index.js';
import { parseInput, readBody } from '../../../../kit/index.js';
import { answer } from '../answers.js';
import { isName, text, trait } from '../values.js';
import { baseOf } from '../views.js';
import type { ListEdit } from './edits.js';
import { command, nodeInPath } from './lookup.js';
import { traitList } from './schema.js';

const traitsBody = z.strictObject({ traits: traitList });
const noBody = z.strictObject({}, 'must be empty when one trait is added');
const vifBody = z
  .looseObject({ id: text.refine(isName, 'must be a UUID or a name') })
  .refine((vif) => !(vif.port_uuid && vif.portgroup_uuid), 'may name port_uuid or portgroup_uuid, not both');

/** Traits and VIFs. */
export function addAttachmentRoutes(app: Hono<ApiEnv>, services: Services): void {
  async function edit(c: ApiContext, name: string, change: ListEdit, location?: string): Promise<Response> {
    await command(c, services, await nodeInPath(c, services), name, change);
    return answer(c, 204, undefined, location);
  }

  const traits = '/v1/nodes/:node/traits';
  app.get(traits, async (c) => answer(c, 200, { traits: (await nodeInPath(c, services)).data.traits }));
  app.put(traits, (c) => edit(c, 'edit_traits', { replace: readBody(c, traitsBody).traits }));
  app.delete(traits, (c) => edit(c, 'edit_traits', { replace: [] }));
  app.put(`${traits}/:trait`, (c) => {
    readBody(c, noBody);
    const add = parseInput(trait, c.req.param('trait'), 'The trait');
    return edit(c, 'edit_traits', { add }, `${baseOf(c, services)}${new URL(c.req.url).pathname}`);
  });
  app.delete(`${traits}/:trait`, (c) => edit(c, 'edit_traits', { remove: c.req.param('trait') }));

  const vifs = '/v1/nodes/:node/vifs';
  app.get(vifs, async (c) =>
    answer(c, 200, { vifs: (await nodeInPath(c, services)).data.vifs.map((id) => ({ id })) }),
  );
  app.post(vifs, (c) => edit(c, 'edit_vifs', { add: readBody(c, vifBody).id }));
  app.delete(`${vifs}/:vif`, (c) => edit(c, 'edit_vifs', { remove: c.req.param('vif') }));
}
