import { z } from 'zod';
import { faultsOf, formatFault } from '../base/faults.js';
import type { Feature, Schedule } from '../kit/feature.js';
import type { AppOptions } from './application.js';

const callback = z.custom((value) => typeof value === 'function', 'must be a function');
const object = z.looseObject({});

const scheduleSchema = z.strictObject({
  name: z.string(),
  cron: z.string(),
  setting: z.string().optional(),
  run: callback,
} satisfies Record<keyof Schedule, z.ZodType>);

const featureSchema = z
  .strictObject({
    machines: callback,
    check: callback,
    api: z.array(
      z.object({ id: z.string(), method: z.string(), path: z.string().startsWith('/'), handle: callback }),
    ),
    routes: callback,
    access: z.array(object),
    errorFormat: object,
    dashboard: object,
    schedules: z.array(scheduleSchema),
  } satisfies Record<keyof Feature, z.ZodType>)
  .partial();

const optionsSchema = z
  .strictObject({
    machines: z.array(object),
    features: z.array(featureSchema),
    store: z.unknown(),
    outbound: z.unknown(),
  } satisfies Record<keyof AppOptions, z.ZodType>)
  .partial();

/** An app is often run without a compiler, and a misspelt field would otherwise do nothing. */
export function checkOptions(options: AppOptions): void {
  const { error } = optionsSchema.safeParse(options);
  if (error)
    throw new Error(
      `The options of registerStatehouse are not valid: ${faultsOf(error).map(formatFault).join('; ')}`,
    );
}
