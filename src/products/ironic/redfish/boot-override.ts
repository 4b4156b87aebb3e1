import type { Connection } from './connection.js';
import { BmcError } from './errors.js';
import { type BootHolder, bootHolder, type System } from './resources.js';
import type { VendorNeeds } from './vendors.js';

/** Ironic's names. */
export type BootDevice = 'pxe' | 'disk' | 'cdrom' | 'bios' | 'uefihttp' | 'floppy' | 'usb';
export type BootMode = 'uefi' | 'bios';

export interface BootRequest {
  device?: BootDevice;
  /** Every boot rather than the next one. Default false. */
  persistent?: boolean;
  mode?: BootMode;
}

export interface BootState {
  /** Undefined when no override is in force. */
  device: BootDevice | undefined;
  persistent: boolean;
  mode: BootMode | undefined;
  supported: BootDevice[];
  /** False where only one boot can be overridden at a time. */
  canPersist: boolean;
}

export const TARGET = 'BootSourceOverrideTarget';
export const ENABLED = 'BootSourceOverrideEnabled';
export const MODE = 'BootSourceOverrideMode';
export const FIELDS = [TARGET, ENABLED, MODE] as const;
export type Field = (typeof FIELDS)[number];
export type Values = Partial<Record<Field, string>>;

const TARGETS: Record<BootDevice, string> = {
  pxe: 'Pxe',
  disk: 'Hdd',
  cdrom: 'Cd',
  bios: 'BiosSetup',
  uefihttp: 'UefiHttp',
  floppy: 'Floppy',
  usb: 'Usb',
};
export const BOOT_DEVICES = Object.keys(TARGETS) as BootDevice[];

export function bootModeOf(value: string | null | undefined): BootMode | undefined {
  if (value === 'UEFI') return 'uefi';
  return value === 'Legacy' ? 'bios' : undefined;
}

/** A system's boot override, each field of which lives on the system or on its settings object. */
export class BootOverride {
  private constructor(
    readonly system: System,
    private readonly settings: BootHolder | undefined,
  ) {}

  static async read(bmc: Connection, system: System): Promise<BootOverride> {
    return new BootOverride(
      system,
      await bmc.find(system.body['@Redfish.Settings']?.SettingsObject, bootHolder),
    );
  }

  homeOf(field: Field): BootHolder {
    return this.settings?.body.Boot?.[field] === undefined ? this.system : this.settings;
  }

  /** Null if the field is offered but not set; undefined if it is not offered. */
  valueOf(field: Field): string | null | undefined {
    return this.homeOf(field).body.Boot?.[field];
  }

  get state(): BootState {
    const target = this.valueOf(ENABLED) === 'Disabled' ? undefined : this.valueOf(TARGET);
    const offered = this.#allowed(TARGET)?.map(deviceOf);
    return {
      device: deviceOf(target),
      persistent: this.valueOf(ENABLED) === 'Continuous',
      mode: bootModeOf(this.valueOf(MODE) ?? this.system.body.Boot?.[MODE]),
      supported: BOOT_DEVICES.filter(
        (device) => this.system.body.Boot && (offered?.includes(device) ?? true),
      ),
      canPersist: this.#allows(ENABLED, 'Continuous'),
    };
  }

  /** The values that meet a request on this BMC. Throws if none can. */
  plan({ device, persistent, mode }: BootRequest, needs: VendorNeeds, cdTarget: string | undefined): Values {
    if (!this.system.body.Boot) throw new BmcError('unsupported', `${this.system.path} has no boot override`);
    const values: Values = {};
    if (device) {
      values[TARGET] = this.#offered(
        TARGET,
        device === 'cdrom' ? this.#cdTarget(needs, cdTarget) : TARGETS[device],
      );
      values[ENABLED] = persistent && this.#allows(ENABLED, 'Continuous') ? 'Continuous' : 'Once';
    }
    if (mode && this.valueOf(MODE) !== undefined) {
      values[MODE] = this.#offered(MODE, mode === 'uefi' ? 'UEFI' : 'Legacy');
    } else if (mode === 'bios') {
      // A BMC with no such field is taken to be UEFI-only.
      throw new BmcError(
        'unsupported',
        'The BMC has no boot mode setting, so it cannot select legacy BIOS boot',
      );
    }
    return values;
  }

  /** The given values, completed with the current ones. */
  completed(values: Values): Values {
    const all: Values = {};
    for (const field of FIELDS) {
      const unsetMode = field === MODE && this.valueOf(MODE) === null ? 'UEFI' : undefined;
      const value = values[field] ?? this.valueOf(field) ?? unsetMode;
      if (value) all[field] = value;
    }
    return all;
  }

  #cdTarget({ cdTarget, cdBootNeeds }: VendorNeeds, chosen: string | undefined): string {
    if (chosen) return chosen;
    if (cdBootNeeds) {
      throw new BmcError(
        'unsupported',
        `This BMC boots virtual media only through a vendor call that Statehouse does not make (${cdBootNeeds}). ` +
          'If the standard override is known to work on it, set redfish_cd_boot_target to Cd',
      );
    }
    const offered = this.#allowed(TARGET);
    return [cdTarget, 'Cd', 'UsbCd'].find((target) => target && offered?.includes(target)) ?? 'Cd';
  }

  #allowed(field: Field): string[] | undefined {
    const key = `${field}@Redfish.AllowableValues` as const;
    return this.homeOf(field).body.Boot?.[key] ?? this.system.body.Boot?.[key];
  }

  #allows(field: Field, value: string): boolean {
    return this.#allowed(field)?.includes(value) ?? true;
  }

  #offered(field: Field, value: string): string {
    const allowed = this.#allowed(field);
    const match = (allowed ?? [value]).find((name) => name.toLowerCase() === value.toLowerCase());
    if (match) return match;
    throw new BmcError(
      'unsupported',
      `The BMC does not offer ${value} as ${field}; it offers ${allowed?.join(', ')}`,
    );
  }
}

function deviceOf(target: string | null | undefined): BootDevice | undefined {
  return target === 'UsbCd' ? 'cdrom' : BOOT_DEVICES.find((device) => TARGETS[device] === target);
}
