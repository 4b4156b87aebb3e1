import { ensureBoot, readOverride } from './boot.js';
import { type BootMode, type BootRequest, type BootState, bootModeOf } from './boot-override.js';
import { type Connection, withConnection } from './connection.js';
import { type BiosAttribute, readBios } from './hardware/bios.js';
import { readVersions, type Versions } from './hardware/firmware.js';
import { type Forecast, foresee, type HardwareGoal, reachGoal } from './hardware/index.js';
import type { JobContext } from './hardware/job.js';
import { logicalDisksOf, readControllers } from './hardware/raid.js';
import { ensureHttpBootUri, homeOfHttpBootUri } from './http-boot.js';
import { identityOf, type ServerIdentity } from './identity.js';
import { type Inspection, inspect } from './inspect.js';
import { readInterfaces } from './interfaces.js';
import { ensureEjected } from './media-eject.js';
import { ensureInserted } from './media-insert.js';
import { type MediaDevice, maybeFull, noMediaSlot, readSlots } from './media-slots.js';
import { ensurePower, injectNmi, type PowerTarget, readReset, resetTypeFor, restart } from './power.js';
import { hideUrlSecrets } from './reply.js';
import { again, done, inOrder, type Progress, parseMemo, type StepResult } from './step.js';
import {
  type EventSubscription,
  listSubscriptions,
  subscribe,
  unsubscribe,
  type WantedSubscription,
} from './subscriptions.js';
import {
  ensureIndicator,
  ensureSecureBoot,
  type Indicator,
  indicatorOf,
  readSecureBoot,
} from './switches.js';
import { readSystem } from './system.js';
import type { BmcOptions } from './transport.js';
import { vendorNeeds } from './vendors.js';

export const HEALTH_STATES = ['OK', 'Warning', 'Critical'] as const;
export type Health = (typeof HEALTH_STATES)[number];

export interface MediaSlot {
  media_types: string[];
  inserted: boolean;
  /** Without its credentials and query. */
  image: string | null;
}

export interface SystemState {
  /** The system's path. Given as `redfish_system_id`, it saves two requests a step. */
  system: string;
  /** Undefined while it is changing, or when the BMC does not say. */
  power: 'on' | 'off' | undefined;
  bootMode: BootMode | undefined;
  indicator: Indicator | undefined;
  manufacturer: string | undefined;
  model: string | undefined;
  health: Health | undefined;
  identity: ServerIdentity;
}

export interface PowerOptions {
  /** Default: the node's `power_state_change_timeout` (60 s) or `soft_power_off_timeout` (600 s). */
  timeoutMs?: number;
  /** An override to put in force before powering on, for BMCs that keep one for a single boot. */
  boot?: BootRequest;
}

const POWER_STATES = new Map<unknown, 'on' | 'off'>([
  ['On', 'on'],
  ['Off', 'off'],
]);

/** Gives `use` a client, and closes any session afterwards. Throws `BmcError`, or what `beforeWrite` throws. */
export function withBmc<T>(options: BmcOptions, use: (bmc: Bmc) => Promise<T>): Promise<T> {
  return withConnection(options, (connection) => use(new Bmc(connection)));
}

/**
 * One server's BMC. A method that returns `StepResult` is a step: it reads first, writes at most once
 * and never sleeps. Call it with no memo, then with each memo it returns until it is done. Calling it
 * again with an old memo, after a crash or a transient error, is safe.
 */
export class Bmc {
  constructor(private readonly connection: Connection) {}

  async readState(): Promise<SystemState> {
    const system = await readSystem(this.connection);
    const { PowerState, Boot, Manufacturer, Model } = system.body;
    return {
      system: system.path,
      power: POWER_STATES.get(PowerState),
      bootMode: bootModeOf(Boot?.BootSourceOverrideMode),
      indicator: indicatorOf(system),
      manufacturer: Manufacturer,
      model: Model,
      health: HEALTH_STATES.find((state) => state === system.body.Status?.Health),
      identity: identityOf(system),
    };
  }

  async readBoot(): Promise<BootState> {
    return (await readOverride(this.connection)).state;
  }

  /** Undefined if the BMC does not offer it. */
  async readSecureBoot(): Promise<boolean | undefined> {
    return readSecureBoot(this.connection, await readSystem(this.connection));
  }

  async readMacs(): Promise<string[]> {
    const interfaces = await readInterfaces(this.connection, await readSystem(this.connection));
    return interfaces.map(({ mac_address }) => mac_address);
  }

  inspect(): Promise<Inspection> {
    return inspect(this.connection);
  }

  async readMedia(): Promise<MediaSlot[]> {
    const slots = await readSlots(this.connection, await readSystem(this.connection), 'any');
    return slots.map((slot) => ({
      media_types: slot.body.MediaTypes ?? [],
      inserted: slot.body.Inserted ?? maybeFull(slot),
      image: slot.body.Image === undefined ? null : hideUrlSecrets(slot.body.Image),
    }));
  }

