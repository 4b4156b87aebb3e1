import { unescape as unescapeUrl } from 'node:querystring';
import type { Connection } from './connection.js';
import { BmcError } from './errors.js';
import { ejectSlot } from './media-eject.js';
import {
  MEDIA_RETRIES,
  type MediaDevice,
  maybeEmpty,
  maybeFull,
  noMediaSlot,
  readSlots,
  waitForMedia,
} from './media-slots.js';
import type { Reply } from './reply.js';
import { lastSegment, type Slot, slot } from './resources.js';
import { again, done, type Progress, retryLater, type StepResult } from './step.js';
import { readSystem } from './system.js';
import { accepted, followTask } from './tasks.js';

/** Empties every such slot first, even one that lists this image: a listing can outlive its connection. */
export async function ensureInserted(
  bmc: Connection,
  image: string,
  state: Progress,
  device: MediaDevice,
): Promise<StepResult> {
  // Some BMCs are sent it in a field of its own, and may quote that back.
  if (URL.canParse(image)) bmc.mask(unescapeUrl(new URL(image).password));
  if (!state.slots) {
    const found = await readSlots(bmc, await readSystem(bmc), device);
    if (!found[0]) throw noMediaSlot(device);
    const slots = found.map(({ path }) => path);
    const eject = found.filter(maybeFull).map(({ path }) => path);
    return eject[0] ? makeRoom(bmc, eject[0], { slots, eject }) : insert(bmc, found[0], image, { slots });
  }
  if (state.eject?.[0]) return makeRoom(bmc, state.eject[0], state);

  const [path] = state.slots;
  if (!path) throw noMediaSlot(device);
  if (state.sentAt !== undefined) return confirm(bmc, path, image, state);
  const target = await bmc.get(path, slot);
  return isOurOwn(target, image, state) ? done() : insert(bmc, target, image, state);
}

/** Why some BMCs would refuse this URL, if there is a known reason. */
export function imageUrlWarning(image: string): string | undefined {
  if (/[?=]/.test(image)) {
    return 'some BMCs refuse an image URL that holds ? or =, as SAS and presigned URLs do; offer a plain URL';
  }
  return /\.iso$/i.test(image) ? undefined : 'some BMCs refuse an image URL that does not end in .iso';
}

async function makeRoom(bmc: Connection, path: string, state: Progress): Promise<StepResult> {
  const { slots, refusal, tries } = state;
  const eject = state.eject?.slice(1);
  try {
    const result = await ejectSlot(bmc, await bmc.get(path, slot), state);
    if (!result.done) return result;
    const stale = state.stale || result.note !== undefined;
    return again(0, { slots, refusal, tries, eject, stale }, 'ejected the old image');
  } catch (error) {
    if (!(error instanceof BmcError) || error.kind !== 'refused' || refusal) throw error;
    // It may be empty with a stale listing. Only an insert into that same slot can show it: in any
    // other, the old image might be the one that boots.
    return again(0, { slots: [path], refusal: error.message, eject, stale: true }, error.message);
  }
}

async function insert(bmc: Connection, target: Slot, image: string, state: Progress): Promise<StepResult> {
  let reply: Reply;
  try {
    reply = await sendInsert(bmc, target, image);
  } catch (error) {
    // The memo must survive, or the next call would eject what this one may have inserted.
    if (error instanceof BmcError && error.transient) return retryLater(state, error, MEDIA_RETRIES);
    throw error;
  }
  if (reply.ok) return confirm(bmc, target.path, image, accepted(state, reply, bmc.now()));
  if (isOurOwn(await bmc.get(target.path, slot), image, state)) return done();

  const error = reply.toError(`to insert the image in slot ${lastSegment(target.path)}`);
  if (reply.mentions('MaxVirtualMediaConnectionEstablished') || reply.status === 409) {
    const retries = state.tries ? MEDIA_RETRIES : { ...MEDIA_RETRIES, delayMs: 0 };
    return retryLater({ ...state, eject: [target.path] }, error, retries);
  }
  if (error.transient) return retryLater(state, error, MEDIA_RETRIES);
  if (error.kind !== 'refused') throw error;

  const slots = state.slots?.slice(1) ?? [];
  const refusal = state.refusal ?? error.message;
  if (slots.length > 0) return again(0, { slots, refusal, stale: state.stale }, error.message);
  const reasons = new Set([refusal, error.message, imageUrlWarning(image)]);
  throw new BmcError('refused', [...reasons].filter(Boolean).join('; '), error);
}

/** Sends as little as possible, since some BMCs refuse standard fields, and adds what a refusal names. */
async function sendInsert(bmc: Connection, target: Slot, image: string): Promise<Reply> {
  const action = target.body.Actions?.['#VirtualMedia.InsertMedia']?.target;
  const extras = extraFields(image, bmc.info.vmedia_transport_protocol);
  const body = action ? { Image: image } : { Image: image, Inserted: true, WriteProtected: true };
  for (;;) {
    const reply = await (action ? bmc.post(action, body) : bmc.patch(target, body));
    const named = reply.ok ? [] : [...extras.keys()].filter((name) => reply.mentions(name));
    if (named.length === 0) return reply;
    for (const name of named) {
      Object.assign(body, extras.get(name));
      extras.delete(name);
    }
  }
}

function extraFields(image: string, protocol = 'HTTP'): Map<string, object> {
  const url = URL.canParse(image) ? new URL(image) : undefined;
  const scheme = url?.protocol.slice(0, -1).toUpperCase().replace('SMB', 'CIFS');
  const UserName = unescapeUrl(url?.username || 'none');
  const Password = unescapeUrl(url?.password || 'none');
  return new Map<string, object>([
    ['TransferProtocolType', { TransferProtocolType: scheme ?? protocol }],
    ['TransferMethod', { TransferMethod: 'Stream' }],
    ['UserName', { UserName, Password }],
  ]);
}

async function confirm(bmc: Connection, path: string, image: string, state: Progress): Promise<StepResult> {
  const what = `to insert the image in slot ${lastSegment(path)}`;
  const task = await followTask(bmc, state, what);
  if (!task.running && lists(await bmc.get(path, slot), image)) return done();
  const seen = task.running ? 'its task is running' : 'the slot does not list it; can the BMC reach its URL?';
  return waitForMedia(bmc, task.state, what, seen);
}

/** This step saw the slot empty, so the image came from an insert of its own whose answer was lost. */
function isOurOwn(target: Slot, image: string, { stale }: Progress): boolean {
  return !stale && !maybeEmpty(target) && lists(target, image);
}

/** BMCs rewrite the URL that they were given, so only the file's name is compared. */
function lists({ body }: Slot, image: string): boolean {
  const fileOf = (url: string): string => unescapeUrl(lastSegment(url.replace(/[?#].*$/s, '')));
  const shown = body.Image ?? body.ImageName;
  if (shown === undefined) return body.Inserted === true;
  return body.Inserted !== false && fileOf(shown) === fileOf(image);
}
