import { z } from 'zod';
import { quote } from '../../../../kit/index.js';
import type { NodeStep } from '../../node/data.js';
import { unsupportedText } from '../answers.js';
import { type Json, object } from '../values.js';
import { allocate, deallocate, wishSchema } from './allocation.js';
import { patchNode, patchPayload } from './patch.js';
import { MAX_TRAITS } from './schema.js';

const MAX_VIFS = 100;

const listEdit = z.object({
  replace: z.array(z.string()).optional(),
  add: z.string().optional(),
  remove: z.string().optional(),
});
export type ListEdit = z.output<typeof listEdit>;

/** The API's edits to a node. They run inside its entity, so concurrent ones all apply and none meets a lock. */
export const editEvents = {
  patch: { internal: true, data: patchPayload },
  edit_traits: { internal: true, data: listEdit },
  edit_vifs: { internal: true, data: listEdit },
  set_target_raid_config: { internal: true, data: object },
  set_console: { internal: true, data: z.object({ enabled: z.boolean() }) },
  allocate: { internal: true, data: wishSchema },
  deallocate: { internal: true, data: z.object({ uuid: z.string() }) },
} as const;

export const editCommands = {
  patch: patchNode,
  allocate,
  deallocate,

  edit_traits(step: NodeStep<ListEdit>): void {
    const { remove } = step.payload;
    if (remove !== undefined && !step.data.traits.includes(remove))
      step.refuse(`Node ${step.id} has no trait ${quote(remove)}.`, 404);
    step.update({ traits: edited(step, step.data.traits, MAX_TRAITS, 'traits').sort() });
  },

  edit_vifs(step: NodeStep<ListEdit>): void {
    const { add, remove } = step.payload;
    const { vifs } = step.data;
    if (add !== undefined && vifs.includes(add))
      step.refuse(`VIF ${add} is already attached to node ${step.id}.`);
    if (remove !== undefined && !vifs.includes(remove))
      step.refuse(`VIF ${quote(remove)} is not attached to node ${step.id}.`, 400);
    step.update({ vifs: edited(step, vifs, MAX_VIFS, 'VIFs') });
  },

  set_target_raid_config(step: NodeStep<Json>): void {
    const { data, payload } = step;
    if (data.raid_interface === 'no-raid' && Object.keys(payload).length > 0)
      step.refuse(unsupportedText(data.driver, 'raid'), 404);
    step.update({ target_raid_config: payload });
  },

  set_console(step: NodeStep<{ enabled: boolean }>): void {
    const { data, payload } = step;
    if (data.console_interface === 'no-console' && !(data.console_enabled && !payload.enabled))
      step.refuse(unsupportedText(data.driver, 'console'), 400);
    step.update({ console_enabled: payload.enabled });
  },
};

function edited(step: NodeStep<ListEdit>, list: readonly string[], limit: number, what: string): string[] {
  const { replace = list, add, remove } = step.payload;
  const items = new Set(add === undefined ? replace : [...replace, add]);
  if (remove !== undefined) items.delete(remove);
  if (items.size > limit)
    step.refuse(`A node can have ${limit} ${what}, and this would make ${items.size}.`, 400);
  return [...items];
}
