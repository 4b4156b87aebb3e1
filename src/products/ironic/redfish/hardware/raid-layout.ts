import { BmcError } from '../errors.js';

// Which drives each wanted volume gets. It asks nothing of the BMC.

export interface Drive {
  readonly id: string;
  readonly path: string;
  readonly bytes: number;
  /** `hdd` or `ssd`. */
  readonly type?: string;
  /** Such as `sata`. */
  readonly protocol?: string;
}

export interface Volume {
  readonly id: string;
  readonly path: string;
  readonly name?: string;
  /** Undefined for a drive that is passed through. */
  readonly raidType?: string;
  readonly bytes: number;
  /** By path. */
  readonly drives: readonly string[];
}

export interface Controller {
  readonly id: string;
  readonly volumesPath: string;
  /** Undefined if it does not say. */
  readonly raidTypes?: readonly string[];
  readonly applyTime?: 'Immediate' | 'OnReset';
  readonly drives: readonly Drive[];
  readonly volumes: readonly Volume[];
}

/** An entry of Ironic's `logical_disks`. */
export interface LogicalDisk {
  readonly raid_level: string;
  readonly size_gb: number | 'MAX';
  readonly volume_name?: string;
  readonly is_root_volume?: boolean;
  readonly share_physical_disks?: boolean;
  readonly disk_type?: string;
  readonly interface_type?: string;
  readonly number_of_physical_disks?: number;
  readonly controller?: string;
  readonly physical_disks?: readonly unknown[];
}

export interface Placement {
  /** Its place among the logical disks. */
  readonly index: number;
  readonly disk: LogicalDisk;
  readonly controller: Controller;
  readonly drives: readonly Drive[];
  /** Set if the volume is there already. */
  readonly volume?: Volume;
}

interface Level {
  readonly raidType: string;
  readonly least: number;
  readonly most?: number;
  /** Spanned levels take drives in pairs. */
  readonly step?: number;
  dataDrives(count: number): number;
}

export const GIB = 1024 ** 3;

export const LEVELS: ReadonlyMap<string, Level> = new Map<string, Level>([
  ['0', { raidType: 'RAID0', least: 1, dataDrives: (count) => count }],
  ['1', { raidType: 'RAID1', least: 2, most: 2, dataDrives: () => 1 }],
  ['5', { raidType: 'RAID5', least: 3, dataDrives: (count) => count - 1 }],
  ['6', { raidType: 'RAID6', least: 4, dataDrives: (count) => count - 2 }],
  ['1+0', { raidType: 'RAID10', least: 4, step: 2, dataDrives: (count) => count / 2 }],
  ['5+0', { raidType: 'RAID50', least: 6, step: 2, dataDrives: (count) => count - 2 }],
  ['6+0', { raidType: 'RAID60', least: 8, step: 2, dataDrives: (count) => count - 4 }],
]);

/** The volumes that are already what a logical disk asks for. Each counts for one. */
export function findExisting(controllers: readonly Controller[], disks: readonly LogicalDisk[]): Placement[] {
  const found: Placement[] = [];
  // In the order of making, so that a new volume counts for the logical disk that it was made for.
  for (const { disk, index } of inOrderOfMaking(disks)) {
    const fitting = controllers
      .flatMap((controller) =>
        controller.volumes.map((volume) => {
          const drives = controller.drives.filter(({ path }) => volume.drives.includes(path));
          return { index, disk, controller, drives, volume };
        }),
      )
      .filter((each) => isAsWanted(each, disks) && !found.some(({ volume }) => volume === each.volume));
    const best = fitting.find(({ volume }) => volume.name === disk.volume_name) ?? fitting[0];
    if (best) found.push(best);
  }
  return found;
}

function isAsWanted(
  { disk, controller, drives, volume }: Required<Placement>,
  all: readonly LogicalDisk[],
): boolean {
  const { size_gb: size, physical_disks: named, number_of_physical_disks: count = named?.length } = disk;
  const level = LEVELS.get(disk.raid_level);
  if (!level || volume.raidType !== level.raidType || (disk.controller ?? controller.id) !== controller.id)
    return false;
  // Some BMCs do not say which drives a volume has.
  if (
    drives.length > 0 &&
    (drives.length !== (count ?? drives.length) || !drives.every((drive) => suits(drive, disk)))
  )
    return false;
  // Controllers round to whole stripes, and keep some of each drive for themselves.
  if (size !== 'MAX') return Math.abs(volume.bytes - size * GIB) <= Math.max(GIB, size * GIB * 0.01);
  const others = disk.share_physical_disks ? all.filter((each) => each.share_physical_disks) : [];
  const sharedBytes = others.reduce((sum, { size_gb }) => sum + (size_gb === 'MAX' ? 0 : size_gb * GIB), 0);
  const smallest = Math.min(...drives.map(({ bytes }) => bytes));
  return (
    drives.length === 0 ||
    volume.bytes >= smallest * level.dataDrives(drives.length) * 0.9 - sharedBytes * drives.length
  );
}

function suits({ id, type, protocol }: Drive, disk: LogicalDisk): boolean {
  return (
    (disk.physical_disks?.includes(id) ?? true) &&
    (disk.disk_type ?? type) === type &&
    (disk.interface_type ?? protocol) === protocol
  );
}

