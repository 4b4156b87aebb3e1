import { type Answer, failure, NO_CONTENT } from './answers.js';
import { type Document, type Documents, follow } from './documents.js';
import type { Quirk } from './quirks.js';
import type { Boot } from './types.js';

const TARGET = 'BootSourceOverrideTarget';
const ENABLED = 'BootSourceOverrideEnabled';
const MODE = 'BootSourceOverrideMode';

const DEVICES: Record<string, Boot['device']> = {
  None: 'disk',
  Hdd: 'disk',
  Cd: 'disk',
  UsbCd: 'disk',
  Pxe: 'pxe',
  BiosSetup: 'bios',
};

/** A system's boot override, and what it makes the server boot. */
export class Firmware {
  /** The document that holds the override: the settings object if it has one, or else the system. */
  readonly #home: Document;
  #selfTestRefusals = 0;
  #nextMode: string | undefined;

  constructor(
    system: Document,
    documents: Documents,
    private readonly quirks: Set<Quirk>,
  ) {
    const settings = follow(documents, system['@Redfish.Settings']?.SettingsObject);
    this.#home = settings?.Boot?.[TARGET] === undefined ? system : settings;
  }

  patch(document: Document, changes: Document): Answer {
    if (document !== this.#home) return failure(400, 'PropertyNotWritable', 'Boot cannot be changed here.');
    const refusal = this.#refusal(changes);
    if (refusal) return refusal;
    const { Boot } = this.#home;
    const defaults = this.quirks.has('boot-omitted-fields-reset')
      ? { [ENABLED]: 'Once', [MODE]: 'Legacy' }
      : {};
    const applied: Document = { ...defaults, ...changes };
    if (this.quirks.has('boot-mode-deferred') && applied[MODE]) {
      this.#nextMode = applied[MODE];
      delete applied[MODE];
    }
    Object.assign(Boot, applied);
    return NO_CONTENT;
  }

  boot(image: string | undefined): Boot {
    const override = this.#home.Boot ?? {};
    const target = override[ENABLED] === 'Disabled' ? 'None' : (override[TARGET] ?? 'None');
    if (override[ENABLED] === 'Once') Object.assign(override, { [ENABLED]: 'Disabled', [TARGET]: 'None' });
    if (this.#nextMode) override[MODE] = this.#nextMode;
    this.#nextMode = undefined;
    this.#selfTestRefusals = 2;

    const mode = override[MODE] === 'Legacy' ? 'bios' : 'uefi';
    const virtualCd = this.quirks.has('usb-cd') ? 'UsbCd' : 'Cd';
    if (target === virtualCd && image && !this.quirks.has('dell-oem-boot'))
      return { device: 'cdrom', image, mode };
    if (target === 'UefiHttp' && override.HttpBootUri)
      return { device: 'uefihttp', image: override.HttpBootUri, mode };
    return { device: DEVICES[target] ?? 'other', image: undefined, mode };
  }

  poweredOff(): void {
    this.#selfTestRefusals = 0;
  }

  #refusal(changes: Document): Answer | undefined {
    const { Boot } = this.#home;
    if (this.quirks.has('boot-locked-in-post') && this.#selfTestRefusals-- > 0) {
      return failure(400, 'UnableToModifyDuringSystemPOST', 'The server is in its self-test.');
    }
    const missing = [TARGET, ENABLED, MODE].find((field) => !(field in changes));
    if (missing && this.quirks.has('boot-needs-all-fields')) {
      return failure(400, 'PropertyMissing', `${missing} is required.`);
    }
    for (const [field, value] of Object.entries(changes)) {
      if (!Object.hasOwn(Boot, field)) return failure(400, 'PropertyUnknown', `${field} is not a property.`);
      if (field === 'HttpBootUri') continue;
      if (typeof value !== 'string' || Boot[`${field}@Redfish.AllowableValues`]?.includes(value) === false) {
        return failure(400, 'PropertyValueNotInList', `${value} is not accepted for ${field}.`);
      }
      if (Boot[field] === value && this.quirks.has('boot-unchanged-refused')) {
        return failure(400, 'PropertyValueConflict', `${field} is already ${value}.`);
      }
    }
    return undefined;
  }
}
