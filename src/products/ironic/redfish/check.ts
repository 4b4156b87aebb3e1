import { BootOverride } from './boot-override.js';
import { type Connection, withConnection } from './connection.js';
import { BmcError, type BmcErrorKind } from './errors.js';
import { type Inspection, inspect } from './inspect.js';
import { imageUrlWarning } from './media-insert.js';
import { maybeFull, noMediaSlot, readSlots } from './media-slots.js';
import { readReset, resetTypeFor } from './power.js';
import { lastSegment, type System } from './resources.js';
import { readSecureBoot } from './switches.js';
import { readManagers, readSystem } from './system.js';
import type { BmcOptions } from './transport.js';
import { vendorNeeds } from './vendors.js';

export interface Finding {
  name: string;
  /** Only `failed` stops a deploy. */
  status: 'ok' | 'warning' | 'failed';
  detail: string;
  cause?: BmcErrorKind;
}

export interface BmcReport {
  /** `unknown` when the BMC could not be reached, trusted or logged in to. */
  deploy: 'ready' | 'blocked' | 'unknown';
  /** The value for `redfish_system_id`. */
  system: string | null;
  findings: Finding[];
  hardware: Inspection | null;
}

type Verdict = Pick<Finding, 'status' | 'detail'>;

const ok = (detail: string, warning?: string | false): Verdict =>
  warning ? { status: 'warning', detail: `${detail}; ${warning}` } : { status: 'ok', detail };

const DEFINITE: (BmcErrorKind | undefined)[] = ['system', 'no-media-slot', 'unsupported'];

/** Reports what a BMC offers and whether a virtual-media deploy would work. It changes nothing on the server. */
export function checkBmc(options: BmcOptions, image?: string): Promise<BmcReport> {
  return withConnection(options, async (bmc) => {
    const findings: Finding[] = [];
    const examine = async (
      name: string,
      look: () => Promise<Verdict>,
      onError: Finding['status'] = 'failed',
    ): Promise<void> => {
      try {
        findings.push({ name, ...(await look()) });
      } catch (error) {
        if (!(error instanceof BmcError) || error.kind === 'settings') throw error;
        findings.push({ name, status: onError, detail: error.message, cause: error.kind });
      }
    };

    const found: { system?: System; hardware?: Inspection } = {};
    await examine('connection', async () => {
      found.system = await readSystem(bmc);
      return connection(bmc);
    });
    const { system } = found;
    if (system) {
      await examine('system', () => identity(bmc, system), 'warning');
      await examine('power', () => power(bmc, system));
      await examine('virtual media', () => media(bmc, system));
      await examine('boot override', () => boot(bmc, system));
      await examine('secure boot', () => secureBoot(bmc, system), 'warning');
      const inspection = async (): Promise<Verdict> => {
        found.hardware = await inspect(bmc);
        return hardware(found.hardware);
      };
      await examine('hardware', inspection, 'warning');
    }
    if (image) await examine('image URL', async () => ok('not fetched', imageUrlWarning(image)));
    return {
      deploy: outlook(findings),
      system: system?.path ?? null,
      findings,
      hardware: found.hardware ?? null,
    };
  });
}

function outlook(findings: Finding[]): BmcReport['deploy'] {
  const failed = findings.filter(({ status }) => status === 'failed');
  if (failed.length === 0) return 'ready';
  return failed.some(({ cause }) => DEFINITE.includes(cause)) ? 'blocked' : 'unknown';
}

async function connection(bmc: Connection): Promise<Verdict> {
  const { origin } = bmc.info.redfish_address;
  const login = { basic: 'Basic login', session: 'session login', none: 'no login' }[bmc.login.method];
  const detail = `${origin}, Redfish ${(await bmc.root()).RedfishVersion ?? 'of unknown version'}, ${login}`;
  if (origin.startsWith('http:')) return ok(detail, 'plain HTTP is not encrypted');
  return ok(detail, bmc.info.redfish_verify_ca === false && 'the certificate was not verified');
}

async function identity(bmc: Connection, system: System): Promise<Verdict> {
  const [manager] = await readManagers(bmc, system);
  const { rules } = await vendorNeeds(bmc, system);
  const words = (...parts: (string | undefined)[]): string => parts.filter(Boolean).join(' ');
  const parts = [
    words(system.body.Manufacturer, system.body.Model, `at ${system.path}`),
    manager && words('BMC', manager.body.Model, manager.body.FirmwareVersion),
    rules.length > 0 && `vendor rules: ${rules.join(', ')}`,
  ];
  return ok(parts.filter(Boolean).join('; '));
}

async function power(bmc: Connection, system: System): Promise<Verdict> {
  const reset = await readReset(bmc, system);
  resetTypeFor(reset, 'on');
  resetTypeFor(reset, 'off');
  const state = system.body.PowerState;
  if (!state)
    throw new BmcError('unsupported', 'The BMC reports no power state, so no change can be confirmed');
  if (!reset.types) return ok(state, 'reset types are not listed, so the standard ones will be tried');
  const noSoftOff = !reset.types.includes('GracefulShutdown') && 'no soft power-off';
  return ok(`${state}; offers ${reset.types.join(', ')}`, noSoftOff);
}

async function media(bmc: Connection, system: System): Promise<Verdict> {
  const slots = await readSlots(bmc, system);
  if (slots.length === 0) throw noMediaSlot();
  const ids = (some: typeof slots): string => some.map(({ path }) => lastSegment(path)).join(', ');
  const full = slots.filter(maybeFull);
  return ok(`CD slots: ${ids(slots)}`, full.length > 0 && `a deploy would eject what is in ${ids(full)}`);
}

async function boot(bmc: Connection, system: System): Promise<Verdict> {
  const override = await BootOverride.read(bmc, system);
  const plan = override.plan(
    { device: 'cdrom' },
    await vendorNeeds(bmc, system),
    bmc.info.redfish_cd_boot_target,
  );
  const { supported, mode, canPersist } = override.state;
  const detail = `${supported.join(', ')}; media boots as ${plan.BootSourceOverrideTarget}; mode ${mode ?? 'not reported'}`;
  return ok(detail, !canPersist && 'an override lasts for one boot only');
}

async function secureBoot(bmc: Connection, system: System): Promise<Verdict> {
  const enabled = await readSecureBoot(bmc, system);
  if (enabled === undefined) return ok('not offered');
  return ok(enabled ? 'on' : 'off');
}

function hardware({ properties, inventory, macs }: Inspection): Verdict {
  const { cpus, cpu_arch = 'unknown architecture', memory_mb } = properties;
  const memory = memory_mb ? `${Math.round(memory_mb / 1024)} GiB` : 'unknown';
  const detail = `CPU threads: ${cpus ?? 'unknown'} (${cpu_arch}); memory: ${memory}; disks: ${inventory.disks.length}; NICs: ${macs.length}`;
  return ok(detail, macs.length === 0 && 'ports must be added by hand');
}
