import { type Extent, SECTOR } from './records.js';

// El Torito: how firmware finds what to boot on an ISO.

export interface BootImages {
  readonly bios?: Extent;
  readonly uefi?: Extent;
}

const PLATFORMS = { bios: 0, uefi: 0xef } as const;
const ENTRY_BYTES = 32;
/** The catalog counts in sectors of this size. */
const VIRTUAL_SECTOR = 512;
const INFO_TABLE = { start: 8, end: 64 };

export function bootRecord(catalogSector: number): Buffer {
  const descriptor = Buffer.alloc(SECTOR);
  descriptor.write('\x00CD001\x01EL TORITO SPECIFICATION', 'latin1');
  descriptor.writeUInt32LE(catalogSector, 71);
  return descriptor;
}

export function bootCatalog(images: BootImages): Buffer {
  const entries = (['bios', 'uefi'] as const).flatMap((mode) => {
    const image = images[mode];
    return image ? [{ platform: PLATFORMS[mode], entry: bootEntry(image, mode) }] : [];
  });
  return Buffer.concat(
    entries.flatMap(({ platform, entry }, index) => [
      index === 0 ? validationEntry(platform) : lastSectionHeader(platform),
      entry,
    ]),
  );
}

function validationEntry(platform: number): Buffer {
  const entry = Buffer.alloc(ENTRY_BYTES);
  entry.set([1, platform]);
  entry.set([0x55, 0xaa], 30);
  // Its 16-bit words have to add up to zero.
  entry.writeUInt16LE(-(entry.readUInt16LE(0) + entry.readUInt16LE(30)) & 0xffff, 28);
  return entry;
}

function lastSectionHeader(platform: number): Buffer {
  const header = Buffer.alloc(ENTRY_BYTES);
  header.set([0x91, platform, 1]);
  return header;
}

function bootEntry({ sector, size }: Extent, mode: keyof BootImages): Buffer {
  const entry = Buffer.alloc(ENTRY_BYTES);
  entry[0] = 0x88;
  // A BIOS loads one sector of isolinux, which reads the rest. To UEFI, a count of 0 means up to the end of the ISO.
  const count = Math.ceil((mode === 'bios' ? SECTOR : size) / VIRTUAL_SECTOR);
  entry.writeUInt16LE(count > 0xffff ? 0 : count, 6);
  entry.writeUInt32LE(sector, 8);
  return entry;
}

/** A copy of isolinux.bin that says where it lies on the ISO, which is how it finds the rest of itself. */
export function withInfoTable(loader: Buffer, sector: number, primaryDescriptor: number): Buffer {
  const copy = Buffer.alloc(4 * Math.ceil(loader.length / 4));
  loader.copy(copy);
  let checksum = 0;
  for (let at = INFO_TABLE.end; at < copy.length; at += 4)
    checksum = (checksum + copy.readUInt32LE(at)) >>> 0;
  copy.fill(0, INFO_TABLE.start, INFO_TABLE.end);
  for (const [index, value] of [primaryDescriptor, sector, loader.length, checksum].entries())
    copy.writeUInt32LE(value, INFO_TABLE.start + 4 * index);
  return copy.subarray(0, loader.length);
}
