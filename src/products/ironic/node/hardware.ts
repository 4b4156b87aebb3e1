import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import type { FirmwareComponent, NodeFields, NodeStep } from './data.js';

// What a node records of its server's firmware and volumes.

const logicalDisks = z
  .array(
    z.object({
      controller: z.unknown().optional(),
      is_root_volume: z.unknown().optional(),
      root_device_hint: z.unknown().optional(),
    }),
  )
  .catch([]);

export function hasSoftwareRaid({ raid_config }: NodeFields): boolean {
  return logicalDisks.parse(raid_config.logical_disks).some(({ controller }) => controller === 'software');
}

const rootHintOf = (config: Record<string, unknown>): unknown =>
  logicalDisks.parse(config.logical_disks).find((disk) => disk.is_root_volume)?.root_device_hint;

/** A hint for the root device comes and goes with its volume. One that the operator has set stays. */
export function recordRaid(step: NodeStep, config: Record<string, unknown>): void {
  const { root_device: own, ...others } = step.data.properties;
  const root_device =
    own === undefined || isDeepStrictEqual(own, rootHintOf(step.data.raid_config)) ? rootHintOf(config) : own;
  const isEmpty = logicalDisks.parse(config.logical_disks).length === 0;
  step.update({
    raid_config: isEmpty ? {} : { ...config, last_updated: new Date(step.now).toISOString() },
    properties: root_device === undefined ? others : { ...others, root_device },
  });
}

/** A component that the BMC does not list stays, since some list adapters only while the server is on. */
export function recordFirmware(
  step: NodeStep,
  versions: Readonly<Record<string, string>>,
  flashed?: { readonly component: string; readonly from: string | undefined },
): void {
  const now = new Date(step.now).toISOString();
  const all = new Map(step.data.firmware?.map((each) => [each.component, each]));
  for (const [component, version] of Object.entries(versions)) {
    const known: FirmwareComponent = all.get(component) ?? {
      component,
      initial_version: version,
      current_version: version,
      last_version_flashed: null,
      created_at: now,
      updated_at: null,
    };
    const changed = known.current_version !== version && {
      current_version: version,
      updated_at: now,
      flashedFrom: undefined,
    };
    const written = flashed?.component === component && {
      last_version_flashed: version,
      updated_at: now,
      flashedFrom: flashed.from,
    };
    all.set(component, { ...known, ...changed, ...written });
  }
  step.update({ firmware: [...all.values()] });
}
