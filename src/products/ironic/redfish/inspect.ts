import type { z } from 'zod';
import { type BootMode, bootModeOf } from './boot-override.js';
import type { Connection } from './connection.js';
import { GIB } from './hardware/raid-layout.js';
import { type InventoryInterface, readInterfaces } from './interfaces.js';
import { drive, isPresent, processor, type System, simpleStorage, storage } from './resources.js';
import { readSystem } from './system.js';

export type InventoryDisk = {
  name: string;
  /** Bytes. */
  size: number;
  model: string | null;
  vendor: string | null;
  serial: string | null;
  rotational: boolean | null;
};

/** In the shape of Ironic's node inventory; null where the BMC does not say. */
export type Inventory = {
  cpu: {
    count: number | null;
    architecture: string | null;
    model_name: string | null;
    frequency: number | null;
  };
  memory: { physical_mb: number | null };
  disks: InventoryDisk[];
  interfaces: InventoryInterface[];
  system_vendor: {
    manufacturer: string | null;
    product_name: string | null;
    serial_number: string | null;
    system_uuid: string | null;
    firmware: { version: string | null };
  };
  boot: { current_boot_mode: BootMode | null };
};

export type Inspection = {
  /** Only what was found, to merge over a node's properties. */
  properties: { cpus?: number; cpu_arch?: string; memory_mb?: number; local_gb?: number; vendor?: string };
  inventory: Inventory;
  /** One for each port: lower case, distinct, and without the host's link to the BMC. */
  macs: string[];
};

const SMALLEST_ROOT_DISK = 4 * GIB;

/** By instruction set, or failing that by architecture. "ARM" alone may be either width, while no x86 server with Redfish has 32 bits. */
const ARCHITECTURES = new Map([
  ['x86-64', 'x86_64'],
  ['x86', 'x86_64'],
  ['ARM-A64', 'aarch64'],
  ['ARM-A32', 'armv7l'],
  ['PowerISA', 'ppc64le'],
  ['Power', 'ppc64le'],
  ['RV64', 'riscv64'],
  ['IA-64', 'ia64'],
]);

const ROTATES = new Map<unknown, boolean>([
  ['HDD', true],
  ['SMR', true],
  ['SSD', false],
]);

export async function inspect(bmc: Connection): Promise<Inspection> {
  const system = await readSystem(bmc);
  const { body } = system;
  const cpu = await readCpu(bmc, system);
  const interfaces = await readInterfaces(bmc, system);
  const { disks, volumes } = await readStorage(bmc, system);
  const memoryGiB = body.MemorySummary?.TotalSystemMemoryGiB;
  const memoryMb = memoryGiB ? Math.round(memoryGiB * 1024) : null;

  const properties = {
    cpus: cpu.count,
    cpu_arch: cpu.architecture,
    memory_mb: memoryMb,
    local_gb: rootGb(volumes) ?? rootGb(disks),
    vendor: body.Manufacturer,
  };
  return {
    properties: Object.fromEntries(Object.entries(properties).filter(([, value]) => value)),
    inventory: {
      cpu,
      memory: { physical_mb: memoryMb },
      disks: disks.length > 0 ? disks : volumes,
      interfaces,
      system_vendor: {
        manufacturer: body.Manufacturer ?? null,
        product_name: body.Model ?? null,
        serial_number: body.SerialNumber ?? null,
        system_uuid: body.UUID?.toLowerCase() ?? null,
        firmware: { version: body.BiosVersion ?? null },
      },
      boot: { current_boot_mode: bootModeOf(body.Boot?.BootSourceOverrideMode) ?? null },
    },
    macs: interfaces.map(({ mac_address }) => mac_address),
  };
}

async function readCpu(bmc: Connection, { body }: System): Promise<Inventory['cpu']> {
  const cpus = (await bmc.readMembers(body.Processors, processor))
    .map((each) => each.body)
    .filter((each) => isPresent(each) && (each.ProcessorType ?? 'CPU') === 'CPU');
  // Cores and sockets are no count of threads, and nor is a sum that lacks one processor.
  const threads = cpus.reduce((sum, each) => sum + (each.TotalThreads ?? Number.NaN), 0);
  const [first] = cpus;
  const summary = body.ProcessorSummary;
  return {
    count: threads || (summary?.LogicalProcessorCount ?? null),
    architecture:
      ARCHITECTURES.get(first?.InstructionSet ?? '') ??
      ARCHITECTURES.get(first?.ProcessorArchitecture ?? '') ??
      null,
    model_name: first?.Model ?? summary?.Model ?? null,
    frequency: first?.MaxSpeedMHz ?? null,
  };
}

async function readStorage(
  bmc: Connection,
  { body }: System,
): Promise<{ disks: InventoryDisk[]; volumes: InventoryDisk[] }> {
  const drives: z.output<typeof drive>[] = [];
  const volumes: z.output<typeof drive>[] = [];
  for (const controller of await bmc.readMembers(body.Storage, storage)) {
    drives.push(...(await bmc.findAll(controller.body.Drives, drive)).map((each) => each.body));
    volumes.push(...(await bmc.readMembers(controller.body.Volumes, drive)).map((each) => each.body));
  }
  // SimpleStorage lists the same disks again, with less detail.
  const simple = drives.length > 0 ? [] : await bmc.readMembers(body.SimpleStorage, simpleStorage);
  drives.push(...simple.flatMap((each) => each.body.Devices));
  return { disks: drives.flatMap(toDisk), volumes: volumes.flatMap(toDisk) };
}

function toDisk(device: z.output<typeof drive>, index: number): InventoryDisk[] {
  if (!device.CapacityBytes || !isPresent(device)) return [];
  const disk = {
    name: device.Name ?? `disk ${index}`,
    size: device.CapacityBytes,
    model: device.Model ?? null,
    vendor: device.Manufacturer ?? null,
    serial: device.SerialNumber ?? null,
    rotational: ROTATES.get(device.MediaType) ?? null,
  };
  return [disk];
}

/** As Ironic counts it: the smallest disk of 4 GiB or more, less 1 GiB for partitioning. */
export function rootGb(disks: readonly { size: number }[]): number | undefined {
  const sizes = disks.map(({ size }) => size).filter((size) => size >= SMALLEST_ROOT_DISK);
  return sizes.length > 0 ? Math.floor(Math.min(...sizes) / GIB) - 1 : undefined;
}
