import type { Connection } from './connection.js';
import type { System } from './resources.js';
import { readManagers } from './system.js';

/** What a BMC needs but does not advertise. Everything else is decided from its own documents. */
export interface VendorNeeds {
  /** Send the override's target, persistence and mode together, changed or not. */
  fullBootPatch?: boolean;
  /** A new boot mode reads back only after the next boot. */
  bootModeIsDeferred?: boolean;
  /** The override target that boots virtual media, where it is offered. */
  cdTarget?: string;
  /** Only slots with these ids take an image from the network. */
  slotIds?: RegExp;
  /** Booting virtual media takes this vendor call, which is not made. */
  cdBootNeeds?: string;
}

interface VendorRule {
  name: string;
  /** Matched against the system's manufacturer and the service root's vendor. */
  vendor: RegExp;
  exceptModel?: RegExp;
  /** Matched against "<manager model> / <firmware version>". */
  manager?: RegExp;
  exceptManager?: RegExp;
  needs: VendorNeeds;
}

const VENDOR_RULES: VendorRule[] = [
  {
    name: 'whole boot override in one request',
    vendor: /super ?micro|\bami\b|american megatrends|asrock/i,
    needs: { fullBootPatch: true },
  },
  {
    name: 'virtual media boots as UsbCd',
    vendor: /super ?micro/i,
    exceptModel: /ARS-111GL-NHR/i,
    needs: { cdTarget: 'UsbCd' },
  },
  { name: 'only EXT slots take images', vendor: /lenovo/i, needs: { slotIds: /^EXT/i } },
  { name: 'boot mode changes at the next boot', vendor: /\bdell\b/i, needs: { bootModeIsDeferred: true } },
  {
    name: 'virtual media boots only through an OEM call',
    vendor: /\bdell\b/i,
    // iDRAC9 is generations 14 to 16.
    exceptManager: /^1[456]G.* \/ 0?[67]\./,
    needs: { cdBootNeeds: "Dell's ImportSystemConfiguration, on any iDRAC but iDRAC9 6.x and 7.x" },
  },
  {
    name: 'only slot 1 takes images',
    vendor: /\bdell\b/i,
    manager: /^(1[7-9]|2\d)G/,
    needs: { slotIds: /^1$/ },
  },
];

export async function vendorNeeds(
  bmc: Connection,
  system: System,
): Promise<VendorNeeds & { rules: string[] }> {
  const { Manufacturer = '', Model = '' } = system.body;
  const vendor = `${Manufacturer} ${(await bmc.root()).Vendor ?? ''}`;
  const likely = VENDOR_RULES.filter((rule) => rule.vendor.test(vendor) && !rule.exceptModel?.test(Model));

  const needsManager = likely.some((rule) => rule.manager ?? rule.exceptManager);
  const managers = needsManager ? await readManagers(bmc, system) : [];
  const anyManagerIs = (pattern: RegExp): boolean =>
    managers.some(({ body }) => pattern.test(`${body.Model} / ${body.FirmwareVersion}`));
  const rules = likely.filter(
    ({ manager, exceptManager }) =>
      (!manager || anyManagerIs(manager)) && !(exceptManager && anyManagerIs(exceptManager)),
  );
  return Object.assign({ rules: rules.map(({ name }) => name) }, ...rules.map(({ needs }) => needs));
}
