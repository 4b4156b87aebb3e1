import type { Connection } from './connection.js';
import { BmcError } from './errors.js';
import { lastSegment, type Slot, type System, slot } from './resources.js';
import { type Again, keepWaiting, type Progress } from './step.js';
import { readManagers } from './system.js';
import { vendorNeeds } from './vendors.js';

const MAX_SLOTS = 16;
export const MEDIA_RETRIES = { attempts: 5, delayMs: 3000 };
const TIMEOUT_MS = 300_000;

export const MEDIA_DEVICES = ['cdrom', 'disk', 'floppy'] as const;
export type MediaDevice = (typeof MEDIA_DEVICES)[number];

const SLOT_TYPES: Record<MediaDevice, { pattern: RegExp; name: string }> = {
  cdrom: { pattern: /^(CD|DVD)$/i, name: 'a CD or DVD' },
  disk: { pattern: /^USBStick$/i, name: 'a USB stick' },
  floppy: { pattern: /^Floppy$/i, name: 'a floppy' },
};

export const noMediaSlot = (device: MediaDevice = 'cdrom'): BmcError =>
  new BmcError(
    'no-media-slot',
    `The BMC has no virtual media slot for ${SLOT_TYPES[device].name}; the feature may be switched off or need a licence`,
  );

/** The slots that can hold such an image, best first. */
export async function readSlots(
  bmc: Connection,
  system: System,
  device: MediaDevice | 'any' = 'cdrom',
): Promise<Slot[]> {
  const own = await slotsIn(bmc, system, system.body.VirtualMedia, device);
  if (own.length > 0) return own;
  for (const { body } of await readManagers(bmc, system)) {
    const managed = await slotsIn(bmc, system, body.VirtualMedia, device);
    if (managed.length > 0) return managed;
  }
  return [];
}

async function slotsIn(
  bmc: Connection,
  system: System,
  collection: string | undefined,
  device: MediaDevice | 'any',
): Promise<Slot[]> {
  const all = await bmc.members(collection);
  const { slotIds } = all.length > 1 && device === 'cdrom' ? await vendorNeeds(bmc, system) : {};
  // A vendor's other product lines name their slots differently, and then the rule does not apply.
  const named = all.filter((path) => slotIds?.test(lastSegment(path)));
  const slots = await bmc.findAll((named.length > 0 ? named : all).slice(0, MAX_SLOTS), slot);
  if (device === 'any') return slots;
  const { pattern } = SLOT_TYPES[device];
  return slots.filter(
    ({ body }) => body.MediaTypes?.some((type) => pattern.test(type)) ?? device === 'cdrom',
  );
}

// Image and Inserted can each stay stale, so a slot can be both "maybe full" and "maybe empty".
export const maybeFull = ({ body }: Slot): boolean => body.Inserted === true || body.Image !== undefined;
export const maybeEmpty = ({ body }: Slot): boolean => body.Inserted === false || body.Image === undefined;

export function waitForMedia(bmc: Connection, state: Progress, what: string, seen: string): Again {
  return keepWaiting(state, { now: bmc.now(), timeoutMs: TIMEOUT_MS, what: `the BMC ${what}`, seen });
}
