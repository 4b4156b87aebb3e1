import type { Connection } from './connection.js';
import { BmcError } from './errors.js';
import { lastSegment, type Slot, type System, slot } from './resources.js';
import { type Again, keepWaiting, type Progress } from './step.js';
import { readManagers } from './system.js';
import { vendorNeeds } from './vendors.js';

const MAX_SLOTS = 16;
export const MEDIA_RETRIES = { attempts: 5, delayMs: 3000 };
const TIMEOUT_MS = 300_000;

export const noMediaSlot = (): BmcError =>
  new BmcError(
    'no-media-slot',
    'The BMC has no virtual media slot for a CD or DVD; the feature may be switched off or need a licence',
  );

/** The slots that can hold a bootable image, best first. */
export async function readCdSlots(bmc: Connection, system: System): Promise<Slot[]> {
  const own = await cdSlotsIn(bmc, system, system.body.VirtualMedia);
  if (own.length > 0) return own;
  for (const { body } of await readManagers(bmc, system)) {
    const managed = await cdSlotsIn(bmc, system, body.VirtualMedia);
    if (managed.length > 0) return managed;
  }
  return [];
}

async function cdSlotsIn(bmc: Connection, system: System, collection: string | undefined): Promise<Slot[]> {
  const all = await bmc.members(collection);
  const { slotIds } = all.length > 1 ? await vendorNeeds(bmc, system) : {};
  // A vendor's other product lines name their slots differently, and then the rule does not apply.
  const named = all.filter((path) => slotIds?.test(lastSegment(path)));
  const slots = await bmc.findAll((named.length > 0 ? named : all).slice(0, MAX_SLOTS), slot);
  return slots.filter(({ body }) => body.MediaTypes?.some((type) => /^(CD|DVD)$/i.test(type)) ?? true);
}

// Image and Inserted can each stay stale, so a slot can be both "maybe full" and "maybe empty".
export const maybeFull = ({ body }: Slot): boolean => body.Inserted === true || body.Image !== undefined;
export const maybeEmpty = ({ body }: Slot): boolean => body.Inserted === false || body.Image === undefined;

export function waitForMedia(bmc: Connection, state: Progress, what: string, seen: string): Again {
  return keepWaiting(state, { now: bmc.now(), timeoutMs: TIMEOUT_MS, what: `the BMC ${what}`, seen });
}
