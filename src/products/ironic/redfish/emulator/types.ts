import type { Document } from './documents.js';
import type { Quirk } from './quirks.js';

export type RequestKind =
  | 'read'
  | 'login'
  | 'logout'
  | 'power-on'
  | 'power-off'
  | 'soft-off'
  | 'restart'
  | 'nmi'
  | 'boot'
  | 'insert'
  | 'eject'
  | 'bios'
  | 'create-volume'
  | 'delete-volume'
  | 'update'
  | 'other';

export interface BmcRequest {
  kind: RequestKind;
  method: string;
  /** Without the BMC's own prefix, and with the query. */
  path: string;
  headers: Record<string, string | string[] | undefined>;
  body: Document | undefined;
  /** Unset until it is answered, and for ever if the connection was dropped. */
  status?: number;
}

/** `write` is any request that would change the server. */
export type RequestMatch = RequestKind | 'write' | 'any' | ((request: BmcRequest) => boolean);

export interface Boot {
  /** What really booted: an override to an empty CD slot falls through to the disk. */
  device: 'cdrom' | 'disk' | 'pxe' | 'bios' | 'uefihttp' | 'other';
  image: string | undefined;
  mode: 'uefi' | 'bios';
}

export interface Identity {
  manufacturer: string;
  model: string;
  /** The service root's Vendor. */
  vendor: string;
  managerModel: string;
  firmware: string;
  /** Default: unique in this process. */
  uuid?: string;
  serial?: string;
}

export interface HardwareOptions {
  /** Default Off. */
  power?: 'On' | 'Off';
  /** Default: two, unique in this process. */
  macs?: string[];
  /** Default: what the quirks imply. */
  identity?: Partial<Identity>;
  /** Default: two SATA SSDs, of 480 and 960 GiB. */
  drives?: { gib: number | null; type: 'SSD' | 'HDD' }[];
  quirks?: Quirk[];
}