/** So that a volume that would take any drives does not take those that another needs. MAX gets what is left. */
function mostParticularFirst(disks: readonly LogicalDisk[]): { disk: LogicalDisk; index: number }[] {
  const rank = (disk: LogicalDisk): number =>
    (disk.size_gb === 'MAX' && disk.share_physical_disks ? 8 : 0) +
    (disk.physical_disks ? 0 : 4) +
    (disk.controller || disk.disk_type || disk.interface_type ? 0 : 2) +
    (disk.size_gb === 'MAX' ? 1 : 0);
  return disks.map((disk, index) => ({ disk, index })).sort((a, b) => rank(a.disk) - rank(b.disk));
}

/** One for each logical disk, in the order in which to make them. Throws if one cannot be placed. */
export function layOut(controllers: readonly Controller[], disks: readonly LogicalDisk[]): Placement[] {
  const placed = findExisting(controllers, disks);
  for (const { disk, index } of mostParticularFirst(disks))
    if (!placed.some((each) => each.index === index)) placed.push(place(controllers, placed, disk, index));
  return inOrderOfMaking(disks).flatMap(({ index }) => placed.filter((each) => each.index === index));
}

/** The first volume is the one that most controllers boot from. */
function inOrderOfMaking(disks: readonly LogicalDisk[]): { disk: LogicalDisk; index: number }[] {
  const isFirst = (disk: LogicalDisk): number =>
    Number(disk.is_root_volume === true && !(disk.size_gb === 'MAX' && disk.share_physical_disks));
  return mostParticularFirst(disks).sort((a, b) => isFirst(b.disk) - isFirst(a.disk));
}

function place(
  controllers: readonly Controller[],
  placed: readonly Placement[],
  disk: LogicalDisk,
  index: number,
): Placement {
  const refuse = (cause: string): never => {
    throw new BmcError(
      'unsupported',
      `Logical disk ${index + 1} (RAID ${disk.raid_level}, ${disk.size_gb} GiB) ${cause}`,
    );
  };
  const level = LEVELS.get(disk.raid_level) ?? refuse('has a level that Redfish cannot make');
  const named = controllers.filter(({ id }) => id === (disk.controller ?? id));
  if (named.length === 0)
    refuse(
      `names the controller ${disk.controller}, and there is only ${controllers.map(({ id }) => id).join(', ')}`,
    );
  const able = named.filter(({ raidTypes }) => raidTypes?.includes(level.raidType) ?? true);
  if (able.length === 0)
    refuse(`has a level that is not among ${named.flatMap(({ raidTypes = [] }) => raidTypes).join(', ')}`);
  const { least, most = Infinity, step = 1 } = level;
  const count = disk.physical_disks?.length ?? disk.number_of_physical_disks;
  if (count !== undefined && (count < least || count > most || count % step !== 0))
    refuse(`cannot be made of ${count} drives`);

  for (const controller of able) {
    const drives =
      sharedDrives(controller, placed, disk) ??
      freshDrives(freeDrives(controller, placed), disk, level, count);
    if (drives) return { index, disk, controller, drives };
  }
  const free = able.flatMap((controller) => freeDrives(controller, placed));
  const listed = free.map(
    ({ id, bytes, type = 'drive' }) => `${id} (${type}, ${Math.floor(bytes / GIB)} GiB)`,
  );
  return refuse(`does not fit on the free drives: ${listed.join(', ') || 'there are none'}`);
}

function freeDrives({ drives, volumes }: Controller, placed: readonly Placement[]): Drive[] {
  return drives.filter(
    (drive) =>
      !volumes.some((volume) => volume.drives.includes(drive.path)) &&
      !placed.some((each) => each.drives.includes(drive)),
  );
}

/** The fewest and smallest drives of one kind that hold it. */
function freshDrives(
  free: readonly Drive[],
  disk: LogicalDisk,
  level: Level,
  count: number | undefined,
): Drive[] | undefined {
  const suited = free.filter((drive) => suits(drive, disk)).sort((a, b) => a.bytes - b.bytes);
  const { least, most = suited.length, step = 1 } = level;
  for (let size = count ?? least; size <= (count ?? most); size += step)
    for (const [at, first] of suited.entries()) {
      const alike = suited
        .slice(at)
        .filter(({ type, protocol }) => type === first.type && protocol === first.protocol);
      const holds = disk.size_gb === 'MAX' || first.bytes * level.dataDrives(size) >= disk.size_gb * GIB;
      if (alike.length >= size && holds) return alike.slice(0, size);
    }
  return undefined;
}

/** The drives of another volume of this level, if both may share and there is room. */
function sharedDrives(
  controller: Controller,
  placed: readonly Placement[],
  disk: LogicalDisk,
): readonly Drive[] | undefined {
  if (!disk.share_physical_disks) return undefined;
  const sharing = placed.filter(
    (each) =>
      each.controller === controller &&
      each.disk.share_physical_disks &&
      each.disk.raid_level === disk.raid_level,
  );
  return sharing.find(({ drives }) => {
    const sizes = sharing
      .filter((each) => each.drives.some((drive) => drives.includes(drive)))
      .map((each) => each.disk.size_gb);
    const taken = sizes.reduce<number>((sum, size) => sum + (size === 'MAX' ? Infinity : size * GIB), 0);
    const room =
      Math.min(...drives.map(({ bytes }) => bytes)) *
        (LEVELS.get(disk.raid_level)?.dataDrives(drives.length) ?? 0) -
      taken;
    const count = disk.physical_disks?.length ?? disk.number_of_physical_disks ?? drives.length;
    return (
      count === drives.length &&
      drives.every((drive) => suits(drive, disk)) &&
      room >= (disk.size_gb === 'MAX' ? GIB : disk.size_gb * GIB)
    );
  })?.drives;
}