  readBios(): Promise<BiosAttribute[]> {
    return readBios(this.connection);
  }

  readFirmware(): Promise<Versions> {
    return readVersions(this.connection);
  }

  async readLogicalDisks(): Promise<object[]> {
    return logicalDisksOf(await readControllers(this.connection));
  }

  foresee(goals: readonly HardwareGoal[], mayBeOff = false): Promise<Forecast[]> {
    return foresee(this.connection, goals, mayBeOff);
  }

  /** Changes BIOS settings, volumes or firmware, and may restart the server for that. */
  reachGoal(goal: HardwareGoal, context: JobContext, memo?: unknown): Promise<StepResult> {
    return this.#step(memo, (state) => reachGoal(this.connection, goal, context, state));
  }

  listSubscriptions(): Promise<EventSubscription[]> {
    return listSubscriptions(this.connection);
  }

  subscribe(wanted: WantedSubscription): Promise<EventSubscription> {
    return subscribe(this.connection, wanted);
  }

  unsubscribe(subscription: EventSubscription): Promise<void> {
    return unsubscribe(this.connection, subscription['@odata.id']);
  }

  /** Throws what booting an ISO would fail with, before anything is powered off. Only reads. */
  async assertCanBootMedia(
    mode?: BootMode,
    device: 'cdrom' | 'uefihttp' = 'cdrom',
    staysOn = false,
  ): Promise<void> {
    const bmc = this.connection;
    const override = await readOverride(bmc);
    const reset = await readReset(bmc, override.system);
    resetTypeFor(reset, 'on');
    resetTypeFor(reset, staysOn ? 'restart' : 'off');
    if (device === 'uefihttp') homeOfHttpBootUri(override);
    else if ((await readSlots(bmc, override.system)).length === 0) throw noMediaSlot();
    const needs = await vendorNeeds(bmc, override.system);
    override.plan({ device, mode }, needs, bmc.info.redfish_cd_boot_target);
  }

  /** Done only when the BMC reports exactly On or Off. "soft off" never falls back to force. */
  ensurePower(
    target: PowerTarget,
    memo?: unknown,
    { boot, timeoutMs }: PowerOptions = {},
  ): Promise<StepResult> {
    const bmc = this.connection;
    const power = (state: Progress): Promise<StepResult> => ensurePower(bmc, target, state, timeoutMs);
    if (target !== 'on' || !boot) return this.#step(memo, power);
    const bootIfOff = async (state: Progress): Promise<StepResult> =>
      (await readSystem(bmc)).body.PowerState === 'On' ? done() : ensureBoot(bmc, boot, state);
    return this.#step(memo, (state) => inOrder(state, [bootIfOff, power]));
  }

  /** Powers on a server that is off. A crash can repeat it. */
  restart(kind: 'restart' | 'soft restart', memo?: unknown): Promise<StepResult> {
    return this.#step(memo, (state) => restart(this.connection, kind, state));
  }

  /** A crash can repeat it, since an interrupt cannot be read back. */
  injectNmi(): Promise<StepResult> {
    return injectNmi(this.connection);
  }

  /** Sets the boot device, the boot mode or both. A BMC that cannot persist a device gets it for one boot. */
  ensureBoot(request: BootRequest, memo?: unknown): Promise<StepResult> {
    return this.#step(memo, (state) => ensureBoot(this.connection, request, state));
  }

  ensureMediaEjected(memo?: unknown, device: MediaDevice = 'cdrom'): Promise<StepResult> {
    return this.#step(memo, (state) => ensureEjected(this.connection, state, device));
  }

  /** Ejects whatever is there first, so use it only while the server is not reading from the slot. */
  ensureMediaInserted(image: string, memo?: unknown, device: MediaDevice = 'cdrom'): Promise<StepResult> {
    return this.#step(memo, (state) => ensureInserted(this.connection, image.trim(), state, device));
  }

  /** What the firmware fetches at a UEFI HTTP boot. Null clears it. */
  ensureHttpBootUri(uri: string | null): Promise<StepResult> {
    return ensureHttpBootUri(this.connection, uri);
  }

  ensureSecureBoot(enabled: boolean): Promise<StepResult> {
    return ensureSecureBoot(this.connection, enabled);
  }

  ensureIndicator(state: Indicator): Promise<StepResult> {
    return ensureIndicator(this.connection, state);
  }

  async #step(memo: unknown, run: (state: Progress) => Promise<StepResult>): Promise<StepResult> {
    const state = parseMemo(memo);
    this.connection.systemPath ??= state.system;
    const result = await run(state);
    if (result.done) return result;
    return again(result.afterMs, { ...result.memo, system: this.connection.systemPath }, result.note);
  }
}
