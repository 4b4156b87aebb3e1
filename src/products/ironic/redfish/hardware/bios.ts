import { z } from 'zod';
import type { Connection } from '../connection.js';
import { BmcError } from '../errors.js';
import { action, flag, link, maybe, names, part, text } from '../fields.js';
import type { Resource } from '../resources.js';
import { done, type Progress, type StepResult } from '../step.js';
import { readSystem } from '../system.js';
import { choicesOf, isWriteOnly, type RegistryEntry, readRegistry } from './bios-registry.js';
import { type Change, type JobContext, runJob } from './job.js';

export type BiosValue = string | number | boolean;
export interface WantedSetting {
  readonly name: string;
  readonly value: BiosValue;
}

/** Under Ironic's names. What the registry does not say is absent. */
export interface BiosAttribute {
  readonly name: string;
  readonly value: string | null;
  readonly attribute_type?: string;
  readonly allowable_values?: readonly string[];
  readonly lower_bound?: number;
  readonly upper_bound?: number;
  readonly min_length?: number;
  readonly max_length?: number;
  readonly read_only?: boolean;
  readonly reset_required?: boolean;
  readonly unique?: boolean;
}

const bios = z.object({
  AttributeRegistry: text,
  Attributes: maybe(z.record(z.string(), maybe(z.union([z.string(), z.number(), z.boolean()])))),
  ResetBiosToDefaultsPending: flag,
  Actions: part({ '#Bios.ResetBios': action }),
  '@Redfish.Settings': part({ SettingsObject: link, SupportedApplyTimes: names }),
});
type Bios = Resource<z.output<typeof bios>>;
type Values = ReadonlyMap<string, BiosValue | undefined>;

const valuesOf = (resource: Bios | undefined): Values =>
  new Map(Object.entries(resource?.body.Attributes ?? {}));
const findBios = async (bmc: Connection): Promise<Bios | undefined> =>
  bmc.find((await readSystem(bmc)).body.Bios, bios);
const findPending = (bmc: Connection, { body }: Bios): Promise<Bios | undefined> =>
  bmc.find(body['@Redfish.Settings']?.SettingsObject, bios);

async function requireBios(bmc: Connection): Promise<Bios> {
  const found = await findBios(bmc);
  if (found?.body.Attributes) return found;
  throw new BmcError('unsupported', 'The BMC shows no BIOS settings; the feature may need a licence');
}

export async function readBios(bmc: Connection): Promise<BiosAttribute[]> {
  const current = await findBios(bmc);
  const registry = await readRegistry(bmc, current?.body.AttributeRegistry);
  return [...valuesOf(current)].map(([name, value]) => {
    const known = registry.get(name);
    return {
      name,
      value: value === undefined || isWriteOnly(known) ? null : String(value),
      attribute_type: known?.Type,
      allowable_values: known?.Value.length ? choicesOf(known, value) : undefined,
      lower_bound: known?.LowerBound,
      upper_bound: known?.UpperBound,
      min_length: known?.MinLength,
      max_length: known?.MaxLength,
      read_only: known?.ReadOnly,
      reset_required: known?.ResetRequired,
      unique: known?.IsSystemUniqueProperty,
    };
  });
}

/** The settings that have to be written, in the BIOS's own spelling and types. Throws if it cannot take one. */
export async function planBios(
  bmc: Connection,
  wanted: readonly WantedSetting[],
): Promise<Map<string, BiosValue>> {
  const current = await requireBios(bmc);
  const [values, pending] = [valuesOf(current), valuesOf(await findPending(bmc, current))];
  const registry = await readRegistry(bmc, current.body.AttributeRegistry);
  const changes = new Map<string, BiosValue>();
  const faults: string[] = [];
  for (const setting of wanted) {
    const name = spelling(setting.name, [...values.keys()]);
    if (name === undefined) {
      faults.push(`there is no setting ${JSON.stringify(setting.name)}`);
      continue;
    }
    const [known, now] = [registry.get(name), values.get(name)];
    if (isWriteOnly(known)) bmc.mask(String(setting.value));
    const typed = typedValue(setting.value, now, known);
    if ('fault' in typed) faults.push(`${name} ${typed.fault}`);
    else if (typed.value === now && (pending.get(name) ?? now) === now) continue;
    else if (known?.Immutable) faults.push(`${name} is read-only`);
    else changes.set(name, typed.value);
  }
  // One setting can make another writable, so only the BMC can tell when they come together.
  const locked = [...changes.keys()].filter((name) => registry.get(name)?.ReadOnly);
  if (locked.length === changes.size) faults.push(...locked.map((name) => `${name} is read-only`));
  if (faults.length > 0) throw new BmcError('unsupported', `In the BIOS, ${faults.join('; ')}`);
  return changes;
}

