// The structures of ECMA-119 and Joliet, byte by byte.

export const SECTOR = 2048;

export interface Extent {
  readonly sector: number;
  readonly size: number;
}

export interface Volume {
  readonly isJoliet: boolean;
  readonly label: string;
  readonly publisher: string;
  readonly sectors: number;
  /** The little-endian table. The big-endian one is in the next sector. */
  readonly pathTable: Extent;
  readonly root: Extent;
}

/** 2000-01-01, so that the same contents give the same bytes. */
const RECORDED_AT = [100, 1, 1, 0, 0, 0, 0];

export const ITSELF = Buffer.of(0);
export const PARENT = Buffer.of(1);
export const LAST_DESCRIPTOR = Buffer.from('\xffCD001\x01', 'latin1');

function encode(isJoliet: boolean, text: string): Buffer {
  return isJoliet ? Buffer.from(text, 'utf16le').swap16() : Buffer.from(text, 'latin1');
}

export function identifier(isJoliet: boolean, name: string, isFolder: boolean): Buffer {
  if (isJoliet) return encode(true, name);
  const plain = name.toUpperCase().replace(isFolder ? /\W/g : /[^\w.]/g, '_');
  return encode(false, `${plain}${isFolder ? '' : plain.includes('.') ? ';1' : '.;1'}`);
}

function writeBothWays(into: Buffer, offset: number, bytes: 2 | 4, value: number): void {
  into.writeUIntLE(value, offset, bytes);
  into.writeUIntBE(value, offset + bytes, bytes);
}

export function directoryRecord(name: Buffer, { sector, size }: Extent, isFolder: boolean): Buffer {
  const entry = Buffer.alloc(2 * Math.ceil((33 + name.length) / 2));
  entry[0] = entry.length;
  writeBothWays(entry, 2, 4, sector);
  writeBothWays(entry, 10, 4, size);
  entry.set(RECORDED_AT, 18);
  entry[25] = isFolder ? 2 : 0;
  writeBothWays(entry, 28, 2, 1);
  entry[32] = name.length;
  name.copy(entry, 33);
  return entry;
}

/** `parent` is the parent's place in the table, from 1. */
export function pathRecord(name: Buffer, sector: number, parent: number, order: 'LE' | 'BE'): Buffer {
  const entry = Buffer.alloc(8 + 2 * Math.ceil(name.length / 2));
  entry[0] = name.length;
  entry[`writeUInt32${order}`](sector, 2);
  entry[`writeUInt16${order}`](parent, 6);
  name.copy(entry, 8);
  return entry;
}

export function volumeDescriptor({ isJoliet, label, publisher, sectors, pathTable, root }: Volume): Buffer {
  const descriptor = Buffer.alloc(SECTOR);
  const space = encode(isJoliet, ' ');
  descriptor.write(`${isJoliet ? '\x02' : '\x01'}CD001\x01`, 'latin1');
  descriptor.fill(space, 8, 72).fill(space, 190, 812);
  encode(isJoliet, label).copy(descriptor, 40);
  writeBothWays(descriptor, 80, 4, sectors);
  if (isJoliet) descriptor.write('%/E', 88, 'latin1');
  writeBothWays(descriptor, 120, 2, 1);
  writeBothWays(descriptor, 124, 2, 1);
  writeBothWays(descriptor, 128, 2, SECTOR);
  writeBothWays(descriptor, 132, 4, pathTable.size);
  descriptor.writeUInt32LE(pathTable.sector, 140);
  descriptor.writeUInt32BE(pathTable.sector + 1, 148);
  directoryRecord(ITSELF, root, true).copy(descriptor, 156);
  encode(isJoliet, publisher).copy(descriptor, 318);
  for (const date of [813, 830, 847, 864]) descriptor.fill('0', date, date + 16);
  descriptor[881] = 1;
  return descriptor;
}
