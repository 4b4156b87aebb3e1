import { backoff } from '../../../kit/index.js';
import {
  BootOverride,
  type BootRequest,
  ENABLED,
  FIELDS,
  type Field,
  MODE,
  TARGET,
  type Values,
} from './boot-override.js';
import type { Connection } from './connection.js';
import type { Reply } from './reply.js';
import { again, done, keepWaiting, type Progress, retryLater, type StepResult } from './step.js';
import { readSystem } from './system.js';
import { accepted, followTask } from './tasks.js';
import { type VendorNeeds, vendorNeeds } from './vendors.js';

const READ_BACK_TIMEOUT_MS = 60_000;
const SELF_TEST_ATTEMPTS = 7;

export const readOverride = async (bmc: Connection): Promise<BootOverride> =>
  BootOverride.read(bmc, await readSystem(bmc));

export async function ensureBoot(
  bmc: Connection,
  request: BootRequest,
  state: Progress,
): Promise<StepResult> {
  const before = await readOverride(bmc);
  const needs = await vendorNeeds(bmc, before.system);
  const planned = before.plan(request, needs, bmc.info.redfish_cd_boot_target);
  const wanted: Values = { [MODE]: state.mode, ...planned };
  const task = await followTask(bmc, state, 'to set the boot override');
  // These vendors take unchanged values, so a one-time override that may be spent is set again.
  const renew = needs.fullBootPatch && wanted[ENABLED] === 'Once' && !state.fields;
  const [next = renew ? TARGET : undefined] = unsent(before, wanted, state);
  if (!next || task.running) return confirm(bmc, before, wanted, needs, task.state);

  // A field that moved when it was left out must from now on be sent every time.
  const whole = needs.fullBootPatch === true || state.fields !== undefined;
  const { reply, sent } = await write(bmc, before, next, wanted, whole);
  if (!reply.ok) {
    const error = reply.toError('to set the boot override');
    if (!reply.mentions('UnableToModifyDuringSystemPOST') && reply.status !== 409) throw error;
    const delayMs = backoff((state.tries ?? 0) + 1, { first: 5000, longest: 60_000 });
    return retryLater(state, error, { attempts: SELF_TEST_ATTEMPTS, delayMs });
  }

  const progress = { ...accepted(state, reply, bmc.now()), fields: [...(state.fields ?? []), ...sent] };
  const after = await readOverride(bmc);
  // A mode that nobody asked about must survive the write too.
  const mode = wanted[MODE] ?? before.valueOf(MODE) ?? undefined;
  if (unsent(after, { ...wanted, [MODE]: mode }, progress).length > 0) {
    return again(0, { ...progress, mode }, 'setting the rest of the boot override');
  }
  return confirm(bmc, after, wanted, needs, progress);
}

const differing = (override: BootOverride, wanted: Values): Field[] =>
  FIELDS.filter((field) => wanted[field] !== undefined && wanted[field] !== override.valueOf(field));

const unsent = (override: BootOverride, wanted: Values, { fields = [] }: Progress): Field[] =>
  differing(override, wanted).filter((field) => !fields.includes(field));

/** Some BMCs refuse unchanged values and others refuse their absence, so one refusal earns the other form. */
async function write(
  bmc: Connection,
  override: BootOverride,
  field: Field,
  wanted: Values,
  whole: boolean,
): Promise<{ reply: Reply; sent: Field[] }> {
  const home = override.homeOf(field);
  const values = override.completed(wanted);
  const all = FIELDS.filter((name) => values[name] && override.homeOf(name) === home);
  const changed = differing(override, wanted).filter((name) => all.includes(name));
  const send = async (sent: Field[]): Promise<{ reply: Reply; sent: Field[] }> => {
    const Boot = Object.fromEntries(sent.map((name) => [name, values[name]]));
    return { reply: await bmc.patch(home, { Boot }), sent };
  };

  const first = await send(whole ? all : changed);
  const formRefused = first.reply.status === 400 && !first.reply.mentions('UnableToModifyDuringSystemPOST');
  if (!formRefused || all.length === changed.length || changed.length === 0) return first;
  const second = await send(whole ? changed : all);
  return second.reply.ok ? second : first;
}

function confirm(
  bmc: Connection,
  override: BootOverride,
  wanted: Values,
  needs: VendorNeeds,
  state: Progress,
): StepResult {
  const notes: string[] = [];
  const wrong = differing(override, wanted).filter((field) => {
    const actual = override.valueOf(field);
    // A BMC may apply its settings object to the system at once, and clear it.
    if (override.system.body.Boot?.[field] === wanted[field]) return false;
    if (field === ENABLED && actual !== 'Disabled')
      notes.push(`the BMC keeps the boot override ${actual ?? 'set'}`);
    else if (field === MODE && (needs.bootModeIsDeferred || !actual))
      notes.push('the boot mode changes at the next boot');
    else return true;
    return false;
  });
  if (wrong.length === 0) return done(notes.join('; '));
  return keepWaiting(state, {
    now: bmc.now(),
    timeoutMs: READ_BACK_TIMEOUT_MS,
    what: 'the boot override',
    seen: wrong.map((field) => `${field} is ${override.valueOf(field)}, not ${wanted[field]}`).join('; '),
  });
}
