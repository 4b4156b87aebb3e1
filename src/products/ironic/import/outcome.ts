import { z } from 'zod';

/** The answer of the `/v1/import` routes, which `statehouse import` reads. */
export const outcomeSchema = z.object({
  /** `completed`: it was there, and got what it lacked. */
  outcome: z.enum(['created', 'completed', 'unchanged']),
  uuid: z.string(),
  notes: z.array(z.string()).default([]),
  /** The keys of a node's `driver_info` that hold a value once it is imported. */
  driver_info_keys: z.array(z.string()).default([]),
});

export type Outcome = z.input<typeof outcomeSchema>;
