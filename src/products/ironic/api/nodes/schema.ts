import { z } from 'zod';
import { INTERFACE_KINDS, type Interfaces } from '../../drivers/catalogue.js';
import {
  dictionary,
  flag,
  type Json,
  name,
  object,
  orDefault,
  orNull,
  text,
  trait,
  uuid,
} from '../values.js';

export const MAX_TRAITS = 50;

/** The fields whose secrets are sealed. */
export const SEALED_FIELDS = ['driver_info', 'instance_info'] as const;

export const INTERFACE_FIELDS = INTERFACE_KINDS.map((kind) => `${kind}_interface` as const);

const RESERVED_NAMES = ['detail', 'maintenance', 'management', 'states', 'validate', 'vendor_passthru'];

const label = orNull(text.max(255));
const reason = orNull(text.max(4096));

const interfaces = Object.fromEntries(INTERFACE_FIELDS.map((field) => [field, label])) as Record<
  keyof Interfaces,
  typeof label
>;

const networkData = z
  .strictObject({ links: z.array(object), networks: z.array(object), services: z.array(object) })
  .partial()
  .refine(
    (data) => Object.keys(data).length === 0 || (data.links && data.networks),
    'needs links and networks',
  );

const editable = z.strictObject({
  ...interfaces,
  name: orNull(
    name.refine((value) => !RESERVED_NAMES.includes(value), 'is reserved, since it names a route'),
  ),
  description: reason,
  driver: text,
  driver_info: dictionary,
  instance_info: dictionary,
  instance_uuid: orNull(uuid),
  chassis_uuid: orNull(uuid),
  properties: dictionary,
  extra: dictionary,
  network_data: orDefault(networkData, {}) as z.ZodType<Json>,
  owner: label,
  lessee: label,
  shard: label,
  instance_name: label,
  /** A name becomes a UUID before it is stored. */
  parent_node: orNull(text.trim().min(1).max(255)),
  disable_power_off: orDefault(flag, false),
  conductor_group: orDefault(
    text
      .max(255)
      .regex(/^[\w.-]*$/, 'must be letters, digits and . _ -')
      .toLowerCase(),
    '',
  ),
  resource_class: orNull(text.max(80)),
  automated_clean: orNull(flag),
  maintenance: orDefault(flag, false),
  retired: orDefault(flag, false),
  retired_reason: reason,
});

/** What a patch can reach. */
export const patchedNode = editable.extend({ protected: orDefault(flag, false), protected_reason: reason });
export type PatchedNode = z.output<typeof patchedNode>;
export const PATCHABLE = Object.keys(patchedNode.shape) as (keyof PatchedNode)[];

export const bootMode = z.enum(['uefi', 'bios'], 'must be uefi or bios');

export const newNode = editable.extend({
  uuid: orNull(uuid),
  boot_mode: orNull(bootMode),
  secure_boot: orNull(flag),
  console_enabled: orDefault(flag, false),
});

export const traitList = z.array(trait, 'must be a list of traits');

/** Nova's name for the instance, which `instance_name` follows. */
export function displayNameOf({ instance_info }: { readonly instance_info: Json }): string | null {
  return label.safeParse(instance_info.display_name).data ?? null;
}
