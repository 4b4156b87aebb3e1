import { z } from 'zod';
import { normalMac, orDefault, text } from '../values.js';

const DATAPATH_ID = /^[0-9a-f]{16}$/i;

const switchId = text.transform((value, context) => {
  const id = DATAPATH_ID.test(value) ? value.toLowerCase() : normalMac(value);
  if (id === undefined) context.addIssue('must be a MAC address or an OpenFlow datapath id');
  return id ?? z.NEVER;
});

const vtep = z
  .undefined('is for OVN, which Statehouse does not support (disabled or not implemented)')
  .optional();

/** Where a port is plugged in. */
export const localLink = orDefault(
  z
    .strictObject({
      port_id: text.optional(),
      switch_id: switchId.optional(),
      hostname: text.optional(),
      switch_info: text.optional(),
      'vtep-logical-switch': vtep,
      'vtep-physical-switch': vtep,
      network_type: z.enum(['managed', 'unmanaged']).optional(),
    })
    .refine(
      (link) =>
        Object.keys(link).length === 0 ||
        link.network_type === 'unmanaged' ||
        (link.port_id !== undefined && (link.switch_id ?? link.hostname) !== undefined),
      'needs port_id, and switch_id or hostname, unless network_type is unmanaged',
    ),
  {} as Record<string, string | undefined>,
);
