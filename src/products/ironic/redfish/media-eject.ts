import type { Connection } from './connection.js';
import {
  MEDIA_RETRIES,
  type MediaDevice,
  maybeEmpty,
  maybeFull,
  readSlots,
  waitForMedia,
} from './media-slots.js';
import type { Reply } from './reply.js';
import { lastSegment, type Slot, slot } from './resources.js';
import { again, done, type Progress, retryLater, type StepResult } from './step.js';
import { readSystem } from './system.js';
import { accepted, followTask } from './tasks.js';

/** How long a slot may go on listing an ejected image before the listing is taken to be stale. */
const STALE_AFTER_MS = 10_000;
const NOTHING_THERE = /no (virtual )?media|not (currently )?(inserted|connected|mounted|attached)/i;

/** Empties every slot for such a device, one a call. */
export async function ensureEjected(
  bmc: Connection,
  state: Progress,
  device: MediaDevice,
): Promise<StepResult> {
  const full = state.eject
    ? undefined
    : (await readSlots(bmc, await readSystem(bmc), device)).filter(maybeFull);
  const [path, ...rest] = state.eject ?? full?.map((each) => each.path) ?? [];
  if (!path) return done();
  const target = full?.[0] ?? (await bmc.get(path, slot));
  const result = await ejectSlot(bmc, target, { ...state, eject: [path, ...rest] });
  return result.done && rest.length > 0 ? again(0, { eject: rest }, 'ejecting the next slot') : result;
}

/** When done, its result has a note only if the slot still lists the image. */
export async function ejectSlot(bmc: Connection, target: Slot, state: Progress): Promise<StepResult> {
  const what = `to eject slot ${lastSegment(target.path)}`;
  let progress = state;
  let current = target;
  if (state.sentAt === undefined) {
    const reply = await sendEject(bmc, target);
    current = await bmc.get(target.path, slot);
    if (!reply.ok) return afterRefusal(current, reply, state, what);
    progress = accepted(state, reply, bmc.now());
  }

  const task = await followTask(bmc, progress, what);
  if (!task.running && maybeEmpty(current)) return done();
  if (!task.running && bmc.now() - (progress.since ?? 0) >= STALE_AFTER_MS) {
    return done(`the BMC accepted the request ${what}, but still lists an image there`);
  }
  const seen = task.running ? 'its task is running' : 'the slot still lists an image';
  return waitForMedia(bmc, task.state, what, seen);
}

function sendEject(bmc: Connection, target: Slot): Promise<Reply> {
  const action = target.body.Actions?.['#VirtualMedia.EjectMedia']?.target;
  if (action) return bmc.post(action, {});
  // Supermicro leaves EjectMedia out while it believes the slot empty.
  const insert = target.body.Actions?.['#VirtualMedia.InsertMedia']?.target;
  if (insert?.includes('InsertMedia')) return bmc.post(insert.replace('InsertMedia', 'EjectMedia'), {});
  return bmc.patch(target, { Image: null, Inserted: false });
}

function afterRefusal(current: Slot, reply: Reply, state: Progress, what: string): StepResult {
  // Ejecting nothing is an error on many BMCs.
  if (maybeEmpty(current)) return done();
  if (NOTHING_THERE.test(reply.message)) {
    return done(`the BMC found nothing when asked ${what}, but still lists an image there`);
  }
  const error = reply.toError(what);
  if (error.transient || reply.status === 409) return retryLater(state, error, MEDIA_RETRIES);
  throw error;
}
