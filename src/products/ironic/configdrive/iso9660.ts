// Just enough of ECMA-119 and Joliet for a configdrive: a few files at the end of one chain of folders.

export interface IsoFile {
  readonly name: string;
  readonly bytes: Buffer;
}

interface Extent {
  readonly sector: number;
  readonly size: number;
}

/** An image has two trees over the same files. Joliet's keeps the names as they are. */
interface Tree {
  readonly isJoliet: boolean;
  /** Its two path tables start here, and one sector for each folder follows. */
  readonly start: number;
}

const SECTOR = 2048;
const FIRST_DESCRIPTOR = 16;
const PATH_TABLES = 2;
/** 2000-01-01, so that the same contents give the same bytes. */
const RECORDED_AT = [100, 1, 1, 0, 0, 0, 0];

export function buildIso(label: string, folders: readonly string[], files: readonly IsoFile[]): Buffer {
  const treeSectors = PATH_TABLES + folders.length + 1;
  const trees = [false, true].map((isJoliet, index) => ({
    isJoliet,
    start: FIRST_DESCRIPTOR + 3 + index * treeSectors,
  }));
  let end = FIRST_DESCRIPTOR + 3 + 2 * treeSectors;
  const placed = [...files]
    .sort((one, other) => (one.name < other.name ? -1 : 1))
    .map((file) => {
      const sector = end;
      end += Math.max(Math.ceil(file.bytes.length / SECTOR), 1);
      return { ...file, sector, size: file.bytes.length };
    });

  const image = Buffer.alloc(end * SECTOR);
  const put = (sector: number, bytes: Buffer): number => bytes.copy(image, sector * SECTOR);
  for (const [index, tree] of trees.entries()) {
    const table = pathTable(tree, folders, 'LE');
    put(FIRST_DESCRIPTOR + index, volumeDescriptor(tree, label, end, table.length));
    put(tree.start, table);
    put(tree.start + 1, pathTable(tree, folders, 'BE'));
    for (let depth = 0; depth <= folders.length; depth++)
      put(folderAt(tree, depth).sector, listing(tree, depth, folders[depth], placed));
  }
  put(FIRST_DESCRIPTOR + 2, Buffer.from('\xffCD001\x01', 'latin1'));
  for (const { sector, bytes } of placed) put(sector, bytes);
  return image;
}

function folderAt({ start }: Tree, depth: number): Extent {
  return { sector: start + PATH_TABLES + Math.max(depth, 0), size: SECTOR };
}

function encode({ isJoliet }: Tree, text: string): Buffer {
  return isJoliet ? Buffer.from(text, 'utf16le').swap16() : Buffer.from(text, 'latin1');
}

function nameIn(tree: Tree, name: string, isFolder: boolean): Buffer {
  if (tree.isJoliet) return encode(tree, name);
  return encode(tree, `${name.toUpperCase()}${isFolder ? '' : name.includes('.') ? ';1' : '.;1'}`);
}

function writeBothWays(into: Buffer, offset: number, bytes: 2 | 4, value: number): void {
  into.writeUIntLE(value, offset, bytes);
  into.writeUIntBE(value, offset + bytes, bytes);
}

function record(name: Buffer, { sector, size }: Extent, isFolder: boolean): Buffer {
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

function listing(tree: Tree, depth: number, child: string | undefined, files: (IsoFile & Extent)[]): Buffer {
  return Buffer.concat([
    record(Buffer.of(0), folderAt(tree, depth), true),
    record(Buffer.of(1), folderAt(tree, depth - 1), true),
    ...(child === undefined
      ? files.map((file) => record(nameIn(tree, file.name, false), file, false))
      : [record(nameIn(tree, child, true), folderAt(tree, depth + 1), true)]),
  ]);
}

function pathTable(tree: Tree, folders: readonly string[], order: 'LE' | 'BE'): Buffer {
  const names = [Buffer.of(0), ...folders.map((folder) => nameIn(tree, folder, true))];
  return Buffer.concat(
    names.map((name, depth) => {
      const entry = Buffer.alloc(8 + 2 * Math.ceil(name.length / 2));
      entry[0] = name.length;
      entry[`writeUInt32${order}`](folderAt(tree, depth).sector, 2);
      entry[`writeUInt16${order}`](Math.max(depth, 1), 6);
      name.copy(entry, 8);
      return entry;
    }),
  );
}

function volumeDescriptor(tree: Tree, label: string, sectors: number, pathTableSize: number): Buffer {
  const descriptor = Buffer.alloc(SECTOR);
  const space = encode(tree, ' ');
  descriptor.write(`${tree.isJoliet ? '\x02' : '\x01'}CD001\x01`, 'latin1');
  descriptor.fill(space, 8, 72).fill(space, 190, 812);
  encode(tree, label).copy(descriptor, 40);
  writeBothWays(descriptor, 80, 4, sectors);
  if (tree.isJoliet) descriptor.write('%/E', 88, 'latin1');
  writeBothWays(descriptor, 120, 2, 1);
  writeBothWays(descriptor, 124, 2, 1);
  writeBothWays(descriptor, 128, 2, SECTOR);
  writeBothWays(descriptor, 132, 4, pathTableSize);
  descriptor.writeUInt32LE(tree.start, 140);
  descriptor.writeUInt32BE(tree.start + 1, 148);
  record(Buffer.of(0), folderAt(tree, 0), true).copy(descriptor, 156);
  for (const date of [813, 830, 847, 864]) descriptor.fill('0', date, date + 16);
  descriptor[881] = 1;
  return descriptor;
}
