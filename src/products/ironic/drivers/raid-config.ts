import { z } from 'zod';
import { object, text, wholeNumber } from '../api/values.js';

const logicalDisk = z
  .strictObject({
    raid_level: z.preprocess(
      (level) => (typeof level === 'number' ? String(level) : level),
      z.enum(['JBOD', '0', '1', '2', '5', '6', '1+0', '5+0', '6+0']),
    ),
    // Gophercloud sends null for MAX.
    size_gb: z.preprocess(
      (size) => (size === null || /^\s*max\s*$/i.test(typeof size === 'string' ? size : '') ? 'MAX' : size),
      z.union([z.literal('MAX'), wholeNumber(0)], 'must be a whole number, or MAX'),
    ),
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
    .max(64)
    .refine(
      (disks) => disks.filter((disk) => disk.is_root_volume).length <= 1,
      'may hold only one root volume',
    )
    .optional(),
});
