import { isIPv6 } from 'node:net';
import { z } from 'zod';
import { BmcError } from './errors.js';

export interface BmcAddress {
  origin: string;
  /** The service root's path, with a trailing slash. */
  root: string;
  /** Set when the address was a system's own URL. */
  system?: string;
}

const YES = /^(true|t|yes|y|on|1)$/i;
const NO = /^(false|f|no|n|off|0)$/i;

/** Forms, spreadsheets and `--driver-info key=value` turn numbers into text and the reverse. */
function asText(value: unknown): unknown {
  if (value === null || value === '') return undefined;
  return typeof value === 'number' || typeof value === 'boolean' ? String(value) : value;
}

function tidy(value: unknown): unknown {
  const text = asText(value);
  return typeof text === 'string' ? text.trim() || undefined : text;
}

const text = z.string({ error: 'must be text' });
const optional = <T extends z.ZodType>(schema: T) => z.preprocess(tidy, schema.optional());
const SECONDS = 'must be a number of seconds, from 0.001 to 86400';
const seconds = optional(z.coerce.number({ error: SECONDS }).min(0.001, SECONDS).max(86_400, SECONDS));

/** NetBox writes an address with the length of its network's prefix. */
function withoutPrefixLength(input: string): string {
  return input.replace(/^((?:[\w+-]+:\/\/)?(?:[\d.]+|\[?[\da-f]*:[\da-f]*:[\da-f:]*\]?))\/\d{1,3}$/i, '$1');
}

function parseAddress(input: string, context: z.RefinementCtx): BmcAddress {
  const fail = (message: string): never => {
    context.addIssue({ code: 'custom', message });
    return z.NEVER;
  };
  if (input.length > 2048) return fail('is over 2048 characters long');
  // Metal3 writes the driver into the scheme, as in redfish-virtualmedia+http://.
  const plain = withoutPrefixLength(input).replace(
    /^[\w-]*(?:redfish|virtualmedia)(?:\+(https?))?:\/\//i,
    (_, scheme = 'https') => {
      return `${scheme}://`;
    },
  );
  const full = plain.includes('://') ? plain : `https://${isIPv6(plain) ? `[${plain}]` : plain}`;
  const url = URL.canParse(full) && !/^https?:(?!\/\/)|^\//i.test(plain) ? new URL(full) : undefined;
  if (!url || !/^https?:$/.test(url.protocol)) return fail('must be a host name or an http(s) URL');
  if (url.username || url.password) {
    return fail('must not hold credentials; use redfish_username and redfish_password');
  }
  const path = url.pathname.replace(/\/{2,}/g, '/').replace(/\/$/, '');
  // The address of any resource will do, such as a manager's, or one that was copied with its parts.
  const [, above = path, id] =
    /^(.*?)\/Systems(?:\/([^/]+).*)?$/i.exec(path) ?? /^(.*?\/redfish\/v1)\//i.exec(path) ?? [];
  const root = `${(above || '/redfish').replace(/\/redfish(\/v1)?$/i, '/redfish/v1')}/`;
  return { origin: url.origin, root, ...(id && { system: `${root}Systems/${id}` }) };
}

/** The Redfish keys of a node's `driver_info`. Other keys are ignored. */
export const redfishDriverInfo = z.object({
  redfish_address: z.preprocess(
    tidy,
    z
      .string({ error: ({ input }) => (input === undefined ? 'is required' : 'must be text') })
      .transform(parseAddress),
  ),
  redfish_system_id: optional(text),
  redfish_username: optional(text),
  // Never trimmed: a space may be part of it.
  redfish_password: z.preprocess(asText, text.optional()),
  redfish_verify_ca: optional(text.transform((value) => (NO.test(value) ? false : YES.test(value) || value))),
  redfish_auth_type: optional(
    text.toLowerCase().pipe(z.enum(['auto', 'basic', 'session'], 'must be auto, basic or session')),
  ),
  redfish_tls_minimum_version: optional(
    text
      .transform((value) => `TLSv${value.replace(/^(tls)?\s*v?/i, '')}`)
      .pipe(z.enum(['TLSv1.1', 'TLSv1.2', 'TLSv1.3'], 'must be 1.1, 1.2 or 1.3')),
  ),
  redfish_tls_ciphers: optional(text),
  redfish_cd_boot_target: optional(text),
  redfish_request_timeout: seconds,
  redfish_step_timeout: seconds,
  power_state_change_timeout: seconds,
  soft_power_off_timeout: seconds,
  vmedia_transport_protocol: optional(text.toUpperCase()),
});

export type RedfishDriverInfo = z.output<typeof redfishDriverInfo>;

/** Throws a `settings` error that lists every fault. */
export function parseDriverInfo(driverInfo: unknown): RedfishDriverInfo {
  const parsed = redfishDriverInfo.safeParse(driverInfo ?? {});
  if (parsed.success) return parsed.data;
  const faults = parsed.error.issues.map(({ path, message }) => `${path.join('.')} ${message}`.trim());
  throw new BmcError('settings', `Invalid driver_info: ${faults.join('; ')}`);
}
