import { readOverride } from './boot.js';
import { type BootOverride, TARGET } from './boot-override.js';
import type { Connection } from './connection.js';
import { BmcError } from './errors.js';
import type { BootHolder } from './resources.js';
import { done, type StepResult } from './step.js';

/** Throws if the BMC has no such setting. */
export function homeOfHttpBootUri(override: BootOverride): BootHolder {
  const home = [override.homeOf(TARGET), override.system].find(
    ({ body }) => body.Boot?.HttpBootUri !== undefined,
  );
  if (home) return home;
  throw new BmcError(
    'unsupported',
    'The BMC has no HttpBootUri, so it cannot boot by HTTP; use the boot_interface redfish-virtual-media',
  );
}

export async function ensureHttpBootUri(bmc: Connection, uri: string | null): Promise<StepResult> {
  const home = homeOfHttpBootUri(await readOverride(bmc));
  if ((home.body.Boot?.HttpBootUri || null) === uri) return done();
  const reply = await bmc.patch(home, { Boot: { HttpBootUri: uri } });
  if (!reply.ok) throw reply.toError('to set the HTTP boot URI');
  return done();
}
