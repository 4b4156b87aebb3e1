import { z } from 'zod';
import type { Connection } from '../connection.js';
import { BmcError } from '../errors.js';
import { count, list, names, part, path, text } from '../fields.js';
import type { Reply } from '../reply.js';
import { drive, isPresent, lastSegment, type Resource, storage, storageController } from '../resources.js';
import { again, done, type Progress, type StepResult } from '../step.js';
import { readSystem } from '../system.js';
import { type Change, type JobContext, runJob } from './job.js';
import {
  type Controller,
  findExisting,
  GIB,
  LEVELS,
  type LogicalDisk,
  layOut,
  type Placement,
  type Volume,
} from './raid-layout.js';

/** Volumes to have. With `deletesOthers`, every other RAID volume goes first. */
export interface RaidGoal {
  readonly disks: readonly LogicalDisk[];
  readonly deletesOthers: boolean;
}

const volumeCollection = z.object({ '@Redfish.OperationApplyTimeSupport': part({ SupportedValues: names }) });

const volume = z.object({
  Id: text,
  Name: text,
  DisplayName: text,
  RAIDType: text,
  VolumeType: text,
  CapacityBytes: count,
  Links: part({ Drives: list(path) }),
});

/** How BMCs named the level before RAIDType. */
const OLD_TYPES = new Map<unknown, string>([
  ['NonRedundant', 'RAID0'],
  ['Mirrored', 'RAID1'],
  ['StripedWithParity', 'RAID5'],
  ['SpannedMirrors', 'RAID10'],
  ['SpannedStripesWithParity', 'RAID50'],
]);

const keyOf = (link: string): string => link.replace(/\/+$/, '');

/** The controllers that can make volumes. */
export async function readControllers(bmc: Connection): Promise<Controller[]> {
  const controllers: Controller[] = [];
  for (const { path, body } of await bmc.readMembers((await readSystem(bmc)).body.Storage, storage)) {
    const collection = await bmc.find(body.Volumes, volumeCollection);
    if (!collection) continue;
    const [own] =
      body.StorageControllers.length > 0
        ? body.StorageControllers
        : (await bmc.readMembers(body.Controllers, storageController)).map((each) => each.body);
    const raidTypes = own?.SupportedRAIDTypes;
    // Dell lists directly attached NVMe drives as volumes of a storage with no controller.
    if (!own || raidTypes?.length === 0) continue;
    const times = collection.body['@Redfish.OperationApplyTimeSupport']?.SupportedValues;
    controllers.push({
      id: body.Id ?? lastSegment(path),
      volumesPath: collection.path,
      raidTypes,
      applyTime: (['Immediate', 'OnReset'] as const).find((time) => times?.includes(time)),
      drives: (await bmc.findAll(body.Drives, drive)).flatMap(toDrive),
      volumes: (await bmc.readMembers(collection.path, volume)).map(toVolume),
    });
  }
  return controllers;
}

function toDrive({ path, body }: Resource<z.output<typeof drive>>): Controller['drives'] {
  const { Id = lastSegment(path), CapacityBytes: bytes, MediaType, Protocol } = body;
  const isUsable = bytes !== undefined && isPresent(body) && body.Status?.Health !== 'Critical';
  return isUsable
    ? [
        {
          id: Id,
          path: keyOf(path),
          bytes,
          type: MediaType?.toLowerCase(),
          protocol: Protocol?.toLowerCase(),
        },
      ]
    : [];
}

function toVolume({ path, body }: Resource<z.output<typeof volume>>): Volume {
  const raidType = body.RAIDType ?? OLD_TYPES.get(body.VolumeType);
  return {
    id: body.Id ?? lastSegment(path),
    path,
    name: body.DisplayName ?? body.Name,
    raidType: raidType === 'None' ? undefined : raidType,
    bytes: body.CapacityBytes ?? 0,
    drives: body.Links?.Drives.map(keyOf) ?? [],
  };
}

/** As a node's `raid_config` shows them. */
export function logicalDisksOf(controllers: readonly Controller[]): object[] {
  return controllers.flatMap(({ id: controller, drives, volumes }) =>
    volumes
      .filter(({ raidType }) => raidType)
      .map(({ id, name = null, raidType, bytes, drives: paths }) => ({
        id,
        name,
        controller,
        raid_level: [...LEVELS].find(([, level]) => level.raidType === raidType)?.[0] ?? raidType,
        size_gb: Math.floor(bytes / GIB),
        physical_disks: drives.filter((each) => paths.includes(each.path)).map((each) => each.id),
      })),
  );
}

export interface RaidPlan {
  readonly toDelete: readonly Volume[];
  readonly toCreate: readonly Placement[];
  /** The controllers as it leaves them. */
  readonly after: readonly Controller[];
}

