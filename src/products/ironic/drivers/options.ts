import { z } from 'zod';
import type { NodeFields } from '../node/data.js';
import { type Medium, OPERATION_KINDS } from '../node/operation.js';
import type { BootMode } from '../redfish/index.js';
import { ERASE_OPTIONS, type EraseOptions, stepPriorities } from './agent-options.js';
import { FAKE_HARDWARE } from './catalogue.js';

// Forms, spreadsheets and `--driver-info key=value` give numbers and flags as text, with stray spaces.

/** A value as trimmed text. Undefined if it is absent or empty. */
export function textOf(value: unknown): string | undefined {
  if (value === undefined || value === null) return undefined;
  return (typeof value === 'object' ? JSON.stringify(value) : String(value)).trim() || undefined;
}

const SECONDS = 'must be a number of seconds, from 0 to a year';
const seconds = z.coerce
  .number(SECONDS)
  .min(0, SECONDS)
  .max(366 * 86_400, SECONDS);
const ATTEMPTS = 'must be a whole number from 1 to 100';
const flag = z.stringbool('must be true or false');
const operations = z
  .string()
  .transform((text): string[] => text.toLowerCase().match(/[a-z]+/g) ?? [])
  .pipe(z.array(z.enum(OPERATION_KINDS, `must list some of ${OPERATION_KINDS.join(', ')}`)));

const OPTIONS = {
  deploy_callback_timeout: seconds,
  clean_callback_timeout: seconds,
  inspect_wait_timeout: seconds,
  rescue_callback_timeout: seconds,
  service_callback_timeout: seconds,
  overall_wait_timeout: seconds,
  redfish_connection_attempts: z.coerce.number(ATTEMPTS).int(ATTEMPTS).min(1, ATTEMPTS).max(100, ATTEMPTS),
  power_off_after_deploy_failure: flag,
  force_power_state_during_sync: flag,
  fast_track: flag,
  ...ERASE_OPTIONS,
  clean_step_priorities: stepPriorities,
  fake_delay: seconds,
  fake_fail: operations,
  fake_wait: operations,
};
export type OptionName = keyof typeof OPTIONS;

type WithDriverInfo = Pick<NodeFields, 'driver_info'>;

/** One of our keys of `driver_info`. Undefined if it is unset or bad; `optionFaults` reports the bad ones. */
export function option<Name extends OptionName>(
  node: WithDriverInfo,
  name: Name,
): z.output<(typeof OPTIONS)[Name]> | undefined {
  const text = textOf(node.driver_info[name]);
  return text === undefined ? undefined : (OPTIONS[name].safeParse(text).data as never);
}

export function optionFaults(node: WithDriverInfo): string[] {
  return Object.entries(OPTIONS).flatMap(([name, schema]) => {
    const text = textOf(node.driver_info[name]);
    const issue = text === undefined ? undefined : schema.safeParse(text).error?.issues[0];
    return issue ? [`driver_info.${name} ${issue.message}`] : [];
  });
}

export function eraseOptionsOf(node: WithDriverInfo, defaults: EraseOptions): EraseOptions {
  const names = Object.keys(defaults) as (keyof EraseOptions)[];
  return Object.fromEntries(
    names.map((name) => [name, option(node, name) ?? defaults[name]]),
  ) as EraseOptions;
}

export function bootsByHttp(node: Pick<NodeFields, 'boot_interface'>): boolean {
  return node.boot_interface === 'redfish-https';
}

export function isFake(node: Pick<NodeFields, 'driver'>): boolean {
  return node.driver === FAKE_HARDWARE;
}

export function hasFakeDeploy(node: Pick<NodeFields, 'deploy_interface'>): boolean {
  return node.deploy_interface === 'fake';
}

export function keyOf(medium: Medium): string {
  return `${medium === 'boot_iso' ? 'instance_info' : 'driver_info'}.${medium}`;
}

/** Ironic takes capabilities as an object, as its JSON, or as `name:value,name:value`. */
function capability(capabilities: unknown, name: 'boot_mode' | 'secure_boot'): string | undefined {
  const pattern = new RegExp(`(?:^|[,{])\\s*["']?${name}["']?\\s*:\\s*["']?([\\w-]*)`, 'i');
  return pattern.exec(textOf(capabilities) ?? '')?.[1]?.toLowerCase();
}

/** The boot mode as it was asked for, which may be no mode at all. */
export function askedBootMode({ instance_info, properties }: NodeFields): string | undefined {
  return (
    capability(instance_info.capabilities, 'boot_mode') ??
    textOf(instance_info.deploy_boot_mode)?.toLowerCase() ??
    capability(properties.capabilities, 'boot_mode')
  );
}

export function wantsSecureBoot(node: NodeFields): boolean {
  return capability(node.instance_info.capabilities, 'secure_boot') === 'true';
}

/** Undefined leaves the server in the mode that it has. */
export function wantedBootMode(node: NodeFields): BootMode | undefined {
  const asked = wantsSecureBoot(node) || bootsByHttp(node) ? 'uefi' : askedBootMode(node);
  return asked === 'uefi' || asked === 'bios' ? asked : undefined;
}
