import { z } from 'zod';
import { BOOT_DEVICES, MEDIA_DEVICES } from '../redfish/index.js';

const namedStep = z.object({
  interface: z.string().min(1).max(100),
  step: z.string().min(1).max(255),
  args: z.record(z.string(), z.unknown()).optional(),
  priority: z.coerce.number().int().min(0).optional(),
});
const MAX_STEPS = 100;
const steps = z.array(namedStep).max(MAX_STEPS).nullish();

/** What may come with a provision verb. Each verb reads its own options. */
export const verbOptions = z.object({
  configdrive: z.union([z.string(), z.record(z.string(), z.unknown())]).nullish(),
  /** Laid over `instance_info`, so that a refused deploy changes nothing. Null removes a key. */
  image: z
    .partialRecord(z.enum(['boot_iso', 'image_source', 'image_checksum']), z.string().max(4096).nullable())
    .nullish(),
  deploy_steps: steps,
  clean_steps: steps,
  service_steps: steps,
  rescue_password: z.string().min(1).nullish(),
  disable_ramdisk: z.boolean().nullish(),
});
export type VerbOptions = z.output<typeof verbOptions>;

export const VERB_SECRETS = ['configdrive', 'rescue_password'] as const;

/** The body of Ironic's `PUT …/states/provision`. */
export const provisionPayload = verbOptions.extend({ target: z.string() });

export const POWER_TARGETS = [
  'power on',
  'power off',
  'rebooting',
  'soft power off',
  'soft rebooting',
] as const;

export const powerPayload = z.object({
  target: z.enum(POWER_TARGETS),
  /** Seconds. */
  timeout: z.number().positive().max(86_400).nullish(),
});

export const bootDevicePayload = z.object({
  boot_device: z.enum(BOOT_DEVICES),
  persistent: z.boolean().default(false),
});

export const bootModePayload = z.object({ target: z.enum(['uefi', 'bios']) });

export const secureBootPayload = z.object({ target: z.boolean() });

export const indicatorPayload = z.object({ state: z.enum(['on', 'off', 'blinking']) });

export const attachImagePayload = z.object({
  device_type: z.enum(MEDIA_DEVICES),
  image_url: z.string().min(1).max(4096),
});

export const detachImagesPayload = z.object({
  device_types: z
    .array(z.enum(MEDIA_DEVICES))
    .min(1)
    .max(3)
    .default([...MEDIA_DEVICES]),
});

export const maintenancePayload = z.object({
  maintenance: z.boolean(),
  reason: z.string().max(4096).nullish(),
});
