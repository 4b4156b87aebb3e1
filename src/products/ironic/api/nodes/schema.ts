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
  wholeNumber,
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

const logicalDisk = z
  .strictObject({
    raid_level: z.enum(['JBOD', '0', '1', '2', '5', '6', '1+0', '5+0', '6+0']),
    size_gb: z.union([z.literal('MAX'), wholeNumber(0)], 'must be a whole number, or MAX'),
    volume_name: text.optional(),
    is_root_volume: z.boolean().optional(),
    share_physical_disks: z.boolean().optional(),
    disk_type: z.enum(['hdd', 'ssd']).optional(),
    interface_type: z.enum(['sata', 'scsi', 'sas']).optional(),
    number_of_physical_disks: wholeNumber(1).optional(),
    controller: text.optional(),
    physical_disks: z.union([z.array(text), z.array(object).min(2)]).optional(),
  })
  .refine(
    (disk) => !disk.physical_disks || disk.controller,
    'needs a controller, since it names physical_disks',
  );

export const LOGICAL_DISK_PROPERTIES: Record<keyof z.output<typeof logicalDisk>, string> = {
  raid_level: 'JBOD, 0, 1, 2, 5, 6, 1+0, 5+0 or 6+0. Required.',
  size_gb: 'The size in GiB, or MAX for all that is left. Required.',
  volume_name: 'A name for the volume. Optional.',
  is_root_volume: 'True on the one volume that holds the operating system. Optional.',
  share_physical_disks: 'True lets other volumes use the same disks. Optional.',
  disk_type: 'hdd or ssd. Optional.',
  interface_type: 'sata, scsi or sas. Optional.',
  number_of_physical_disks: 'How many disks to use. Optional.',
  controller: 'The controller to use, or "software". Optional.',
  physical_disks: 'The disks to use, by name or by hints. Optional; needs a controller.',
};

/** An empty one clears the target. */
export const raidConfig = z.strictObject({
  logical_disks: z
    .array(logicalDisk)
    .min(1)
    .refine(
      (disks) => disks.filter((disk) => disk.is_root_volume).length <= 1,
      'may hold only one root volume',
    )
    .optional(),
});
