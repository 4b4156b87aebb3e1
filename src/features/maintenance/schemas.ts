import { z } from 'zod';

export type Chore = 'reindex' | 'reseal';

export const choreBody = z.strictObject({
  cursor: z
    .string()
    .regex(/^[\x21-\x7e]{1,2000}$/, 'must be a cursor that an earlier answer gave')
    .nullish(),
});

/** One page of a chore. Ask again with `cursor` until it is null. */
export const choreReportSchema = z.object({
  examined: z.number(),
  changed: z.number(),
  failures: z.array(z.object({ place: z.string(), detail: z.string() })),
  cursor: z.string().nullable(),
});
export type ChoreReport = z.output<typeof choreReportSchema>;