/** Throws if the goal cannot be reached. */
export function planRaid(controllers: readonly Controller[], { disks, deletesOthers }: RaidGoal): RaidPlan {
  if (controllers.length === 0)
    throw new BmcError('unsupported', 'The BMC lists no controller that can make RAID volumes');
  const wanted = findExisting(controllers, disks).map((each) => each.volume);
  const toDelete = controllers
    .flatMap(({ volumes }) => volumes)
    .filter((each) => deletesOthers && each.raidType && !wanted.includes(each));
  const cleared = controllers.map((each) => ({
    ...each,
    volumes: each.volumes.filter((kept) => !toDelete.includes(kept)),
  }));
  const toCreate = layOut(cleared, disks).filter((each) => !each.volume);
  const after = cleared.map((controller) => ({
    ...controller,
    volumes: [
      ...controller.volumes,
      ...toCreate.filter((each) => each.controller === controller).map(plannedVolume),
    ],
  }));
  // Some controllers delete only the last volume of a drive group.
  return { toDelete: toDelete.toReversed(), toCreate, after };
}

function plannedVolume({ index, disk, drives }: Placement): Volume {
  const level = LEVELS.get(disk.raid_level);
  const whole = Math.min(...drives.map(({ bytes }) => bytes)) * (level?.dataDrives(drives.length) ?? 0);
  return {
    id: `logical disk ${index + 1}`,
    path: '',
    raidType: level?.raidType,
    bytes: disk.size_gb === 'MAX' ? whole : disk.size_gb * GIB,
    drives: drives.map((each) => each.path),
  };
}

/** One volume at a time, since a controller takes one job at a time. */
export async function ensureRaid(
  bmc: Connection,
  goal: RaidGoal,
  context: JobContext,
  state: Progress,
): Promise<StepResult> {
  const { job, hasBooted } = state;
  if (job) {
    const result = await runJob(bmc, changeNamed(bmc, goal, job.name), context, state);
    return result.done ? again(0, { hasBooted }, 'reading the volumes') : result;
  }
  const controllers = await readControllers(bmc);
  const {
    toDelete: [doomed],
    toCreate: [missing],
  } = planRaid(controllers, goal);
  const controller = doomed
    ? controllers.find(({ volumes }) => volumes.includes(doomed))
    : missing?.controller;
  if (!controller) return { ...done(), hasBooted };
  const name = [
    doomed ? 'delete' : 'create',
    controller.applyTime ?? 'Default',
    doomed?.path ?? missing?.index,
  ].join(' ');
  // The name is stored before the write, so a repeat knows the job even if its volume has come or gone.
  return again(0, { hasBooted, job: { name, phase: 'boot', since: bmc.now() } }, 'reading the volumes');
}

function changeNamed(bmc: Connection, goal: RaidGoal, name: string): Change {
  const [verb, applyTime, ...rest] = name.split(' ');
  const subject = rest.join(' ');
  const timing = applyTime === 'Default' ? undefined : { '@Redfish.OperationApplyTime': applyTime };
  const restart = applyTime === 'OnReset' ? 'always' : 'if-staged';
  if (verb === 'delete')
    return {
      name,
      restart,
      what: `to delete the volume ${lastSegment(subject)}`,
      send: () => bmc.delete(subject, timing),
      async outcome() {
        const controllers = await readControllers(bmc);
        const isGone =
          controllers.length > 0 &&
          controllers.every(({ volumes }) => volumes.every((each) => each.path !== subject));
        return isGone ? { isDone: true } : { isDone: false, seen: 'the volume is still listed' };
      },
    };
  const index = Number(subject);
  return {
    name,
    restart,
    what: `to create logical disk ${index + 1}`,
    async send() {
      const placement = layOut(await readControllers(bmc), goal.disks).find((each) => each.index === index);
      if (!placement || placement.volume)
        throw new BmcError('refused', 'Something else is changing the volumes');
      return sendVolume(bmc, placement, timing);
    },
    outcome: async () =>
      findExisting(await readControllers(bmc), goal.disks).some((each) => each.index === index)
        ? { isDone: true }
        : { isDone: false, seen: 'no volume of that level and size is listed' },
  };
}

async function sendVolume(
  bmc: Connection,
  { disk, controller, drives }: Placement,
  timing: object | undefined,
): Promise<Reply> {
  const body = {
    RAIDType: LEVELS.get(disk.raid_level)?.raidType,
    CapacityBytes: disk.size_gb === 'MAX' ? undefined : disk.size_gb * GIB,
    Links: { Drives: drives.map((each) => ({ '@odata.id': each.path })) },
    ...timing,
  };
  const reply = await bmc.post(controller.volumesPath, { ...body, Name: disk.volume_name });
  // An iLO takes the name only as DisplayName.
  if (reply.status !== 400 || disk.volume_name === undefined || !reply.mentions('"Name"')) return reply;
  return bmc.post(controller.volumesPath, { ...body, DisplayName: disk.volume_name });
}
