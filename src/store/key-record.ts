import { z } from 'zod';

/** The collection and key of the record that says which encryption keys the data may need. */
export const KEY_RECORD = ['service', 'keys'] as const;

export const keyRecordSchema = z.object({
  format: z.literal(1),
  /** The ids of the keys that may have sealed something that is stored. The first is the latest to seal. */
  inUse: z.array(z.string()),
  /** Those that the service has since been started without. */
  retired: z.array(z.string()),
});
export type KeyRecord = z.output<typeof keyRecordSchema>;
