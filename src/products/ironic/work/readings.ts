import { isSecretKey } from '../api/sealing.js';
import { usesRedfish } from '../drivers/catalogue.js';
import type { Report } from '../node/report.js';
import { biosRecords } from '../node-records.js';
import { type Bmc, BmcError } from '../redfish/index.js';
import type { Work } from './context.js';

/** A setting such as PasswordStatus has a secret's name, and only a few known values. */
const NO_SECRET = ['Enumeration', 'Boolean', 'Integer'];

/** Reads the BIOS settings and the firmware versions. What the BMC will not show is named, and fails nothing. */
export async function readSettings(work: Work, bmc: Bmc): Promise<Pick<Report, 'firmware' | 'note'>> {
  const remarks: string[] = [];
  const remark = (error: unknown): undefined => {
    if (!(error instanceof BmcError) || error.kind === 'system') throw error;
    remarks.push(error.message);
    return undefined;
  };
  const { data } = work.hook;
  if (usesRedfish(data, 'bios')) await storeBios(work, bmc).catch(remark);
  const firmware = usesRedfish(data, 'firmware') ? await bmc.readFirmware().catch(remark) : undefined;
  return { firmware, note: joinNotes(...remarks) };
}

async function storeBios({ services, hook }: Work, bmc: Bmc): Promise<void> {
  const attributes = await bmc.readBios();
  const earlier = new Map(
    (await biosRecords.read(services, hook.id))?.settings.map((each) => [each.name, each]),
  );
  const now = new Date().toISOString();
  const settings = attributes.map((attribute) => {
    const { name, attribute_type: type = '' } = attribute;
    const value = isSecretKey(name) && !NO_SECRET.includes(type) ? null : attribute.value;
    const known = earlier.get(name);
    const updated_at = known && known.value !== value ? now : (known?.updated_at ?? null);
    return { ...attribute, value, created_at: known?.created_at ?? now, updated_at };
  });
  await hook.assertCurrent();
  if (settings.length > 0) await biosRecords.save(services, hook.id, { settings });
}

export const joinNotes = (...notes: (string | undefined)[]): string | undefined =>
  notes.filter(Boolean).join('; ') || undefined;