/** As it is listed, if it differs from only one entry in letter case alone. */
function spelling(given: string, listed: readonly string[]): string | undefined {
  const alike = listed.filter((each) => each.trim().toLowerCase() === given.trim().toLowerCase());
  return listed.includes(given) ? given : alike.length === 1 ? alike[0] : undefined;
}

function typedValue(
  given: BiosValue,
  now: BiosValue | undefined,
  known: RegistryEntry | undefined,
): { value: BiosValue } | { fault: string } {
  const word = String(given);
  // A registry may not allow the value that the BIOS has.
  if (now !== undefined && word === String(now)) return { value: now };
  if (known?.Type === 'Enumeration' && known.Value.length > 0) {
    const choices = choicesOf(known, now);
    const value = spelling(word, choices);
    if (value === undefined) return { fault: `must be one of ${choices.join(', ')}` };
    return { value: typeof now === 'number' ? Number(value) : value };
  }
  if (known?.Type === 'Boolean' || typeof now === 'boolean') {
    const value = z.stringbool().safeParse(word.trim()).data;
    return value === undefined ? { fault: 'must be true or false' } : { value };
  }
  if (known?.Type === 'Integer' || typeof now === 'number') {
    const { LowerBound: least = -Infinity, UpperBound: most = Infinity } = known ?? {};
    const value = /^-?\d+$/.test(word.trim()) ? Number(word) : Number.NaN;
    const range = most < Infinity ? ` from ${least} to ${most}` : '';
    return value >= least && value <= most ? { value } : { fault: `must be a whole number${range}` };
  }
  const { MinLength: least = 0, MaxLength: most = Infinity } = known ?? {};
  const fits = word.length >= least && word.length <= most;
  return fits ? { value: word } : { fault: `must have ${least} to ${most} characters` };
}

export async function applyBios(
  bmc: Connection,
  wanted: readonly WantedSetting[],
  context: JobContext,
  state: Progress,
): Promise<StepResult> {
  const isBegun = state.job ?? (await context.journal.read('bios'));
  if (!isBegun && (await planBios(bmc, wanted)).size === 0)
    return done('every setting has its value already');

  const differing = (values: Values): string[] =>
    wanted.flatMap(({ name: given, value }) => {
      const name = spelling(given, [...values.keys()]) ?? given;
      const typed = typedValue(value, values.get(name), undefined);
      const isSame =
        'value' in typed && spelling(String(typed.value), [String(values.get(name))]) !== undefined;
      return isSame ? [] : name;
    });

  const change: Change = {
    name: 'bios',
    what: 'to change the BIOS settings',
    restart: 'always',
    async send() {
      const current = await requireBios(bmc);
      const onReset = current.body['@Redfish.Settings']?.SupportedApplyTimes?.includes('OnReset');
      return bmc.patch((await findPending(bmc, current)) ?? current, {
        Attributes: Object.fromEntries(await planBios(bmc, wanted)),
        ...(onReset && { '@Redfish.SettingsApplyTime': { ApplyTime: 'OnReset' } }),
      });
    },
    async isPending() {
      const current = await requireBios(bmc);
      const pending = valuesOf(await findPending(bmc, current));
      return differing(new Map([...valuesOf(current), ...pending])).length === 0;
    },
    async outcome() {
      const current = await findBios(bmc);
      const wrong = differing(valuesOf(current));
      const registry = await readRegistry(
        bmc,
        wrong.length > 0 ? current?.body.AttributeRegistry : undefined,
      );
      const left = wrong.filter((name) => !isWriteOnly(registry.get(name)));
      // A password cannot show that it has arrived, so only a restart counts.
      if (wrong.length > 0 && !state.job?.isRestarted)
        return { isDone: false, seen: 'the BIOS has not restarted' };
      if (left.length > 0) return { isDone: false, seen: `the BIOS has not taken ${left.join(', ')}` };
      return { isDone: true, note: wrong.length > 0 ? `${wrong.join(', ')} cannot be read back` : undefined };
    },
  };
  return runJob(bmc, change, context, state);
}

export async function resetTargetOf(bmc: Connection): Promise<string> {
  const target = (await findBios(bmc))?.body.Actions?.['#Bios.ResetBios']?.target;
  if (target) return target;
  throw new BmcError('unsupported', 'The BMC does not offer ResetBios');
}

export function resetBios(bmc: Connection, context: JobContext, state: Progress): Promise<StepResult> {
  const isPending = async (): Promise<boolean> =>
    (await findBios(bmc))?.body.ResetBiosToDefaultsPending === true;
  const change: Change = {
    name: 'reset',
    what: 'to reset the BIOS',
    restart: 'always',
    // Few BMCs say when the defaults are in force, so the server gets the time of a self-test.
    steadyFor: 1 / 6,
    send: async () => bmc.post(await resetTargetOf(bmc), {}),
    isPending,
    outcome: async () =>
      state.job?.isRestarted && !(await isPending())
        ? { isDone: true }
        : { isDone: false, seen: 'the reset is still pending' },
  };
  return runJob(bmc, change, context, state);
}
