import { z } from 'zod';

import { action, count, flag, link, list, maybe, names, part, path, status, text } from './fields.js';

export const serviceRoot = z.object({
  Vendor: text,
  RedfishVersion: text,
  Systems: link,
  Registries: link,
  Tasks: link,
  UpdateService: link,
  EventService: link,
  Links: part({ Sessions: link }),
});

export const collection = z.object({ Members: list(path), 'Members@odata.nextLink': text });

export const session = z.object({ UserName: text, Context: text });

// For these four, null (offered, not set) differs from absent (not offered).
const override = maybe(z.string().nullable());
const boot = part({
  BootSourceOverrideTarget: override,
  BootSourceOverrideEnabled: override,
  BootSourceOverrideMode: override,
  HttpBootUri: override,
  'BootSourceOverrideTarget@Redfish.AllowableValues': names,
  'BootSourceOverrideEnabled@Redfish.AllowableValues': names,
  'BootSourceOverrideMode@Redfish.AllowableValues': names,
});

export const bootHolder = z.object({ Boot: boot });

export const system = z.object({
  Manufacturer: text,
  Model: text,
  SerialNumber: text,
  UUID: text,
  BiosVersion: text,
  PowerState: text,
  Status: status,
  BootProgress: part({ LastState: text }),
  Bios: link,
  IndicatorLED: text,
  LocationIndicatorActive: flag,
  Boot: boot,
  Actions: part({
    '#ComputerSystem.Reset': part({
      target: text,
      'ResetType@Redfish.AllowableValues': names,
      '@Redfish.ActionInfo': text,
    }),
  }),
  '@Redfish.Settings': part({ SettingsObject: link }),
  Links: part({ ManagedBy: list(path), Chassis: list(path) }),
  MemorySummary: part({ TotalSystemMemoryGiB: count }),
  ProcessorSummary: part({ Count: count, LogicalProcessorCount: count, Model: text }),
  VirtualMedia: link,
  SecureBoot: link,
  Processors: link,
  EthernetInterfaces: link,
  Storage: link,
  SimpleStorage: link,
});

export const actionInfo = z.object({ Parameters: list(z.object({ Name: text, AllowableValues: names })) });

export const manager = z.object({ Model: text, FirmwareVersion: text, VirtualMedia: link });

export const slot = z.object({
  MediaTypes: names,
  Image: text,
  ImageName: text,
  Inserted: flag,
  Actions: part({
    '#VirtualMedia.InsertMedia': action,
    '#VirtualMedia.EjectMedia': action,
  }),
});

export const secureBoot = z.object({ SecureBootEnable: flag });

export const taskService = z.object({ Tasks: link });

export const task = z.object({
  TaskState: text,
  TaskStatus: text,
  PercentComplete: count,
  Payload: part({ TargetUri: text }),
});

const messages = list(
  z.object({
    MessageId: text,
    MessageID: text,
    Message: text,
    MessageArgs: list(z.string()),
    RelatedProperties: list(z.string()),
  }),
);

/** Everywhere that a BMC explains itself: an error body, or a task's messages. */
export const explanation = z.object({
  error: part({ code: text, message: text, '@Message.ExtendedInfo': messages }),
  '@Message.ExtendedInfo': messages,
  Messages: messages,
});

export const processor = z.object({
  ProcessorType: text,
  ProcessorArchitecture: text,
  InstructionSet: text,
  Model: text,
  TotalCores: count,
  TotalThreads: count,
  MaxSpeedMHz: count,
  Status: status,
});

export const nic = z.object({
  Id: text,
  MACAddress: text,
  PermanentMACAddress: text,
  LinkStatus: text,
  SpeedMbps: count,
  Status: status,
  Links: part({ HostInterface: link }),
});

export const chassis = z.object({ NetworkAdapters: link, Links: part({ ComputerSystems: list(path) }) });

export const networkAdapter = z.object({
  Id: text,
  SerialNumber: text,
  Controllers: list(z.object({ FirmwarePackageVersion: text })),
  Ports: link,
  NetworkPorts: link,
  Status: status,
});

/** A Port, or the NetworkPort that it replaced. */
export const adapterPort = z.object({
  Id: text,
  Ethernet: part({ AssociatedMACAddresses: list(z.string()) }),
  AssociatedNetworkAddresses: list(z.string()),
  LinkStatus: text,
  CurrentSpeedGbps: count,
  CurrentLinkSpeedMbps: count,
  Status: status,
});

export const drive = z.object({
  Id: text,
  Protocol: text,
  Name: text,
  Model: text,
  Manufacturer: text,
  SerialNumber: text,
  MediaType: text,
  CapacityBytes: count,
  Status: status,
});

export const storageController = z.object({ SupportedRAIDTypes: maybe(z.array(z.string())) });

export const storage = z.object({
  Id: text,
  Drives: list(path),
  Volumes: link,
  Controllers: link,
  StorageControllers: list(storageController),
});

export const simpleStorage = z.object({ Devices: list(drive) });

/** A resource as it was read: where from, and the ETags that came with it (the header's first). */
export interface Resource<T> {
  path: string;
  etags: string[];
  body: T;
}

export type System = Resource<z.output<typeof system>>;
export type Manager = Resource<z.output<typeof manager>>;
export type Slot = Resource<z.output<typeof slot>>;
export type BootHolder = Resource<z.output<typeof bootHolder>>;

export const lastSegment = (uri: string): string => uri.replace(/\/+$/, '').replace(/^.*\//, '');

export const isPresent = ({ Status }: { Status?: { State?: string } }): boolean => Status?.State !== 'Absent';
