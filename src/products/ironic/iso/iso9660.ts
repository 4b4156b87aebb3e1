import { posix } from 'node:path';
import { bootCatalog, bootRecord, withInfoTable } from './el-torito.js';
import {
  directoryRecord,
  type Extent,
  ITSELF,
  identifier,
  LAST_DESCRIPTOR,
  PARENT,
  pathRecord,
  SECTOR,
  volumeDescriptor,
} from './records.js';

/** Contents that are kept elsewhere, and that the layout never reads. */
interface Sized {
  readonly size: number;
}

export interface IsoFile<Large extends Sized = never> {
  /** Absolute. A folder's listing has to fit one sector, which is some 25 names. */
  readonly path: string;
  readonly content: Buffer | Large;
  /** Firmware of this kind boots the file. For `bios` it is isolinux.bin, as a buffer. */
  readonly boots?: 'bios' | 'uefi';
}

export interface IsoOptions<Large extends Sized> {
  readonly label: string;
  readonly publisher?: string;
  readonly files: readonly IsoFile<Large>[];
}

interface Entry extends Extent {
  readonly path: string;
  readonly isFolder: boolean;
}

const FIRST_DESCRIPTOR = 16;
/** Four descriptors at most, then the boot catalog. */
const CATALOG = FIRST_DESCRIPTOR + 4;
const PATH_TABLES = 2;

export const sizeOf = (piece: Buffer | Sized): number => (Buffer.isBuffer(piece) ? piece.length : piece.size);
const sectorsFor = (size: number): number => Math.max(Math.ceil(size / SECTOR), 1);

/** An ISO as the pieces that make it up, in order. Large contents appear as they were given. */
export function layOutIso<Large extends Sized>({
  label,
  publisher = '',
  files,
}: IsoOptions<Large>): (Buffer | Large)[] {
  const folders = [...new Set(files.flatMap(({ path }) => foldersAbove(path)))];
  const treeSectors = PATH_TABLES + folders.length;
  const headerSectors = CATALOG + 1 + 2 * treeSectors;
  let sectors = headerSectors;
  const placed = files.map((file) => {
    const extent = { sector: sectors, size: sizeOf(file.content) };
    sectors += sectorsFor(extent.size);
    return { ...file, ...extent, isFolder: false };
  });

  const header = Buffer.alloc(headerSectors * SECTOR);
  const put = (sector: number, bytes: Buffer): void => {
    if (bytes.length > SECTOR) throw new Error('A folder of the ISO holds too many files');
    bytes.copy(header, sector * SECTOR);
  };
  // There are two trees over the same files. Joliet's keeps the names as they are.
  const descriptors = [false, true].map((isJoliet, index) => {
    const start = CATALOG + 1 + index * treeSectors;
    const listed = folders.map((path, place) => ({
      path,
      sector: start + PATH_TABLES + place,
      size: SECTOR,
      isFolder: true,
    }));
    const tree = new Tree(isJoliet, [...listed, ...placed]);
    const table = tree.pathTable('LE');
    put(start, table);
    put(start + 1, tree.pathTable('BE'));
    for (const folder of listed) put(folder.sector, tree.listing(folder));
    const pathTable = { sector: start, size: table.length };
    return volumeDescriptor({ isJoliet, label, publisher, sectors, pathTable, root: tree.find('/') });
  });
  const images = Object.fromEntries(placed.flatMap((file) => (file.boots ? [[file.boots, file]] : [])));
  if (Object.keys(images).length > 0) {
    descriptors.splice(1, 0, bootRecord(CATALOG));
    put(CATALOG, bootCatalog(images));
  }
  for (const [index, descriptor] of [...descriptors, LAST_DESCRIPTOR].entries())
    put(FIRST_DESCRIPTOR + index, descriptor);

  const contents = placed.flatMap(({ content, boots, sector, size }) => [
    boots === 'bios' && Buffer.isBuffer(content) ? withInfoTable(content, sector, FIRST_DESCRIPTOR) : content,
    Buffer.alloc(sectorsFor(size) * SECTOR - size),
  ]);
  return [header, ...contents];
}

function foldersAbove(path: string): string[] {
  return path === '/' ? [] : [...foldersAbove(posix.dirname(path)), posix.dirname(path)];
}

class Tree {
  constructor(
    private readonly isJoliet: boolean,
    private readonly entries: readonly Entry[],
  ) {}

  find(path: string): Entry {
    const found = this.entries.find((entry) => entry.path === path);
    if (!found) throw new Error(`The ISO has no ${path}`);
    return found;
  }

  listing(folder: Entry): Buffer {
    return Buffer.concat([
      directoryRecord(ITSELF, folder, true),
      directoryRecord(PARENT, this.find(posix.dirname(folder.path)), true),
      ...this.#childrenOf(folder).map((child) => directoryRecord(this.#nameOf(child), child, child.isFolder)),
    ]);
  }

  /** Breadth first, as the standard asks. */
  pathTable(order: 'LE' | 'BE'): Buffer {
    const rows = [{ folder: this.find('/'), parent: 1 }];
    for (const [index, { folder }] of rows.entries())
      for (const child of this.#childrenOf(folder))
        if (child.isFolder) rows.push({ folder: child, parent: index + 1 });
    return Buffer.concat(
      rows.map(({ folder, parent }) => pathRecord(this.#nameOf(folder), folder.sector, parent, order)),
    );
  }

  #childrenOf(folder: Entry): Entry[] {
    return this.entries
      .filter(({ path }) => path !== '/' && posix.dirname(path) === folder.path)
      .sort((one, other) => Buffer.compare(this.#nameOf(one), this.#nameOf(other)));
  }

  #nameOf({ path, isFolder }: Entry): Buffer {
    return path === '/' ? ITSELF : identifier(this.isJoliet, posix.basename(path), isFolder);
  }
}
