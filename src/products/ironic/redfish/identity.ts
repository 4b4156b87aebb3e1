import { redfishDriverInfo } from './driver-info.js';
import { lastSegment, type System } from './resources.js';

/** What tells one server from another. A value that many servers share is left out. */
export interface ServerIdentity {
  readonly uuid?: string;
  readonly serial?: string;
  readonly macs?: readonly string[];
}

/** Where a node's BMC is, however its address was spelt. */
export interface BmcPlace {
  readonly endpoint: string;
  /** Empty if the node names none, and so means the BMC's only one. */
  readonly system: string;
}

/** What makers leave in firmware that nobody has filled in. */
const PLACEHOLDER_UUID =
  /^(0+|f+|0*1|03000200040005000006000700080009|00020003000400050006000700080009|12345678.*|0123456789abcdef.*)$/;
const PLACEHOLDER_SERIAL =
  /^(.{0,3}|(.)\2+|0?1234567(8|89|890)?(ab)?|none|null|unknown|empty|invalid|notapplicable|notavailable|notspecified|notset|default(string)?|tobefilled.*|(system|chassis|baseboard)?serial(number)?)$/;

export function identityOf({ body }: System): ServerIdentity {
  const isReal = (value: string | undefined, placeholder: RegExp): boolean =>
    value !== undefined &&
    value.length <= 100 &&
    !placeholder.test(value.toLowerCase().replace(/[^a-z\d]/g, ''));
  return {
    ...(isReal(body.UUID, PLACEHOLDER_UUID) && { uuid: body.UUID?.toLowerCase() }),
    ...(isReal(body.SerialNumber, PLACEHOLDER_SERIAL) && { serial: body.SerialNumber?.toUpperCase() }),
  };
}

/** True if anything that both know is at odds. The nodes of one chassis can share a serial, so one match proves little. */
export function isOtherServer(one: ServerIdentity, other: ServerIdentity): boolean {
  const differs = (field: 'uuid' | 'serial'): boolean =>
    Boolean(one[field] && other[field] && one[field] !== other[field]);
  const [ours = [], theirs = []] = [one.macs, other.macs];
  const sharesNoMac = ours.length > 0 && theirs.length > 0 && !ours.some((mac) => theirs.includes(mac));
  return differs('uuid') || differs('serial') || sharesNoMac;
}

/** Undefined if the address cannot be read. */
export function placeOf({
  redfish_address,
  redfish_system_id,
}: Readonly<Record<string, unknown>>): BmcPlace | undefined {
  const { shape } = redfishDriverInfo;
  const address = shape.redfish_address.safeParse(redfish_address).data;
  if (!address) return undefined;
  const system = shape.redfish_system_id.safeParse(redfish_system_id).data ?? address.system ?? '';
  const host = new URL(address.origin).host.replace(/\.(?=:|$)/, '');
  return { endpoint: `${host}${address.root}`.toLowerCase(), system: systemName(system) };
}

export function systemName(path: string): string {
  return lastSegment(path).toLowerCase();
}
