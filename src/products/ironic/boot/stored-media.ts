import { z } from 'zod';

export const PARTS = ['kernel', 'ramdisk', 'bootloader', 'isolinux_bin', 'ldlinux_c32'] as const;
export type Part = (typeof PARTS)[number];

const storedFile = z.object({ name: z.string(), size: z.number() });
export type StoredFile = z.output<typeof storedFile>;

/** All that one operation's ISO is made from. It never changes, since a BMC reads the ISO piece by piece. */
export const bootMedia = z.object({
  /** These four are sealed. `key` is the part of `url` that nobody can guess. */
  url: z.string(),
  key: z.string(),
  token: z.string(),
  kernelArguments: z.string(),
  tokenHash: z.string(),
  networkData: z.string().optional(),
  files: z.partialRecord(z.enum(PARTS), storedFile),
});
export type BootMedia = z.output<typeof bootMedia>;
export type MediaContents = Pick<BootMedia, 'kernelArguments' | 'networkData' | 'files'>;
